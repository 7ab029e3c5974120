package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
)

const clearScreen = "\x1b[H\x1b[2J"

type statusCommand struct {
	*cluster
	name   string // or empty for all
	format format
	out    io.Writer
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show each version's traffic and pods, the reason for them, and what blocks a promotion",
		Args:  rangeArgs(0, 1),
	}
	output := addOutputFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing changes")
	kube := addKubeFlagsWithAll(cmd)
	cmd.ValidArgsFunction = kube.completeRollouts
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		s := statusCommand{name: strings.Join(args, ""), format: *output, out: cmd.OutOrStdout()}
		if s.name != "" && *kube.allNamespaces {
			return errors.New("a name needs one namespace\nLeave out the name, or use -n in place of -A")
		}
		if s.cluster, err = kube.connect(cmd); err != nil {
			return err
		}
		if *watch {
			return s.watch(cmd.Context())
		}
		list, err := s.read(cmd.Context())
		if err != nil {
			return err
		}
		return s.show(list)
	}
	return cmd
}

func (s statusCommand) read(ctx context.Context) (*stored.WorkerRolloutList, error) {
	list := &stored.WorkerRolloutList{}
	if s.name != "" {
		r, err := s.rollout(ctx, s.name)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, *r)
	} else if err := s.client.List(ctx, list, client.InNamespace(s.namespace)); err != nil {
		return nil, fmt.Errorf("list WorkerRollouts: %w", err)
	}
	return list, nil
}

func (s statusCommand) show(list *stored.WorkerRolloutList) (err error) {
	var text string
	switch terminal, _ := terminalOf(s.out); {
	case s.format == "":
		text = s.trees(terminal, list)
	case s.name != "":
		text, err = encode(s.format, printable(list).Items[0])
	default:
		text, err = encode(s.format, printable(list))
	}
	fmt.Fprint(s.out, text)
	return err
}

func (s statusCommand) trees(terminal view.Terminal, list *stored.WorkerRolloutList) string {
	if len(list.Items) == 0 && s.namespace != "" {
		return fmt.Sprintf("There is no WorkerRollout in namespace %s. To look in all, add -A.\n", s.namespace)
	} else if len(list.Items) == 0 {
		return "There is no WorkerRollout in any namespace.\n"
	}
	trees := make([]string, len(list.Items))
	for i := range list.Items {
		trees[i] = terminal.Tree(time.Now(), &list.Items[i])
	}
	return strings.Join(trees, "\n")
}

// watch redraws a terminal every second, so that times count down. Anything else gets each change.
func (s statusCommand) watch(ctx context.Context) error {
	var shown string
	for first := true; ctx.Err() == nil; first = false {
		list, err := s.read(ctx)
		switch terminal, interactive := terminalOf(s.out); {
		case ctx.Err() != nil:
		case err != nil && (first || isFinal(err)):
			return err
		case interactive && s.format == "" && err != nil:
			fmt.Fprint(s.out, clearScreen, terminal.Wrap("", "", "Trying again: "+err.Error()))
		case interactive && s.format == "":
			fmt.Fprint(s.out, clearScreen, s.trees(terminal, list))
		case err == nil && (first || resourceVersions(list) != shown):
			if !first {
				fmt.Fprint(s.out, map[format]string{"": "\n", formatYAML: "---\n"}[s.format])
			}
			if err := s.show(list); err != nil {
				return err
			}
			shown = resourceVersions(list)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	return nil
}

func resourceVersions(list *stored.WorkerRolloutList) string {
	var versions strings.Builder
	for _, r := range list.Items {
		versions.WriteString(r.ResourceVersion + " ")
	}
	return versions.String()
}
