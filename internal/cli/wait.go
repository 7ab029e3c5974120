package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait NAME",
		Short: "Wait until the spec as last applied is live, and fail as soon as its rollout does",
		Args:  exactArgs(1),
	}
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait, such as 30m; the default is no limit")
	settled := cmd.Flags().Bool("settled", false, "also wait until the watch after promotion has ended")
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeRollouts
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout < 0 {
			return errors.New("--timeout is negative\nGive a duration such as 30m")
		}
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		showStatus := fmt.Sprintf("neaptide status -n %s %s", c.namespace, c.key(args[0]).Name)
		var last view.State
		err = c.await(cmd.Context(), args[0], *timeout, func(r *stored.WorkerRollout) (bool, error) {
			state := view.StateOf(r)
			switch state.Phase {
			case view.Stalled:
				return false, fmt.Errorf("the rollout failed (%s): %s\nFor the whole picture, run: %s", state.Reason, state.Message, showStatus)
			case view.Deleting:
				return false, fmt.Errorf("the rollout is being deleted\nTo see what that waits for, run: %s", showStatus)
			default:
			}
			if watch := r.Status.Watch; *settled && state.Phase == view.Ready && watch != nil {
				state.Phase = view.Progressing
				state.Message += fmt.Sprintf(", and is watched until %s. %s", watch.EndsAt.Local().Format(time.TimeOnly), watch.Message)
			}
			if state != last {
				view.Println(cmd.OutOrStdout(), "%s %s", time.Now().Format(time.TimeOnly), state.Message)
			}
			last = state
			return state.Phase == view.Ready, nil
		})
		if errors.Is(err, errTimedOut) {
			return fmt.Errorf("%w after %s: %s\nThe rollout goes on. To follow it, run: %s --watch", err, *timeout, last.Message, showStatus)
		}
		return err
	}
	return cmd
}
