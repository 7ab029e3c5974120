package main

import (
	"context"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/neaptide-dev/neaptide/test/await"
)

// deploy measures what a new build does to the jobs of a steady load.
func (b *bench) deploy(ctx context.Context, turn func() error) ([]row, error) {
	l := load{jobDuration: 4 * time.Second, stages: []stage{{b.span(90 * time.Second), 2}, {b.span(4 * time.Minute), 2}}}
	fleets := b.newFleets("deploy", 1, nil)
	if err := launch(ctx, fleets); err != nil {
		return nil, err
	}
	if err := turn(); err != nil {
		return nil, err
	}
	start := time.Now()
	jobs, err := inParallel(ctx, fleets, func(ctx context.Context, f *fleet) ([]job, error) { return f.deployUnder(ctx, l, start) })
	if err != nil {
		return nil, err
	}
	podSeconds := each(fleets, func(f *fleet) float64 { return f.podSecondsOverNeed(l, start) })
	return []row{
		{"Deploy, longest wait", inSeconds, each(jobs, func(jobs []job) float64 { return slices.Max(waitSeconds(jobs)) }), atMost(4)},
		{"Deploy, jobs retried", asCount, each(jobs, retried), atMost(0)},
		{"Deploy, pod-seconds over need", asFactor, podSeconds, nil},
	}, nil
}

// deployUnder releases the second build in the middle of the measured load, and returns the measured jobs.
func (f *fleet) deployUnder(ctx context.Context, l load, start time.Time) ([]job, error) {
	group, ctx := errgroup.WithContext(ctx)
	var jobs []job
	group.Go(func() (err error) {
		jobs, err = f.runJobs(ctx, start, l.offsets(), l.jobDuration)
		return err
	})
	group.Go(func() error {
		due := start.Add((l.leadIn() + l.length()) / 2)
		if err := await.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		if err := f.contender.release(ctx, f, secondBuild); err != nil {
			return err
		}
		log.Printf("%s: %s was Current after %.1f s", f, secondBuild, time.Since(due).Seconds())
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return l.measured(jobs), nil
}

func (f *fleet) podSecondsOverNeed(l load, start time.Time) float64 {
	return f.census.history(f.String()).podSeconds(start.Add(l.leadIn()), start.Add(l.length())) / l.neededPodSeconds()
}
