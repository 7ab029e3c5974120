package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

type wakeCommand struct {
	wake    v1alpha1.Wake
	timeout time.Duration
}

func newWakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wake NAME BUILD",
		Short: "Give a build pods for some time, such as to query its workflows",
		Args:  exactArgs(2),
	}
	var w wakeCommand
	cmd.Flags().DurationVar(&w.wake.For, "for", v1alpha1.DefaultWake, "how long to keep the pods; 0 ends an earlier wake")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 2*time.Minute, "how long to wait for the pods to be ready")
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return kube.completeRollouts(cmd, args, typed)
		}
		return kube.completeBuilds(cmd, args, typed)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if w.wake.For < 0 {
			return errors.New("--for is negative\nGive a duration such as 10m")
		}
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		w.wake.BuildID = args[1]
		if err := w.run(cmd.Context(), c, args[0]); err != nil {
			return err
		}
		if w.wake.For == 0 {
			view.Println(cmd.OutOrStdout(), "Build %s may sleep again", w.wake.BuildID)
		} else {
			view.Println(cmd.OutOrStdout(), "Build %s is awake for %s", w.wake.BuildID, w.wake.For)
		}
		return nil
	}
	return cmd
}

func (w wakeCommand) run(ctx context.Context, c *cluster, name string) error {
	req := request{rolloutName: name, control: v1alpha1.ControlWake, valueFor: w.value, adviceFor: w.advice, timeout: w.timeout}
	if err := c.send(ctx, req); err != nil || w.wake.For == 0 {
		return err
	}
	err := c.await(ctx, name, min(w.timeout, w.wake.For), func(r *stored.WorkerRollout) (bool, error) {
		return slices.ContainsFunc(r.Status.Versions, w.isAwake), nil
	})
	if errors.Is(err, errTimedOut) {
		return fmt.Errorf("build %s has no ready pods yet\nTo see why, run: neaptide status -n %s %s", w.wake.BuildID, c.namespace, c.key(name).Name)
	}
	return err
}

// value refuses to replace a pending wake, which may be someone else's for another build.
func (w wakeCommand) value(r *stored.WorkerRollout) (string, error) {
	if earlier, pending := r.Annotations[string(v1alpha1.ControlWake)]; pending && earlier != w.wake.String() {
		return "", fmt.Errorf("an earlier request, %q, has yet to be taken\nTry again. If that lasts, run: neaptide doctor", earlier)
	}
	return w.wake.String(), nil
}

func (w wakeCommand) advice(r *stored.WorkerRollout) string {
	var ids []string
	for _, v := range r.Status.Versions {
		ids = append(ids, v.BuildID)
	}
	if len(ids) == 0 || slices.Contains(ids, w.wake.BuildID) {
		return statusAdvice(r)
	}
	return "Choose one of: " + strings.Join(ids, ", ") + "\n" + statusAdvice(r)
}

func (w wakeCommand) isAwake(v v1alpha1.VersionStatus) bool {
	return v.BuildID == w.wake.BuildID && v.AwakeUntil != nil && len(v.Pools) > 0 &&
		!slices.ContainsFunc(v.Pools, func(pool v1alpha1.PoolStatus) bool { return pool.Replicas == 0 || pool.ReadyReplicas == 0 })
}
