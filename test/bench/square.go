package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func (b *bench) squareLoad() load {
	// Half a wave is no multiple of the 60 s heartbeat, so the edges fall at different points of it.
	high, low := stage{b.span(80 * time.Second), 2}, stage{b.span(80 * time.Second), 0.5}
	return load{jobDuration: 8 * time.Second, stages: []stage{{b.span(time.Minute), 1}, {b.span(time.Minute), 1}, high, low, high, low}}
}

// square measures the cost and the waits of a steady load, and then of a square wave.
func (b *bench) square(ctx context.Context, turn func() error) ([]row, error) {
	l := b.squareLoad()
	fleets := b.newFleets("square", 1, &packing{
		stopTimeout: 2 * l.jobDuration, scaleDownWindow: 15 * time.Second, slotUtilization: 90, backlogAge: 3 * time.Second,
	})
	if err := launch(ctx, fleets); err != nil {
		return nil, err
	}
	if err := turn(); err != nil {
		return nil, err
	}
	start := time.Now()
	jobs, err := inParallel(ctx, fleets, func(ctx context.Context, f *fleet) ([]job, error) {
		return f.runJobs(ctx, start, l.offsets(), l.jobDuration)
	})
	if err != nil {
		return nil, err
	}
	jobs = each(jobs, l.measured)
	waits := each(jobs, waitSeconds)
	return []row{
		{"Square wave, pod-seconds over need", asFactor, each(fleets, func(f *fleet) float64 { return f.podSecondsOverNeed(l, start) }), atMost(1.3)},
		{"Square wave, p99 wait", inSeconds, each(waits, func(w []float64) float64 { return percentile(w, 99) }), belowPeers{}},
		{"Square wave, median wait", inSeconds, each(waits, median), nil},
		{"Square wave, jobs retried", asCount, each(jobs, retried), nil},
	}, b.savePlot(l, start, fleets, jobs)
}

func (b *bench) savePlot(l load, start time.Time, fleets []*fleet, jobs [][]job) error {
	p := plot{load: l, from: start.Add(l.leadIn()), to: start.Add(l.length())}
	for i, f := range fleets {
		p.traces = append(p.traces, trace{name: f.namespace(), sizes: b.census.history(f.String()), jobs: jobs[i]})
	}
	if err := os.WriteFile(b.plotPath(), []byte(p.svg()), 0o644); err != nil {
		return fmt.Errorf("write plot: %w", err)
	}
	return nil
}

func (b *bench) plotPath() string { return cmp.Or(b.plot, filepath.Join(b.Dir, "square.svg")) }
