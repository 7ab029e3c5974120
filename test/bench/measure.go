package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"golang.org/x/sync/errgroup"
)

// workload is one kind of load, which every contender gets.
type workload struct {
	name string
	run  func(b *bench, ctx context.Context) ([]row, error)
}

func (w workload) String() string { return w.name }

const traceWorkload = "trace"

func allWorkloads() []workload {
	return []workload{
		{name: "wake", run: (*bench).wake},
		{name: "burst", run: (*bench).burst},
		{name: "deploy", run: (*bench).deploy},
		following{"square", "Square wave", squareWave.load, goal{of: withSidecar, limit: 1.3}}.workload(),
		following{"random", "Random jobs", randomJobs.load, goal{of: withSidecar, limit: 1.45}}.workload(),
		following{"falling", "Falling load", fallingLoad.load, goal{of: withSidecar, limit: 1.6}}.workload(),
		following{traceWorkload, "Trace", func(o options) load { return o.trace.load(o) }, goal{of: withSidecar, factor: 2.0 / 3, peer: onDefaults}}.workload(),
	}
}

// outcome is what one workload leaves. One that fails does not stop the others.
type outcome struct {
	rows     []row
	from, to time.Time
	err      error
}

// measure reports what it has, even after a failure or an interrupt.
func (b *bench) measure(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, b.limit, fmt.Errorf("cut short by -limit=%v", b.limit))
	defer cancel()
	b.machine = watchMachine(ctx)
	if err := b.traceDecisions(ctx); err != nil {
		return err
	}
	outcomes := b.runWorkloads(ctx)
	errs := []error{b.report(out, outcomes), b.savePods(), context.Cause(ctx)}
	for i, o := range outcomes {
		if o.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", b.workloads[i], o.err))
		}
	}
	return errors.Join(errs...)
}

// runWorkloads runs one at a time. Side by side, they are too much for a Temporal on SQLite.
func (b *bench) runWorkloads(ctx context.Context) (outcomes []outcome) {
	for _, w := range b.workloads {
		outcomes = append(outcomes, b.runWorkload(ctx, w))
	}
	return outcomes
}

func (b *bench) runWorkload(ctx context.Context, w workload) (o outcome) {
	log.Printf("%s: begins", w)
	o.from = time.Now()
	o.rows, o.err = w.run(b, ctx)
	if o.to = time.Now(); o.err != nil {
		log.Printf("%s: failed", w)
	} else {
		log.Printf("%s: done", w)
	}
	return o
}

// inParallel calls f for all items at once, and returns the results in their order.
func inParallel[In, Out any](ctx context.Context, items []In, f func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = f(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}
