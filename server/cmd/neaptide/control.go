package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/internal/cli/view"
)

// control is a command that sets one annotation.
type control struct {
	verb, help string
	annotation v1alpha1.Control
	// ofRollout marks one that concerns no build.
	ofRollout bool

	buildID string
	full    bool
	timeout time.Duration
}

func newControlCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, c := range []*control{
		{verb: "promote", annotation: v1alpha1.ControlPromote, help: "End the target's present step, or release a Manual build"},
		{verb: "pause", annotation: v1alpha1.ControlPause, help: "Move no more traffic to the target"},
		{verb: "resume", annotation: v1alpha1.ControlResume, help: "End a pause"},
		{verb: "abort", annotation: v1alpha1.ControlAbort, help: "Fail the target, and send its traffic back to Current"},
		{verb: "retry", annotation: v1alpha1.ControlRetry, help: "Start a failed target again from the beginning"},
		{verb: "release", annotation: v1alpha1.ControlRelease, ofRollout: true, help: "Leave the routing in Temporal to a person"},
		{verb: "reclaim", annotation: v1alpha1.ControlReclaim, ofRollout: true, help: "Take the routing back, and roll out the spec's build"},
	} {
		commands = append(commands, c.command())
	}
	return commands
}

func (c *control) command() *cobra.Command {
	cmd := &cobra.Command{Use: c.verb + " NAME", Short: c.help, Args: exactly(1)}
	kube := addKubeFlags(cmd)
	cmd.Flags().DurationVar(&c.timeout, "timeout", 30*time.Second, "how long to wait for Neaptide to take the request")
	if !c.ofRollout {
		cmd.Flags().StringVar(&c.buildID, "build", "", "act only if this build ID is the target")
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc("build", kube.completeBuilds))
	}
	if c.annotation == v1alpha1.ControlPromote {
		cmd.Flags().BoolVar(&c.full, "full", false, "skip all remaining steps, and the gate")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := kube.connect()
		if err != nil {
			return err
		}
		if err := c.send(cmd.Context(), cluster, args[0]); err != nil {
			return err
		}
		subject := "build " + c.buildID + " of "
		if c.ofRollout {
			subject = ""
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Accepted %s for %s%s\n", c.verb, subject, cluster.key(args[0]))
		return nil
	}
	return cmd
}

func (c *control) send(ctx context.Context, cluster *cluster, name string) error {
	if c.full {
		c.annotation = v1alpha1.ControlPromoteFull
	}
	if err := cluster.request(ctx, name, c.timeout, c.annotation, func(r *v1alpha1.WorkerRollout) (string, error) {
		if c.ofRollout {
			return "true", nil
		}
		if c.buildID == "" && r.Status.ObservedGeneration < r.Generation {
			return "", errors.New("the status is older than the spec, so the target may be about to change\nTry again, or name the build with --build")
		}
		c.buildID = cmp.Or(c.buildID, r.Status.TargetBuildID)
		if err := rollout.CheckControl(ctx, cluster.client, r, plan.Request{Control: c.annotation, BuildID: c.buildID}); err != nil {
			return "", fmt.Errorf("%w\nTo see where it stands, run: neaptide status -n %s %s", err, r.Namespace, r.Name)
		}
		return c.buildID, nil
	}); err != nil || c.annotation != v1alpha1.ControlRetry {
		return err
	}
	// A wait that follows must not see the old failure. If a new one comes as soon, this only times out.
	err := cluster.await(ctx, name, 5*time.Second, func(r *v1alpha1.WorkerRollout) (bool, error) { return view.StateOf(r).Phase != view.Stalled, nil })
	if errors.Is(err, errTimedOut) {
		return nil
	}
	return err
}
