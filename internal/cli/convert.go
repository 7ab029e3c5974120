package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/cli/convert"
)

func newConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert [FILE|FOLDER]...",
		Short: "Turn KEDA's temporal triggers and temporal-worker-controller's manifests into Neaptide's",
		Long: "Turn KEDA's temporal triggers and temporal-worker-controller's manifests into Neaptide's.\n" +
			"Standard error lists what cannot be carried over.\n" +
			"Other objects pass through. With no file, or with -, it reads standard input. It needs no cluster.",
		Example: "  neaptide convert scaledobject.yaml authentication.yaml\n  neaptide convert worker.yaml autoscaler.yaml > rollout.yaml\n  helm template ./chart | neaptide convert",
	}
	output, options := addOutputFlag(cmd), addConvertFlags(cmd)
	options.ScalerAddress = convert.DefaultScalerAddress
	cmd.Flags().Var((*hostPort)(&options.ScalerAddress), "scaler-address", "where KEDA finds Neaptide")
	files := cmd.Flags().StringArrayP("filename", "f", nil, "a file or folder, as for kubectl; may be repeated")
	strict := cmd.Flags().Bool("strict", false, "fail if anything cannot be carried over")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		documents, err := readManifests(cmd.InOrStdin(), append(*files, args...))
		if err != nil {
			return err
		}
		result, err := convert.Manifests(documents, *options)
		if err != nil {
			return err
		}
		printNotes(cmd.ErrOrStderr(), result.Notes)
		switch {
		case len(result.Rollouts)+len(result.Connections)+result.TemporalScalers == 0:
			return errors.New("the input holds no ScaledObject with a temporal trigger, WorkerDeployment or Connection\n" +
				"Give the manifests, or pipe in the output of kubectl get -o yaml")
		case *strict && slices.ContainsFunc(result.Notes, func(n convert.Note) bool { return n.Lost }):
			return errors.New("not everything can be carried over\nRemove those settings, or leave out --strict")
		}
		write := result.YAML
		if *output == formatJSON {
			write = result.JSON
		}
		text, err := write()
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	}
	return cmd
}

// groupQueues is the value of --task-queues.
type groupQueues map[string][]string

func (groupQueues) String() string { return "" }
func (groupQueues) Type() string   { return "GROUP=QUEUE,..." }

func (g groupQueues) Set(text string) error {
	group, list, _ := strings.Cut(text, "=")
	group = strings.TrimSpace(group)
	for queue := range strings.SplitSeq(list, ",") {
		if queue = strings.TrimSpace(queue); queue != "" && !slices.Contains(g[group], queue) {
			g[group] = append(g[group], queue)
		}
	}
	if group == "" || len(g[group]) == 0 {
		return errors.New("write it as in mail=outbox,inbox")
	}
	return nil
}

func addConvertFlags(cmd *cobra.Command) *convert.Options {
	options := &convert.Options{TaskQueues: map[string][]string{}}
	cmd.Flags().Var(groupQueues(options.TaskQueues), "task-queues", "the task queues of a worker group; may be repeated")
	return options
}

func printNotes(out io.Writer, notes []convert.Note) {
	terminal, interactive := terminalOf(out)
	if !interactive {
		terminal.Width = 1 << 20 // One line each, for grep.
	}
	for _, note := range notes {
		fmt.Fprint(out, terminal.Wrap("- ", "  ", note.String()))
	}
}
