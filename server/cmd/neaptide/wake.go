package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

func newWakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wake NAME BUILD",
		Short: "Give a build pods for some time, such as to query its workflows",
		Args:  exactly(2),
	}
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return kube.completeRollouts(cmd, args, typed)
		}
		return kube.completeBuilds(cmd, args, typed)
	}
	span := cmd.Flags().Duration("for", plan.DefaultWake, "how long to keep the pods; 0 ends an earlier wake")
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "how long to wait for the pods to be ready")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *span < 0 {
			return errors.New("--for is negative\nGive a duration such as 10m")
		}
		c, err := kube.connect()
		if err != nil {
			return err
		}
		name, wake := args[0], plan.Wake{BuildID: args[1], For: *span}
		if err := c.request(cmd.Context(), name, *timeout, v1alpha1.ControlWake, func(r *v1alpha1.WorkerRollout) (string, error) {
			return wake.String(), checkBuild(r, wake.BuildID)
		}); err != nil {
			return err
		}
		if wake.For == 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "Build %s may sleep again\n", wake.BuildID)
			return nil
		}
		if err := c.await(cmd.Context(), name, min(*timeout, wake.For), func(r *v1alpha1.WorkerRollout) (bool, error) {
			return isAwake(r, wake.BuildID), nil
		}); errors.Is(err, errTimedOut) {
			return fmt.Errorf("build %s has no ready pods yet\nTo see why, run: neaptide status -n %s %s", wake.BuildID, c.namespace, name)
		} else if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Build %s is awake for %s\n", wake.BuildID, wake.For)
		return nil
	}
	return cmd
}

func checkBuild(r *v1alpha1.WorkerRollout, buildID string) error {
	var ids []string
	for _, v := range r.Status.Versions {
		ids = append(ids, v.BuildID)
	}
	switch {
	case slices.Contains(ids, buildID):
		return nil
	case len(ids) == 0:
		return fmt.Errorf("the rollout has no build yet\nTo see why, run: neaptide status -n %s %s", r.Namespace, r.Name)
	}
	return fmt.Errorf("the rollout has no build %q\nChoose one of: %s", buildID, strings.Join(ids, ", "))
}

func isAwake(r *v1alpha1.WorkerRollout, buildID string) bool {
	return slices.ContainsFunc(r.Status.Versions, func(v v1alpha1.VersionStatus) bool {
		return v.BuildID == buildID && v.AwakeUntil != nil && len(v.Pools) > 0 &&
			!slices.ContainsFunc(v.Pools, func(pool v1alpha1.PoolStatus) bool { return pool.Replicas == 0 || pool.ReadyReplicas == 0 })
	})
}
