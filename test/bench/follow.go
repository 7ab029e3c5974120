package main

import (
	"context"
	"errors"
	"time"
)

var (
	// Half a wave is no multiple of the 60 s heartbeat, so the edges fall at different points of it.
	squareWave = pattern{
		leadIn: time.Minute, shortest: 8 * time.Second, longest: 8 * time.Second,
		stages: []stage{{2 * time.Minute, 1}, {80 * time.Second, 2}, {80 * time.Second, 0.5}, {80 * time.Second, 2}, {80 * time.Second, 0.5}},
	}
	// 0.64 jobs a second of 25 s fill 16 slots.
	randomJobs = pattern{
		leadIn: time.Minute, shortest: 10 * time.Second, longest: 40 * time.Second, atRandom: true,
		stages: []stage{{8 * time.Minute, 0.64}},
	}
	fallingLoad = pattern{
		shortest: 10 * time.Second, longest: 25 * time.Second,
		stages: []stage{{90 * time.Second, 1}, {150 * time.Second, 0.5}, {4 * time.Minute, 0.2}},
	}
)

// following is a workload that measures how well the pods follow a load.
type following struct {
	name, title string
	load        func(options) load
	// cost is the goal for pod-seconds over need.
	cost goal
}

func (w following) workload() workload {
	return workload{name: w.name, run: func(b *bench, ctx context.Context) ([]row, error) { return w.run(ctx, b) }}
}

func (w following) run(ctx context.Context, b *bench) ([]row, error) {
	l, fleets := w.load(b.options), b.newFleets(w.name, 1)
	runs, err := eachFleet(ctx, fleets, func(ctx context.Context, f *fleet) (loadRun, error) {
		f.followsLoad = true
		if err := f.launch(ctx); err != nil {
			return loadRun{}, err
		}
		return f.runLoad(ctx, l, time.Now())
	})
	rows := []row{
		{w.title + ", jobs retried", asCount, first(runs, loadRun.retried), noRetries},
		{w.title + ", pod-seconds over need", asFactor, first(runs, loadRun.podSecondsOverNeed), []goal{w.cost}},
		{w.title + ", p95 wait", inSeconds, first(runs, func(r loadRun) float64 { return percentile(r.waits(), 95) }), []goal{
			{of: withSidecar, factor: 0.2, peer: tunedKEDA},
		}},
	}
	return append(rows, unfinishedRow(w.title, runs)...), errors.Join(err, b.savePlot(w, runs))
}
