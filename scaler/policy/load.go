package policy

import (
	"math"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// The tests of test/sim/sizing measure what a change to these does to cost and waiting.
const (
	// headroom is the slots to keep free, in square roots of the load. Random arrivals scatter a load of n by about √n.
	headroom = 0.5
	// backlogShare is the part of a backlog that gets slots of its own. The headroom and BacklogAge serve the rest.
	backlogShare = 0.5
	// loadSpan and durationSpan are the time constants of the averages of the load, and of a task's duration.
	loadSpan     = 3 * time.Second
	durationSpan = 3 * time.Minute
	// packedWindow is the scale-down window where packing is safe.
	packedWindow = 5 * time.Second
)

// freshHeartbeats is the longest period at which heartbeats show a change in load before Temporal's rates do.
const freshHeartbeats = 10 * time.Second

// usage is the history of the slots in use on one queue.
type usage struct {
	queue temporal.QueueID
	// at is the list of workers that it last took in.
	at time.Time
	// load follows the slots in use closely.
	load float64
	// used and rate are long averages. By Little's law, a task takes used / rate seconds.
	used, rate float64
}

func (u usage) duration() float64 {
	if u.rate == 0 {
		return math.Inf(1)
	}
	return u.used / u.rate
}

// slotCount adds up one kind of slot over the pods that have a fixed number of them.
type slotCount struct {
	used, total, pods int64
	// reporting leaves out the pods that have sent only the heartbeat from before their first task.
	reporting      int64
	stale, anyFull bool
}

func (in inputs) countSlots(q evidence.Queue) (c slotCount) {
	for _, p := range in.pods {
		before := c.total
		for _, w := range p {
			if s := w.SlotsFor(q.Type); w.TaskQueue == q.Name && s.Total > 0 {
				c.used, c.total = c.used+s.Used, c.total+s.Total
				c.anyFull = c.anyFull || s.Used >= s.Total
				fresh := w.SDK.IsSidecar() || (w.Interval > 0 && w.Interval <= freshHeartbeats)
				c.stale = c.stale || !fresh
			}
		}
		if c.total > before {
			c.pods++
			if !p.justStarted() || p.hasSidecar() {
				c.reporting++
			}
		}
	}
	// A draining pod is no capacity, but tasks like its own will come to the others.
	for _, w := range in.sample.DrainingWorkers() {
		if w.TaskQueue == q.Name {
			c.used += w.SlotsFor(q.Type).Used
		}
	}
	return c
}

// recordUsage takes in a new list of workers.
func (h History) recordUsage(in inputs) History {
	var usages []usage
	for _, q := range in.queues {
		u, c, at := h.usageOf(q), in.countSlots(q), in.sample.Seen.Workers.Until
		if used := float64(c.used); at.After(u.at) && c.reporting > 0 {
			// A pod that has yet to report is taken to be as busy as the others.
			used *= float64(c.pods) / float64(c.reporting)
			since := at.Sub(u.at)
			u = usage{q.QueueID, at, average(u.load, used, since, loadSpan), average(u.used, used, since, durationSpan), average(u.rate, q.DispatchRate, since, durationSpan)}
		}
		h.sawFullSlots = h.sawFullSlots || c.anyFull
		if !u.at.IsZero() {
			usages = append(usages, u)
		}
	}
	h.usages = usages
	return h
}

func (h History) usageOf(q evidence.Queue) usage {
	if i := slices.IndexFunc(h.usages, func(u usage) bool { return u.queue == q.QueueID }); i >= 0 {
		return h.usages[i]
	}
	return usage{}
}

// average moves an exponential average towards a value that has held for some time.
func average(mean, value float64, held, span time.Duration) float64 {
	return value + (mean-value)*math.Exp(-held.Seconds()/span.Seconds())
}

// slots sizes for the fullest kind of slot.
func (in inputs) slots(history History) (fullest need) {
	for _, q := range in.queues {
		c, u := in.countSlots(q), history.usageOf(q)
		if c.used == 0 || c.pods == 0 {
			continue
		}
		load := u.load
		if c.reporting == 0 {
			load = float64(c.used)
		} else if c.stale && u.duration() < temporal.MaxHeartbeatInterval.Seconds() {
			// The tasks that the heartbeats count have ended. Rates spike when a queue loads, so the slots bound this.
			load = min(q.DispatchRate*u.duration(), float64(c.total))
		}
		slots := in.slotsFor(q, load, u.duration())
		// The tolerance keeps an average that nears a whole number of pods from above from asking for one more.
		pods := int64(math.Ceil(slots*float64(c.pods)/float64(c.total) - 0.05))
		fullest = largest(fullest, because(pods, ReasonSlots, "a load of %.1f %s tasks on %q needs %.1f slots, at %d a pod",
			load, q.Type, q.Name, slots, c.total/c.pods))
	}
	return fullest
}

// slotsFor adds spare slots to a load. 16 tasks need 16 + √16/2 slots. If 12 tasks of 5 s also wait, and
// should start within 10 s, half of them need 3 more. Without packing every peak would last, so there are no spare slots.
func (in inputs) slotsFor(q evidence.Queue, load, taskSeconds float64) (slots float64) {
	switch {
	case in.settings.IsSet(SlotUtilization):
		slots = load * 100 / float64(in.settings.TargetSlotUtilization)
	case in.packs:
		slots = load + headroom*math.Sqrt(load)
	default:
		slots = load
	}
	if age := in.settings.TargetBacklogAge; in.packs && age > 0 && !in.settings.IsSet(QueueSize) {
		slots += float64(in.startable(q)) * min(backlogShare*taskSeconds/age.Seconds(), 1)
	}
	return slots
}
