package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	burstJobs        = 72
	burstJobDuration = 4 * time.Second
	// burstSpacing keeps two bursts from being submitted together. Up to one statsCache is added at random.
	burstSpacing = 12 * time.Second
)

// burst measures the time from many jobs at zero until the last has ended.
func (b *bench) burst(ctx context.Context) ([]row, error) {
	fleets := b.newFleets("burst", b.burstRounds)
	rested, restErr := eachFleet(ctx, fleets, func(ctx context.Context, f *fleet) (*fleet, error) {
		if err := f.launch(ctx); err != nil {
			return nil, err
		}
		return f, f.awaitRest(ctx)
	})
	fleets = slices.DeleteFunc(fleets, func(f *fleet) bool { return !slices.Contains(rested[f.contender.String()], f) })
	starts := b.burstStarts(fleets)
	seconds, err := eachFleet(ctx, fleets, func(ctx context.Context, f *fleet) (float64, error) { return f.timeBurst(ctx, starts[f]) })
	return []row{
		{fmt.Sprintf("Burst, median of %d", b.burstRounds), inSeconds, summarize(seconds, median), []goal{
			{of: onDefaults, limit: 18}, {of: withSidecar, factor: 0.7, peer: tunedKEDA},
		}},
		{"Burst, worst", inSeconds, summarize(seconds, slices.Max), []goal{{of: onDefaults, limit: 18}}},
	}, errors.Join(restErr, err)
}

// burstStarts goes backward, so that the slowest contender is not the one that ends the run.
func (b *bench) burstStarts(fleets []*fleet) map[*fleet]time.Time {
	starts, next := map[*fleet]time.Time{}, time.Now()
	for _, f := range slices.Backward(fleets) {
		starts[f] = next.Add(rand.N(statsCache))
		next = starts[f].Add(b.span(burstSpacing))
	}
	return starts
}

func (f *fleet) timeBurst(ctx context.Context, start time.Time) (float64, error) {
	jobs, woke, err := f.runAtZero(ctx, start, burstJobs, burstJobDuration)
	if err != nil {
		return 0, err
	}
	took := slices.MaxFunc(jobs, func(a, b job) int { return a.ended.Compare(b.ended) }).ended.Sub(start)
	log.Printf("%s: woke in %.1f s, done in %.1f s", f, woke.Seconds(), took.Seconds())
	return took.Seconds(), nil
}
