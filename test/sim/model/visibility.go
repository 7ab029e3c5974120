package model

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

// CountPinnedWorkflows implements scaler.Temporal.
func (c TemporalClient) CountPinnedWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error) {
	return read(ctx, c, Call{Name: "count workflows", Class: budget.Visibility, BuildID: buildID}, deploymentName, func(d *Deployment) int64 {
		if c.Overlooks == PinnedWorkflows {
			return 0
		}
		return int64(len(d.PinnedTo(buildID)))
	})
}

// CountOpenWorkflows implements scaler.Temporal. All of the example worker's workflows are pinned.
func (c TemporalClient) CountOpenWorkflows(ctx context.Context, subject temporal.Subject) (int64, error) {
	return c.CountPinnedWorkflows(ctx, subject.DeploymentName, subject.BuildID)
}

// HasWorkflows implements scaler.Temporal.
func (c TemporalClient) HasWorkflows(ctx context.Context, subject temporal.Subject) (bool, error) {
	return read(ctx, c, Call{Name: "list workflows", Class: budget.Visibility}, subject.DeploymentName, func(d *Deployment) bool {
		return slices.ContainsFunc(slices.Concat(d.closed, d.Workflows), func(w *Workflow) bool { return w.BuildID == subject.BuildID })
	})
}

// ListRunningActivities implements scaler.Temporal. A task of the model runs on its workflow's own build, whose open workflows show it.
func (c TemporalClient) ListRunningActivities(ctx context.Context, _ temporal.Subject, _ time.Time) ([]temporal.RunningActivity, error) {
	return nil, c.call(ctx, Call{Name: "list workflows", Class: budget.Visibility}, func() error { return nil })
}

// ReadUnversionedStats implements scaler.Temporal.
func (c TemporalClient) ReadUnversionedStats(ctx context.Context, id temporal.QueueID) (temporal.Stats, error) {
	queue, err := c.DescribeQueue(ctx, id, temporal.WithStats)
	return queue.Sum, err
}

// CountOutcomes implements connection.Temporal.
func (c TemporalClient) CountOutcomes(ctx context.Context, cohort temporal.Cohort) (temporal.Outcomes, error) {
	return read(ctx, c, Call{Name: "count outcomes", Class: budget.Visibility}, cohort.DeploymentName, func(d *Deployment) temporal.Outcomes { return d.Outcomes(cohort) })
}

// Outcomes counts the workflows of a cohort.
func (d *Deployment) Outcomes(cohort temporal.Cohort) (outcomes temporal.Outcomes) {
	for _, w := range slices.Concat(d.closed, d.Workflows) {
		if w.BuildID == cohort.BuildID && slices.Contains(cohort.TaskQueues, w.Queue) && !w.StartedAt.Before(cohort.Since) {
			if outcomes.Started++; w.Failed {
				outcomes.Failed++
			}
		}
	}
	return outcomes
}

// CountStuck implements connection.Temporal.
func (c TemporalClient) CountStuck(ctx context.Context, deploymentName string, taskQueues []string) (map[string]int64, error) {
	if c.Temporal.HidesProblems {
		return nil, fmt.Errorf("list stuck workflows: %w", temporal.ErrUnsupported)
	}
	return read(ctx, c, Call{Name: "list stuck workflows", Class: budget.Visibility}, deploymentName, func(d *Deployment) map[string]int64 {
		if c.Overlooks == StuckWorkflows {
			return nil
		}
		return d.Stuck(taskQueues)
	})
}

// Stuck counts, by build ID, the open workflows whose task has failed often enough to be reported.
func (d *Deployment) Stuck(taskQueues []string) map[string]int64 {
	stuck := map[string]int64{}
	for _, w := range d.Workflows {
		if w.taskFailures >= failuresToReport && slices.Contains(taskQueues, w.Queue) {
			stuck[w.failedOn]++
		}
	}
	return stuck
}
