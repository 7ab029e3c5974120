package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history NAME", Short: "List the latest builds, and what became of each", Args: exactArgs(1)}
	output, kube := addOutputFlag(cmd), addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeRollouts
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		r, err := c.rollout(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		terminal, _ := terminalOf(cmd.OutOrStdout())
		text := terminal.History(time.Local, r)
		if *output != "" {
			text, err = encode(*output, append([]v1alpha1.HistoryEntry{}, r.Status.History...))
		}
		fmt.Fprint(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}
