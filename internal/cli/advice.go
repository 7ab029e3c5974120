package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
)

// printError writes a command's error, which may quote names and messages from anywhere.
func printError(out io.Writer, err error) {
	for line := range strings.SplitSeq("Error: "+withAdvice(err).Error(), "\n") {
		view.Println(out, "%s", line)
	}
}

// withAdvice adds what to do next to the errors that any command can meet.
// By convention, an error's second line is its advice.
func withAdvice(err error) error {
	switch _, isURL := errors.AsType[*url.Error](err); {
	case strings.Contains(err.Error(), "\n") || errors.Is(err, context.Canceled):
		return err
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%w\nTo see what is not installed, run: neaptide doctor", err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w\nAsk for that right, or choose another identity with --context", err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w\nLog in to the cluster again", err)
	case isURL:
		return fmt.Errorf("%w\nCheck that kubectl reaches the cluster, or choose another with --context", err)
	}
	return err
}

// exactArgs is cobra.ExactArgs with the command's form in its error.
func exactArgs(n int) cobra.PositionalArgs { return rangeArgs(n, n) }

// rangeArgs is cobra.RangeArgs, likewise.
func rangeArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments\nUse: %s", cmd.UseLine())
		}
		return nil
	}
}
