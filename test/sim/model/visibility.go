package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// CountOpenWorkflows implements scaler.Temporal.
func (c TemporalClient) CountOpenWorkflows(ctx context.Context, subject temporal.Subject) (int64, error) {
	open, err := c.search(ctx, Call{Name: "count workflows", BuildID: subject.BuildID}, subject, func(w *Workflow) bool { return !w.Closed })
	if c.Overlooks == PinnedWorkflows {
		return 0, err
	}
	return int64(len(open)), err
}

// ListRunningActivities implements scaler.Temporal. An activity whose worker was killed counts until its retry.
// Pages go from the newest workflow to the oldest, and a token names the last one of its page.
func (c TemporalClient) ListRunningActivities(ctx context.Context, page []byte) (found temporal.ActivityPage, err error) {
	position := func(w *Workflow) string { return fmt.Sprintf("%09d", w.serial) }
	open, err := c.search(ctx, Call{Name: "list workflows"}, temporal.Subject{}, func(w *Workflow) bool {
		return !w.Closed && (page == nil || position(w) < string(page))
	})
	slices.SortFunc(open, func(a, b *Workflow) int { return cmp.Compare(position(b), position(a)) })
	if len(open) >= temporal.WorkflowsInPage {
		open = open[:temporal.WorkflowsInPage]
		found.Next = []byte(position(open[len(open)-1]))
	}
	for _, w := range open {
		if err := c.call(ctx, Call{Name: "describe workflow", Class: budget.QueueRead}, func() error {
			if w.takenBy != "" && !w.queued() && c.Overlooks != RunningActivities {
				found.Running = append(found.Running, temporal.RunningActivity{TaskQueue: w.Queue, Identity: w.takenBy, DeploymentName: w.takenIn, BuildID: w.BuildID})
			}
			return nil
		}); err != nil {
			return temporal.ActivityPage{}, err
		}
	}
	return found, err
}

// search makes one call for the workflows of a subject that match. One that is not pinned yet counts as unversioned.
func (c TemporalClient) search(ctx context.Context, call Call, subject temporal.Subject, match func(*Workflow) bool) (found []*Workflow, err error) {
	call.Class = budget.Visibility
	err = c.call(ctx, call, func() error {
		for _, d := range c.Temporal.named(subject.DeploymentName) {
			for _, w := range slices.Concat(d.closed, d.Workflows) {
				ofBuild := w.BuildID == subject.BuildID || (!subject.IsVersion() && !subject.UnversionedOnly)
				if ofBuild && (len(subject.TaskQueues) == 0 || slices.Contains(subject.TaskQueues, cmp.Or(w.Home, w.Queue))) && match(w) {
					found = append(found, w)
				}
			}
		}
		return nil
	})
	return found, err
}

// CountOutcomes implements connection.Temporal.
func (c TemporalClient) CountOutcomes(ctx context.Context, cohort temporal.Cohort) (temporal.Outcomes, error) {
	return read(ctx, c, Call{Name: "count outcomes", Class: budget.Visibility}, cohort.DeploymentName, func(d *Deployment) temporal.Outcomes { return d.Outcomes(cohort) })
}

// inCohort returns the workflows of a cohort, newest first.
func (d *Deployment) inCohort(cohort temporal.Cohort) []*Workflow {
	found := slices.DeleteFunc(slices.Concat(d.closed, d.Workflows), func(w *Workflow) bool {
		return (!cohort.AnyVersion && w.BuildID != cohort.BuildID) || (len(cohort.TaskQueues) > 0 && !slices.Contains(cohort.TaskQueues, w.Queue)) ||
			w.StartedAt.Before(cohort.Since) || (!cohort.Until.IsZero() && !w.StartedAt.Before(cohort.Until)) ||
			(cohort.ClosedWithin > 0 && (!w.Closed || w.closedAt.Sub(w.StartedAt) > cohort.ClosedWithin))
	})
	slices.SortFunc(found, func(a, b *Workflow) int { return b.serial - a.serial })
	return found
}

// newestOpen returns one page of a cohort's open workflows.
func (d *Deployment) newestOpen(cohort temporal.Cohort) []*Workflow {
	open := slices.DeleteFunc(d.inCohort(cohort), func(w *Workflow) bool { return w.Closed })
	return open[:min(len(open), temporal.WorkflowsInPage)]
}

// Outcomes counts the workflows of a cohort.
func (d *Deployment) Outcomes(cohort temporal.Cohort) (outcomes temporal.Outcomes) {
	for _, w := range d.inCohort(cohort) {
		switch outcomes.Started++; {
		case !w.Closed:
			outcomes.Open++
		case w.Failed:
			outcomes.Failed++
		case len(w.ranOn) > 0:
			outcomes.Completed++
		}
	}
	return outcomes
}

// Retrying counts the open workflows of a cohort whose activity fails again and again.
func (d *Deployment) Retrying(cohort temporal.Cohort) int {
	return len(slices.DeleteFunc(d.newestOpen(cohort), func(w *Workflow) bool { return w.activityFailures < temporal.FailuresToRetry }))
}

// FindRetries implements connection.Temporal.
func (c TemporalClient) FindRetries(ctx context.Context, cohort temporal.Cohort, activityQueues []string) (temporal.Retries, error) {
	return read(ctx, c, Call{Name: "find retries", Class: budget.Visibility}, cohort.DeploymentName, func(d *Deployment) temporal.Retries {
		retries := temporal.Retries{ByBuild: map[string]int64{}}
		for _, w := range d.newestOpen(cohort) {
			if retries.Examined++; w.activityFailures >= temporal.FailuresToRetry && slices.Contains(activityQueues, w.Queue) && c.Overlooks != FailingActivities {
				retries.ByBuild[w.triedOn]++
				retries.TaskQueues = slices.Compact(slices.Sorted(slices.Values(append(retries.TaskQueues, w.Queue))))
			}
		}
		return retries
	})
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
