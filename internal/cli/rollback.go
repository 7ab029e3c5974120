package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

type rollbackCommand struct {
	to      string
	timeout time.Duration
	// leaves is the build that had traffic, and loses it.
	leaves string
}

func newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rollback NAME", Short: "Fail the target, and send all traffic to the last good build", Args: exactArgs(1)}
	var r rollbackCommand
	cmd.Flags().StringVar(&r.to, "to", "", "the build to return to, or "+v1alpha1.Unversioned+"; the default is the last good one")
	cmd.Flags().DurationVar(&r.timeout, "timeout", 2*time.Minute, "how long to wait for the traffic to move")
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeRollouts
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("to", kube.completeBuilds))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		return r.run(cmd.Context(), c, args[0], cmd.OutOrStdout())
	}
	return cmd
}

func (b *rollbackCommand) run(ctx context.Context, c *cluster, name string, out io.Writer) error {
	if err := c.send(ctx, request{rolloutName: name, control: v1alpha1.ControlRollback, valueFor: b.value, adviceFor: historyAdvice, timeout: b.timeout}); err != nil {
		return err
	}
	view.Println(out, "Accepted rollback of %s to %s", c.key(name), v1alpha1.NameWorkers(b.to))
	err := c.await(ctx, name, b.timeout, func(r *stored.WorkerRollout) (bool, error) {
		if r.Status.CurrentBuildID != v1alpha1.RoutedBuildID(b.to) || r.Status.RampingBuildID != "" {
			return false, nil
		}
		view.Println(out, "All new workflows go to %s. The rollout stays Stalled until you apply a new build, or retry", v1alpha1.NameWorkers(b.to))
		if b.leaves != "" && b.to == v1alpha1.Unversioned {
			view.Println(out, "Pinned workflows that began on build %s stay there", b.leaves)
		} else if b.leaves != "" {
			view.Println(out, "Workflows that began on build %s stay there. To count or move them, run: %s --from %s", b.leaves, view.Command("move", r), view.Word(b.leaves))
		}
		return true, nil
	})
	if errors.Is(err, errTimedOut) {
		return fmt.Errorf("the rollback stands, but the traffic has not moved in %s\nTo see why, run: neaptide status -n %s %s", b.timeout, c.namespace, c.key(name).Name)
	}
	return err
}

// value settles on a build at its first call, unless --to names one.
func (b *rollbackCommand) value(r *stored.WorkerRollout) (string, error) {
	if b.to == "" {
		b.to = r.Status.LastGoodBuildID
	}
	if b.to == "" && hadOneCurrentBuild(r) {
		b.to = v1alpha1.Unversioned
	}
	if b.to == "" {
		return "", fmt.Errorf("no earlier build is left that was Current and was not rolled back\nApply an earlier template. To see them, run: %s", view.Command("history", r))
	}
	if b.leaves = r.Status.CurrentBuildID; b.leaves == v1alpha1.RoutedBuildID(b.to) {
		b.leaves = r.Status.RampingBuildID
	}
	return b.to, nil
}

// hadOneCurrentBuild reports whether only unversioned workers can have had the traffic before the target.
func hadOneCurrentBuild(r *stored.WorkerRollout) bool {
	return len(r.Status.History) > 0 && !slices.ContainsFunc(r.Status.History, func(e v1alpha1.HistoryEntry) bool {
		return e.BuildID != r.Status.TargetBuildID && e.Outcome == v1alpha1.OutcomePromoted
	})
}

func historyAdvice(r *stored.WorkerRollout) string {
	return "To see the builds, run: " + view.Command("history", r)
}
