// Package cli holds the commands of the neaptide program.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that the process was started with, and returns its exit code.
// An empty version means the module's.
func Main(version string) int {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		version = info.Main.Version
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := NewCommand(version, os.Args).ExecuteContext(ctx); err != nil {
		printError(os.Stderr, err)
		return 1
	}
	return 0
}

// NewCommand returns the whole command line. It also serves as the plugin kubectl-neaptide, and as the program that completes its arguments.
func NewCommand(version string, commandLine []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "neaptide",
		Short:         "Run Temporal workers that sleep at zero pods and deploy safely",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	program, args := filepath.Base(commandLine[0]), commandLine[1:]
	if strings.HasPrefix(program, "kubectl") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl neaptide"}
	}
	if strings.HasPrefix(program, "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' to see the flags", err, cmd.CommandPath())
	})

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Look:", newStatusCommand(), newExplainCommand(), newHistoryCommand(), newWaitCommand(), newDoctorCommand())
	group("Steer:", append(newControlCommands(), newRollbackCommand(), newMoveCommand(), newWakeCommand())...)
	group("Move from KEDA's scaler or temporal-worker-controller:", newConvertCommand(), newAdoptCommand())
	group("Run:", newServeCommand(), newSidecarCommand())
	return root
}
