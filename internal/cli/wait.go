package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/config"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// stalledEditPatience is twice the time in which Neaptide sees an edit. A rollout whose spec is invalid never takes one up.
const stalledEditPatience = time.Minute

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
		began := time.Now()
		err = c.await(cmd.Context(), args[0], *timeout, func(r *stored.WorkerRollout) (bool, error) {
			state := view.StateOf(r)
			// An edit to a ConfigMap changes no generation, so the status can be out of date and not show it.
			if state.Phase == view.Ready || state.Phase == view.Stalled && time.Since(began) < stalledEditPatience {
				if pending := c.pendingEdit(cmd.Context(), r); pending != "" {
					state = view.State{Phase: view.Pending, Message: pending}
				}
			}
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

// pendingEdit says why the target may be about to change, or returns "". What the user may not read is taken as unchanged.
func (c *cluster) pendingEdit(ctx context.Context, r *stored.WorkerRollout) string {
	for _, version := range r.Status.Versions {
		if version.BuildID != r.Status.TargetBuildID {
			continue
		}
		for _, pool := range version.Pools {
			var deployment appsv1.Deployment
			var edited string
			err := c.client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: pool.Deployment}, &deployment)
			if err == nil {
				_, own := render.SplitConfig(&deployment)
				edited, err = config.EditedConfigMap(ctx, c.client, r.Namespace, own.List())
			}
			if err != nil && !isFinal(err) {
				return "Cannot tell whether a ConfigMap has changed: " + err.Error()
			} else if edited != "" {
				return fmt.Sprintf("ConfigMap %s has changed. Neaptide sees that within 30s", edited)
			}
		}
	}
	return ""
}
