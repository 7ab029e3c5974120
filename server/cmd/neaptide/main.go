// Command neaptide scales and rolls out versioned Temporal workers on Kubernetes.
package main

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

// version is set by the linker in a release.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newRootCommand(os.Args).ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", withAdvice(err))
		os.Exit(1)
	}
}

// newRootCommand also serves as the plugin kubectl-neaptide, and as the program that completes its arguments.
func newRootCommand(commandLine []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "neaptide",
		Short:         "Run versioned Temporal workers that can sleep at zero pods",
		Version:       programVersion(),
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
	group("Look:", newStatusCommand(), newWaitCommand(), newDoctorCommand())
	group("Steer:", append(newControlCommands(), newWakeCommand())...)
	group("Move from temporal-worker-controller:", newConvertCommand(), newAdoptCommand())
	group("Run:", newServeCommand())
	return root
}

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
