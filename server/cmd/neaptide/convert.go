package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/neaptide-dev/neaptide/internal/cli/twc"
)

func newConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert [FILE|FOLDER]...",
		Short: "Turn temporal-worker-controller's manifests into Neaptide's",
		Long: "Turn temporal-worker-controller's manifests into Neaptide's, and list on standard error what cannot be carried over.\n" +
			"Other objects pass through. With no file, or with -, it reads standard input. It needs no cluster.",
		Example: "  neaptide convert worker.yaml autoscaler.yaml > rollout.yaml\n  helm template ./chart | neaptide convert",
	}
	output, options := addOutputFlag(cmd), addConvertFlags(cmd)
	files := cmd.Flags().StringArrayP("filename", "f", nil, "a file or folder, as for kubectl; may be repeated")
	strict := cmd.Flags().Bool("strict", false, "fail if anything cannot be carried over")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		documents, err := readManifests(cmd.InOrStdin(), append(*files, args...))
		if err != nil {
			return err
		}
		result, err := twc.Convert(documents, *options)
		if err != nil {
			return err
		}
		printNotes(cmd.ErrOrStderr(), result.Notes)
		switch {
		case len(result.Rollouts)+len(result.Connections) == 0:
			return errors.New("the input holds no WorkerDeployment or Connection\nGive the manifests, or pipe in: kubectl get workerdeployments,connections,workerresourcetemplates -o yaml")
		case *strict && slices.ContainsFunc(result.Notes, func(n twc.Note) bool { return n.Lost }):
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

func addConvertFlags(cmd *cobra.Command) *twc.Options {
	options := &twc.Options{TaskQueues: map[string][]string{}}
	cmd.Flags().Var(groupQueues(options.TaskQueues), "task-queues", "the task queues of a worker group; may be repeated")
	return options
}

func printNotes(out io.Writer, notes []twc.Note) {
	terminal, interactive := terminalOf(out)
	if !interactive {
		terminal.Width = 1 << 20 // One line each, for grep.
	}
	for _, note := range notes {
		fmt.Fprint(out, terminal.Wrap("- ", "  ", note.String()))
	}
}

func readManifests(stdin io.Reader, paths []string) (documents []twc.Document, err error) {
	if file, ok := stdin.(*os.File); len(paths) == 0 && ok && term.IsTerminal(int(file.Fd())) {
		return nil, errors.New("there is nothing to read\nName some files, or pipe the manifests in")
	} else if len(paths) == 0 {
		paths = []string{"-"}
	}
	add := func(name string, r io.Reader) error {
		more, err := twc.Read(name, r)
		documents = append(documents, more...)
		return err
	}
	for _, path := range paths {
		if path == "-" {
			err = add("standard input", stdin)
		} else {
			err = eachManifest(path, add)
		}
		if _, isPath := errors.AsType[*fs.PathError](err); isPath {
			return nil, fmt.Errorf("%w\nCheck the path", err)
		} else if err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// eachManifest visits a file, or the manifests in a folder and those below it.
func eachManifest(root string, visit func(name string, r io.Reader) error) error {
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator) // Follow it if it is a link.
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || (path != root && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))) {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return visit(path, bytes.NewReader(data))
	})
}
