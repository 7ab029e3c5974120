package model

import (
	"math"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// backlog names one build's own tasks on a queue. With no build, it is the tasks that are not pinned.
type backlog struct{ buildID, queue string }

// everyBuild stands for the sum of a queue, in the cache.
const everyBuild = "*"

type rates struct{ added, dispatched time.Time }

type cached struct {
	stats temporal.Stats
	at    time.Time
}

func (d *Deployment) ratesOf(b backlog) *rates {
	if d.rates[b] == nil {
		d.rates[b] = &rates{}
	}
	return d.rates[b]
}

// stats are as old as the cache allows.
func (d *Deployment) stats(b backlog) temporal.Stats {
	if c, ok := d.cache[b]; ok && time.Since(c.at) < d.temporal.timings.StatsCache {
		return c.stats
	}
	stats := d.ownStats(b)
	if b.buildID == everyBuild {
		stats = d.ownStats(backlog{queue: b.queue})
		for buildID := range d.Versions {
			stats = add(stats, d.ownStats(backlog{buildID, b.queue}), 100)
		}
	} else if share := d.shareOf(b.buildID); share > 0 {
		stats = add(stats, d.ownStats(backlog{queue: b.queue}), share)
	}
	d.cache[b] = cached{stats, time.Now()}
	return stats
}

func (d *Deployment) shareOf(buildID string) float64 {
	switch buildID {
	case d.Routing.Current:
		return 100 - float64(d.Routing.Percent)
	case d.Routing.Ramping:
		return float64(d.Routing.Percent)
	}
	return 0
}

func (d *Deployment) ownStats(b backlog) (stats temporal.Stats) {
	for _, w := range d.Workflows {
		if w.queued() && w.BuildID == b.buildID && w.Queue == b.queue {
			stats.Backlog, stats.BacklogAge = stats.Backlog+1, max(stats.BacklogAge, time.Since(w.QueuedAt))
		}
	}
	if r := d.rates[b]; r != nil {
		stats.AddRate, stats.DispatchRate = rateSince(r.added), rateSince(r.dispatched)
	}
	return stats
}

// rateSince tells only zero from not zero, which is all that the real rates can be trusted for.
func rateSince(last time.Time) float64 {
	if time.Since(last) < rateWindow {
		return 0.25
	}
	return 0
}

// add rounds a share up, so one task in a ramp shows on both sides.
func add(to, other temporal.Stats, percent float64) temporal.Stats {
	return temporal.Stats{
		Backlog: to.Backlog + int64(math.Ceil(float64(other.Backlog)*percent/100)), BacklogAge: max(to.BacklogAge, other.BacklogAge),
		AddRate: to.AddRate + other.AddRate*percent/100, DispatchRate: to.DispatchRate + other.DispatchRate*percent/100,
	}
}
