package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"
)

// wake measures the time from one task at zero until the Deployment asks for a pod.
func (b *bench) wake(ctx context.Context, turn func() error) ([]row, error) {
	if err := turn(); err != nil {
		return nil, err
	}
	byFleet, err := inParallel(ctx, b.newFleets("wake", b.wakeVersions, nil), func(ctx context.Context, f *fleet) ([]float64, error) {
		return f.wakes(ctx)
	})
	if err != nil {
		return nil, err
	}
	var seconds [][]float64
	for _, fleets := range byContender(byFleet, len(b.contenders)) {
		seconds = append(seconds, slices.Concat(fleets...))
	}
	return []row{
		{fmt.Sprintf("Wake, median of %d", len(seconds[0])), inSeconds, each(seconds, median), atMost(3)},
		{"Wake, worst", inSeconds, each(seconds, slices.Max), atMost(6)},
	}, nil
}

func (f *fleet) wakes(ctx context.Context) ([]float64, error) {
	if err := f.launchInTurn(ctx); err != nil {
		return nil, err
	}
	var seconds []float64
	for range f.wakeRounds {
		if err := f.awaitRest(ctx); err != nil {
			return nil, err
		}
		jobs, err := f.runJobs(ctx, time.Now(), []time.Duration{f.randomPhase()}, 0)
		if err != nil {
			return nil, err
		}
		delay, err := f.census.history(f.String()).wakeAfter(jobs[0].submitted)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f, err)
		}
		log.Printf("%s: woke in %.1f s", f, delay.Seconds())
		seconds = append(seconds, delay.Seconds())
	}
	return seconds, nil
}

// wakeAfter returns how long after t a fleet that was at zero asked for a pod.
func (h history) wakeAfter(t time.Time) (time.Duration, error) {
	if !h.at(t).atZero() {
		return 0, fmt.Errorf("not at zero at %s", t.Format(time.TimeOnly))
	}
	for _, s := range h {
		if s.at.After(t) && s.replicas > 0 {
			return s.at.Sub(t), nil
		}
	}
	return 0, fmt.Errorf("no wake since %s", t.Format(time.TimeOnly))
}
