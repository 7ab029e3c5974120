package observe

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// healthReader makes the reads of one comparison. It looks only at the subject's
// queues: one that only the baseline polls would compare different work.
type healthReader struct {
	plan.Comparison
	client                         connection.Temporal
	workflowQueues, activityQueues []string
	health                         plan.Health
}

func (r temporalReader) health(ctx context.Context, c plan.Comparison, queues []temporal.QueueID) (plan.Health, error) {
	h := healthReader{
		Comparison: c, client: r.client,
		workflowQueues: temporal.NamesOf(queues, temporal.Workflow), activityQueues: temporal.NamesOf(queues, temporal.Activity),
	}
	h.Subject.DeploymentName, h.Subject.TaskQueues = r.deploymentName, h.workflowQueues
	h.Baseline.DeploymentName, h.Baseline.TaskQueues = r.deploymentName, h.workflowQueues
	for _, read := range []func(context.Context) error{h.readOutcomes, h.readUnfinished, h.readRetries} {
		if err := read(ctx); err != nil {
			return plan.Health{}, err
		}
	}
	return h.health, nil
}

func (h *healthReader) readOutcomes(ctx context.Context) (err error) {
	if len(h.workflowQueues) == 0 {
		return nil
	}
	subject, baseline := &h.health.Subject, &h.health.Baseline
	if subject.Outcomes, err = h.client.CountOutcomes(ctx, h.Subject); err != nil {
		return err
	}
	if baseline.Outcomes, err = h.client.CountOutcomes(ctx, h.Baseline); err != nil {
		return err
	}
	stuck, err := h.client.CountStuck(ctx, h.Subject.DeploymentName, h.workflowQueues)
	subject.Stuck, baseline.Stuck, h.health.StuckErr = stuck[h.Subject.BuildID], stuck[h.Baseline.BuildID], err
	return nil
}

// olderThan narrows a cohort to the workflows of at least some age.
func olderThan(cohort temporal.Cohort, age time.Duration) temporal.Cohort {
	if until := time.Now().Add(-age); cohort.Until.IsZero() || until.Before(cohort.Until) {
		cohort.Until = until
	}
	return cohort
}

func (h *healthReader) readUnfinished(ctx context.Context) error {
	subject, baseline := olderThan(h.Subject, plan.SlowWorkflow), olderThan(h.Baseline, plan.SlowWorkflow)
	if h.health.Subject.Open == 0 || subject.Until.Before(subject.Since) {
		return nil
	}
	aged, err := h.client.CountOutcomes(ctx, subject)
	if h.health.Subject.Unfinished = (plan.Tally{Bad: aged.Open, All: aged.Started}); err != nil || aged.Open == 0 {
		return err
	}
	all, err := h.client.CountOutcomes(ctx, baseline)
	if err != nil {
		return err
	}
	baseline.ClosedWithin = plan.QuickWorkflow
	quick, err := h.client.CountOutcomes(ctx, baseline)
	h.health.Baseline.Unfinished = plan.Tally{Bad: max(all.Started-quick.Started, 0), All: all.Started}
	return err
}

// readRetries goes by the build that ran an activity, since its workflow can be of any version, or of another worker deployment.
func (h *healthReader) readRetries(ctx context.Context) error {
	if len(h.activityQueues) == 0 {
		return nil
	}
	subject, baseline := olderThan(h.Subject, h.RetryAge), h.Baseline
	subject.AnyVersion, baseline.AnyVersion = true, true
	if h.FirstLook {
		before, _, err := h.findRetries(ctx, baseline)
		if err != nil {
			return err
		}
		if h.health.Baseline.Retrying.Bad = before.ByBuild[baseline.BuildID]; !h.Again {
			h.health.Baseline.Retrying.Bad += before.ByBuild[subject.BuildID] // An activity that is not pinned may have moved already.
		}
	}
	if subject.Until.Before(subject.Since) {
		return nil
	}
	found, callers, err := h.findRetries(ctx, subject)
	if err != nil || found.ByBuild[subject.BuildID] == 0 {
		return err
	}
	subject.TaskQueues, baseline.TaskQueues = callers, callers
	all, err := h.client.CountOutcomes(ctx, subject)
	if err != nil {
		return err
	}
	// If 50 of 200 open workflows were examined, they stand for a quarter of all that began.
	examined := float64(all.Started) * min(float64(found.Examined)/float64(max(all.Open, 1)), 1)
	tally := func(buildID string, share float64) plan.Tally {
		return plan.Tally{Bad: found.ByBuild[buildID], All: max(int64(math.Round(examined*share)), found.ByBuild[buildID])}
	}
	if h.health.Subject.Retrying = tally(subject.BuildID, h.Share); h.SideBySide {
		h.health.Baseline.Retrying = tally(baseline.BuildID, 1-h.Share)
		return nil
	}
	record, err := h.client.CountOutcomes(ctx, baseline)
	h.health.Baseline.Retrying.All = record.Started
	return err
}

// findRetries also returns the workflow queues that it has looked in. Where others'
// workflows may call the subject's activities, a first look at the whole namespace finds theirs.
func (h *healthReader) findRetries(ctx context.Context, cohort temporal.Cohort) (found temporal.Retries, callers []string, err error) {
	callers = h.workflowQueues
	onlyActivities := slices.ContainsFunc(h.activityQueues, func(name string) bool { return !slices.Contains(h.workflowQueues, name) })
	if onlyActivities || h.health.Subject.Started == 0 {
		cohort.TaskQueues = nil
		if found, err = h.client.FindRetries(ctx, cohort, h.activityQueues); err != nil {
			return found, nil, err
		}
		callers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(callers, found.TaskQueues))))
	}
	if cohort.TaskQueues = callers; len(callers) > 0 {
		found, err = h.client.FindRetries(ctx, cohort, h.activityQueues)
	}
	return found, callers, err
}
