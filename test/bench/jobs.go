package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// jobTimeout is the longest that the jobs of a wake or a burst may take, with all their waiting.
const jobTimeout = 2 * time.Minute

// job is one workflow with one activity.
type job struct {
	submitted time.Time
	ended     time.Time // Zero if it was cut off.
	duration  time.Duration
	worker.Result
}

// wait runs from the submission to the start of the last attempt.
func (j job) wait() time.Duration { return j.Started.Sub(j.submitted) }

func (j job) unfinished() bool { return j.ended.IsZero() }

func (f *fleet) runJob(ctx context.Context, duration time.Duration, cutOff time.Time) (job, error) {
	j := job{submitted: time.Now(), duration: duration}
	run, err := f.submit(ctx, duration)
	if err != nil {
		return j, err
	}
	inTime, cancel := context.WithDeadline(ctx, cutOff)
	defer cancel()
	if err = run.Get(inTime, &j.Result); err == nil {
		j.ended = time.Now()
	} else if time.Until(cutOff) < time.Second { // The server may end the call a moment early.
		j.Result, err = f.cutOff(ctx, run)
	}
	return j, err
}

// submit tries again if the server is slow. The ID keeps the job from running twice.
func (f *fleet) submit(ctx context.Context, duration time.Duration) (run temporalclient.WorkflowRun, err error) {
	options := temporalclient.StartWorkflowOptions{ID: rand.Text(), TaskQueue: f.name, WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE}
	err = f.await(ctx, "the submission", func(ctx context.Context) (err error) {
		run, err = f.client().ExecuteWorkflow(ctx, options, worker.Job, worker.JobInput{Duration: duration})
		return giveUpUnlessPassing(err)
	})
	return run, err
}

// cutOff ends a job, and returns how far it has come. One that still waits counts as started now.
func (f *fleet) cutOff(ctx context.Context, run temporalclient.WorkflowRun) (result worker.Result, err error) {
	description, err := f.client().DescribeWorkflowExecution(ctx, run.GetID(), "")
	if err != nil {
		return result, err
	}
	if description.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		err = run.Get(ctx, &result)
		return result, err
	}
	result.Started = time.Now()
	for _, activity := range description.GetPendingActivities() {
		if result.Attempt = int(activity.GetAttempt()); activity.GetState() == enumspb.PENDING_ACTIVITY_STATE_STARTED {
			result.Started = activity.GetLastStartedTime().AsTime()
		}
	}
	_ = f.client().TerminateWorkflow(ctx, run.GetID(), "", "the benchmark is over") // It may just have ended.
	return result, nil
}

// runJobs submits each job at its offset from start, whatever became of those before.
func (f *fleet) runJobs(ctx context.Context, start time.Time, arrivals []arrival, cutOff time.Time) ([]job, error) {
	jobs, err := inParallel(ctx, arrivals, func(ctx context.Context, a arrival) (job, error) {
		if err := await.Sleep(ctx, time.Until(start.Add(a.at))); err != nil {
			return job{}, err
		}
		return f.runJob(ctx, a.duration, cutOff)
	})
	if err != nil {
		err = fmt.Errorf("run job: %w", err)
	}
	return jobs, errors.Join(err, f.saveJobs(start, jobs))
}

// runAtZero submits jobs at one moment, and returns them with the time until the fleet asked for a pod.
func (f *fleet) runAtZero(ctx context.Context, start time.Time, count int, duration time.Duration) ([]job, time.Duration, error) {
	jobs, err := f.runJobs(ctx, start, slices.Repeat([]arrival{{0, duration}}, count), start.Add(jobTimeout))
	if err != nil {
		return nil, 0, err
	}
	if slices.ContainsFunc(jobs, job.unfinished) {
		return nil, 0, fmt.Errorf("a job had not ended after %v", jobTimeout)
	}
	woke, err := f.census.history(f.String()).wakeAfter(start)
	return jobs, woke, err
}
