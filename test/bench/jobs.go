package main

import (
	"context"
	"fmt"
	"time"

	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// jobTimeout is the longest that a job may take, with all its waiting.
const jobTimeout = 3 * time.Minute

// job is one workflow with one activity.
type job struct {
	submitted, ended time.Time
	worker.Result
}

// wait runs from the submission to the start of the attempt that succeeded.
func (j job) wait() time.Duration { return j.Started.Sub(j.submitted) }

func (f *fleet) runJob(ctx context.Context, duration time.Duration) (job, error) {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	j := job{submitted: time.Now()}
	run, err := f.client().ExecuteWorkflow(ctx, temporalclient.StartWorkflowOptions{TaskQueue: f.name}, worker.Job, worker.JobInput{Duration: duration})
	if err == nil {
		err = run.Get(ctx, &j.Result)
	}
	if err != nil {
		return job{}, fmt.Errorf("%s: run job: %w", f, err)
	}
	j.ended = time.Now()
	return j, nil
}

// runJobs submits a job at each offset from start, whatever became of those before.
func (f *fleet) runJobs(ctx context.Context, start time.Time, offsets []time.Duration, duration time.Duration) ([]job, error) {
	jobs, err := inParallel(ctx, offsets, func(ctx context.Context, offset time.Duration) (job, error) {
		if err := await.Sleep(ctx, time.Until(start.Add(offset))); err != nil {
			return job{}, err
		}
		return f.runJob(ctx, duration)
	})
	if err != nil {
		return nil, err
	}
	return jobs, f.saveJobs(jobs)
}

func waitSeconds(jobs []job) []float64 {
	waits := make([]float64, len(jobs))
	for i, j := range jobs {
		waits[i] = j.wait().Seconds()
	}
	return waits
}

func retried(jobs []job) float64 {
	var count float64
	for _, j := range jobs {
		if j.Attempt > 1 {
			count++
		}
	}
	return count
}
