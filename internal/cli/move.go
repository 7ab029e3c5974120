package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const replayWarning = "The other build replays each workflow's history. If its code makes other commands, that workflow gets stuck until you move it back."

type moveCommand struct {
	move    v1alpha1.Move
	timeout time.Duration
}

func newMoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "move NAME --from BUILD", Short: "Move a build's open pinned workflows to another build", Args: exactArgs(1)}
	var m moveCommand
	cmd.Flags().StringVar(&m.move.From, "from", "", "the build that has the workflows")
	cmd.Flags().StringVar(&m.move.To, "to", "", "the build that gets them; the default is Current")
	cmd.Flags().BoolVar(&m.move.Apply, "apply", false, "move them; without this they are only counted")
	cmd.Flags().DurationVar(&m.timeout, "timeout", 30*time.Second, "how long to wait for Neaptide's answer")
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeRollouts
	cobra.CheckErr(errors.Join(cmd.RegisterFlagCompletionFunc("from", kube.completeBuilds), cmd.RegisterFlagCompletionFunc("to", kube.completeBuilds)))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if m.move.From == "" {
			return fmt.Errorf("--from must name a build\nUse: %s", cmd.UseLine())
		}
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		return m.run(cmd.Context(), c, args[0], cmd.OutOrStdout())
	}
	return cmd
}

func (m moveCommand) run(ctx context.Context, c *cluster, name string, out io.Writer) error {
	value := func(*stored.WorkerRollout) (string, error) { return m.move.String(), nil }
	if err := c.send(ctx, request{rolloutName: name, control: v1alpha1.ControlMove, valueFor: value, adviceFor: statusAdvice, timeout: m.timeout}); err != nil {
		return err
	}
	r, err := c.rollout(ctx, name)
	if err != nil {
		return err
	}
	view.Println(out, "%s", latestAnswer(r, v1alpha1.ControlMove).Message)
	if left := m.left(r); left != nil && *left == 0 && !m.move.Apply {
		return nil
	}
	if view.Println(out, replayWarning); !m.move.Apply {
		view.Println(out, "Nothing has moved. To move them, add --apply")
		return nil
	}
	var shown string
	return c.await(ctx, name, 0, func(r *stored.WorkerRollout) (bool, error) {
		line, done, err := m.progress(r)
		if line != shown && line != "" {
			view.Println(out, "%s %s", time.Now().Format(time.TimeOnly), line)
			shown = line
		}
		return done, err
	})
}

// left returns the build's open pinned workflows, or nil if the status has no count.
func (m moveCommand) left(r *stored.WorkerRollout) *int64 {
	if i := slices.IndexFunc(r.Status.Versions, m.isSource); i >= 0 {
		return r.Status.Versions[i].PinnedWorkflows
	}
	return nil
}

func (m moveCommand) isSource(v v1alpha1.VersionStatus) bool { return v.BuildID == m.move.From }

func (m moveCommand) progress(r *stored.WorkerRollout) (line string, done bool, err error) {
	switch move := r.Status.Move; {
	case !slices.ContainsFunc(r.Status.Versions, m.isSource):
		return "Done", true, nil // A build is deleted only once it has no workflow.
	case move == nil || move.From != m.move.From:
		return "", false, fmt.Errorf("another move has taken the place of this one\n%s", statusAdvice(r))
	case move.Done && move.Message != "":
		return "", false, fmt.Errorf("the move has ended, but %s\n%s", view.Clean(move.Message), statusAdvice(r))
	case move.Done:
		return "Done", true, nil
	case move.Message != "":
		return "Waiting: " + move.Message, false, nil
	case m.left(r) != nil:
		return fmt.Sprintf("%d left", *m.left(r)), false, nil
	}
	return "", false, nil
}
