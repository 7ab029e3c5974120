package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"
)

// waking has the times from one task at zero until the Deployment asks for a pod, and until the task starts.
type waking struct{ asked, started time.Duration }

// wake measures how long one task at zero waits.
func (b *bench) wake(ctx context.Context) ([]row, error) {
	wakings, err := eachFleet(ctx, b.newFleets("wake", b.wakeVersions), func(ctx context.Context, f *fleet) ([]waking, error) { return f.wakes(ctx) })
	over := func(statistic func([]float64) float64, part func(waking) time.Duration) byContender[float64] {
		return summarize(wakings, func(byFleet [][]waking) float64 {
			return statistic(each(slices.Concat(byFleet...), func(w waking) float64 { return part(w).Seconds() }))
		})
	}
	asked := func(w waking) time.Duration { return w.asked }
	started := func(w waking) time.Duration { return w.started }
	// Temporal's cache spreads the first part over 5 s, which would hide what the sidecar adds to the second.
	between := func(w waking) time.Duration { return w.started - w.asked }
	return []row{
		{fmt.Sprintf("Wake until a pod is asked for, median of %d", b.wakeVersions*b.wakeRounds), inSeconds, over(median, asked), []goal{{of: onDefaults, limit: 3}}},
		{"Wake until a pod is asked for, worst", inSeconds, over(slices.Max, asked), []goal{{of: onDefaults, limit: 6}}},
		{"Wake from then until the task starts, median", inSeconds, over(median, between), []goal{{of: withSidecar, limit: 1, factor: 1, peer: onDefaults}}},
		{"Wake until the task starts, median", inSeconds, over(median, started), nil},
	}, err
}

func (f *fleet) wakes(ctx context.Context) ([]waking, error) {
	if err := f.launch(ctx); err != nil {
		return nil, err
	}
	var wakings []waking
	for range f.wakeRounds {
		if err := f.awaitRest(ctx); err != nil {
			return nil, err
		}
		start := time.Now().Add(f.randomPhase())
		jobs, asked, err := f.runAtZero(ctx, start, 1, 0)
		if err != nil {
			return nil, err
		}
		w := waking{asked, jobs[0].Started.Sub(start)}
		log.Printf("%s: woke in %.1f s, and started the task after %.1f s", f, w.asked.Seconds(), w.started.Seconds())
		wakings = append(wakings, w)
	}
	return wakings, nil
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
