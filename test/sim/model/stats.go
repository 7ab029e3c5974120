package model

import (
	"math"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// backlog names one build's own tasks on a queue. With no build, it is the tasks that are not pinned.
type backlog struct {
	buildID, queue string
	kind           temporal.QueueType
}

// everyBuild stands for the sum of a queue, in the cache.
const everyBuild = "*"

type rates struct {
	added time.Time
	// dispatched has no time older than rateWindow before its last.
	dispatched []time.Time
}

// admit notes the dispatch of a task, unless a rate limit holds that back.
func (r *rates) admit(limit float64) bool {
	r.dispatched = r.recent()
	if n := len(r.dispatched); limit > 0 && n > 0 {
		if span := time.Since(r.dispatched[0]) + Step; float64(n) >= reachedRate*limit*span.Seconds() {
			return false
		}
	}
	r.dispatched = append(r.dispatched, time.Now())
	return true
}

func (r *rates) recent() []time.Time {
	recent := r.dispatched
	for len(recent) > 0 && time.Since(recent[0]) >= rateWindow {
		recent = recent[1:]
	}
	return recent
}

func (d *Deployment) rateLimit(queue string, kind temporal.QueueType) float64 {
	if kind != temporal.Activity {
		return 0
	}
	return d.rateLimits[queue]
}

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
	var stats temporal.Stats
	share := d.shareOf(b.buildID)
	switch b.buildID {
	case everyBuild:
		share = 100
		for buildID := range d.Versions {
			stats = add(stats, d.ownStats(backlog{buildID, b.queue, b.kind}), 100)
		}
	case "": // Unversioned workers get the tasks that are not pinned only while no version is Current.
	default:
		stats = d.ownStats(b)
	}
	if share > 0 {
		stats = add(stats, d.ownStats(backlog{"", b.queue, b.kind}), share)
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
		if w.queued() && w.backlog() == b {
			stats.Backlog, stats.BacklogAge = stats.Backlog+1, max(stats.BacklogAge, time.Since(w.QueuedAt))
		}
	}
	if r := d.rates[b]; r != nil {
		stats.DispatchRate = float64(len(r.recent())) / rateWindow.Seconds()
		if time.Since(r.added) < rateWindow {
			// This one tells only zero from not zero, which is all that it can be trusted for.
			stats.AddRate = max(stats.DispatchRate, 0.25)
		}
	}
	return stats
}

// add rounds a share up, so one task in a ramp shows on both sides.
func add(to, other temporal.Stats, percent float64) temporal.Stats {
	return temporal.Stats{
		Backlog: to.Backlog + int64(math.Ceil(float64(other.Backlog)*percent/100)), BacklogAge: max(to.BacklogAge, other.BacklogAge),
		AddRate: to.AddRate + other.AddRate*percent/100, DispatchRate: to.DispatchRate + other.DispatchRate*percent/100,
	}
}
