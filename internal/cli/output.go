package cli

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
)

// format is the value of --output. Empty means the command's own form.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(text string) error {
	if *f = format(strings.ToLower(text)); *f != formatJSON && *f != formatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}

func addOutputFlag(cmd *cobra.Command) *format {
	f := new(format)
	cmd.Flags().VarP(f, "output", "o", "print json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

func encode[T any](f format, value T) (string, error) {
	if f == formatYAML {
		text, err := yaml.Marshal(value)
		return string(text), err
	}
	text, err := json.MarshalIndent(value, "", "    ")
	return string(text) + "\n", err
}

// terminalOf lays output out for w. Anything but a terminal gets 80 columns and no color.
func terminalOf(w io.Writer) (t view.Terminal, interactive bool) {
	t.Width = 80
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return t, false
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		t.Width = min(width, 120)
	}
	t.Color = os.Getenv("NO_COLOR") == ""
	return t, true
}
