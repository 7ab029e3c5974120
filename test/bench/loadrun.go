package main

import (
	"context"
	"time"

	"github.com/neaptide-dev/neaptide/test/await"
)

// tail is how long after a load's end its last jobs may take. Some never end under a scaler
// that sees only backlog: it takes the last pod from a job that is longer than the cooldown, again and again.
const tail = 100 * time.Second

// noRetries leaves out allowPacking, where the worker's own shutdown saves the jobs.
var noRetries = []goal{{of: onDefaults}, {of: withSidecar}}

// loadRun is what became of a load on one fleet.
type loadRun struct {
	load
	start time.Time
	sizes history
	// jobs are those after the lead-in.
	jobs []job
}

func (f *fleet) runLoad(ctx context.Context, l load, start time.Time) (loadRun, error) {
	jobs, err := f.runJobs(ctx, start, l.arrivals, start.Add(l.length+tail))
	if err == nil {
		err = await.Sleep(ctx, time.Until(start.Add(l.length))) // Pods count to the end, even if the jobs are done.
	}
	if err != nil {
		return loadRun{}, err
	}
	return loadRun{l, start, f.census.history(f.String()), l.measured(jobs)}, nil
}

func (r loadRun) podSecondsOverNeed() float64 {
	return r.sizes.podSeconds(r.start.Add(r.leadIn), r.start.Add(r.length)) / r.need(r.leadIn, r.length)
}

func (r loadRun) waits() []float64 {
	return each(r.jobs, func(j job) float64 { return j.wait().Seconds() })
}

func (r loadRun) retried() float64 { return r.count(func(j job) bool { return j.Attempt > 1 }) }

func (r loadRun) unfinished() float64 { return r.count(job.unfinished) }

func (r loadRun) count(matches func(job) bool) (n float64) {
	for _, j := range r.jobs {
		if matches(j) {
			n++
		}
	}
	return n
}

// unfinishedRow returns no row if every job has ended.
func unfinishedRow(title string, runs byContender[[]loadRun]) []row {
	counts := first(runs, loadRun.unfinished)
	for _, count := range counts {
		if count > 0 {
			return []row{{title + ", jobs unfinished", asCount, counts, nil}}
		}
	}
	return nil
}
