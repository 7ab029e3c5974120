package main

import (
	"context"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/neaptide-dev/neaptide/test/await"
)

var steadyLoad = pattern{
	leadIn: 90 * time.Second, shortest: 4 * time.Second, longest: 4 * time.Second,
	stages: []stage{{90*time.Second + 4*time.Minute, 2}},
}

// deploy measures what a new build does to the jobs of a steady load.
func (b *bench) deploy(ctx context.Context) ([]row, error) {
	l := steadyLoad.load(b.options)
	runs, err := eachFleet(ctx, b.newFleets("deploy", 1), func(ctx context.Context, f *fleet) (loadRun, error) { return f.deployUnder(ctx, l) })
	return append([]row{
		{"Deploy, jobs retried", asCount, first(runs, loadRun.retried), noRetries},
		{"Deploy, pod-seconds over need", asFactor, first(runs, loadRun.podSecondsOverNeed), nil},
		{"Deploy, longest wait", inSeconds, first(runs, func(r loadRun) float64 { return slices.Max(r.waits()) }), []goal{{of: onDefaults, limit: 4}}},
	}, unfinishedRow("Deploy", runs)...), err
}

// deployUnder releases the second build in the middle of the measured load.
func (f *fleet) deployUnder(ctx context.Context, l load) (run loadRun, err error) {
	if err := f.launch(ctx); err != nil {
		return run, err
	}
	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		run, err = f.runLoad(ctx, l, start)
		return err
	})
	group.Go(func() error {
		due := start.Add((l.leadIn + l.length) / 2)
		if err := await.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		if _, err := f.contender.release(ctx, f, secondTag); err != nil {
			return err
		}
		log.Printf("%s: %s was Current after %.1f s", f, secondTag, time.Since(due).Seconds())
		return nil
	})
	err = group.Wait()
	return run, err
}
