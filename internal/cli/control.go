package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// controlCommand is a command that sends one control.
type controlCommand struct {
	verb, help string
	control    v1alpha1.Control
	// namesNoBuild marks one that concerns the whole rollout.
	namesNoBuild bool

	buildID string
	full    bool
	timeout time.Duration
}

func newControlCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, c := range []*controlCommand{
		{verb: "promote", control: v1alpha1.ControlPromote, help: "End the target's present step, or release a Manual build"},
		{verb: "pause", control: v1alpha1.ControlPause, help: "Move no more traffic to the target"},
		{verb: "resume", control: v1alpha1.ControlResume, help: "End a pause"},
		{verb: "abort", control: v1alpha1.ControlAbort, help: "Fail the target, and send its traffic back to Current"},
		{verb: "retry", control: v1alpha1.ControlRetry, help: "Start a failed target again from the beginning"},
		{verb: "release", control: v1alpha1.ControlRelease, namesNoBuild: true, help: "Leave the routing in Temporal to a person"},
		{verb: "reclaim", control: v1alpha1.ControlReclaim, namesNoBuild: true, help: "Take the routing back, and roll out the spec's build"},
	} {
		commands = append(commands, c.command())
	}
	return commands
}

func (c *controlCommand) command() *cobra.Command {
	cmd := &cobra.Command{Use: c.verb + " NAME", Short: c.help, Args: exactArgs(1)}
	if !c.namesNoBuild {
		cmd.Flags().StringVar(&c.buildID, "build", "", "act only if this build ID is the target")
	}
	if c.control == v1alpha1.ControlPromote {
		cmd.Flags().BoolVar(&c.full, "full", false, "skip all remaining steps, and the gate")
	}
	cmd.Flags().DurationVar(&c.timeout, "timeout", 30*time.Second, "how long to wait for Neaptide's answer")
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeRollouts
	if !c.namesNoBuild {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc("build", kube.completeBuilds))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		if err := c.run(cmd.Context(), cluster, args[0]); err != nil {
			return err
		}
		subject := "build " + c.buildID + " of "
		if c.namesNoBuild {
			subject = ""
		}
		view.Println(cmd.OutOrStdout(), "Accepted %s for %s%s", c.verb, subject, cluster.key(args[0]))
		return nil
	}
	return cmd
}

func (c *controlCommand) run(ctx context.Context, cluster *cluster, name string) error {
	req := request{rolloutName: name, control: c.control, valueFor: c.value, adviceFor: statusAdvice, timeout: c.timeout}
	if c.full {
		req.control = v1alpha1.ControlPromoteFull
	}
	if err := cluster.send(ctx, req); err != nil || c.control != v1alpha1.ControlRetry {
		return err
	}
	// A wait that follows must not see the old failure. If a new one comes as soon, this only times out.
	err := cluster.await(ctx, name, 5*time.Second, func(r *stored.WorkerRollout) (bool, error) {
		state := view.StateOf(r)
		return state.Phase != view.Stalled || state.Reason == v1alpha1.ReasonInvalidSpec, nil
	})
	if errors.Is(err, errTimedOut) {
		return nil
	}
	return err
}

// value returns the annotation's value. It settles on a build at its first call, unless --build names one.
func (c *controlCommand) value(r *stored.WorkerRollout) (string, error) {
	switch {
	case c.namesNoBuild:
		return "true", nil
	case c.buildID != "":
	// An unreadable spec makes no new target. An abort cannot wait, and Neaptide refuses one that names another build.
	case r.Status.ObservedGeneration < r.Generation && r.Unreadable == nil && c.control != v1alpha1.ControlAbort:
		return "", errors.New("the status is older than the spec, so the target may be about to change\nTry again, or name the build with --build")
	case r.Status.TargetBuildID == "":
		return "", fmt.Errorf("the rollout has no build yet\n%s", statusAdvice(r))
	default:
		c.buildID = r.Status.TargetBuildID
	}
	return c.buildID, nil
}
