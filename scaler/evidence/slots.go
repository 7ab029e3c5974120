package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// capacity is how many slots of each kind a worker has shown while none was in use. Zero is unknown.
type capacity struct{ workflow, activity, nexus, localActivity int64 }

// correct takes out of a heartbeat the slot that some SDKs count as used after they have freed it.
// Used and free slots then add up to one more than the worker has: 1 + 100 of 100 is idle, and 1 + 99 is not.
func (c *capacity) correct(h *temporal.Heartbeat) {
	if !h.SDK.UsesCore() {
		return
	}
	correct := func(slots *temporal.Slots, total *int64) {
		if slots.Used == 0 {
			*total = max(*total, slots.Total)
		} else if *total > 0 && slots.Total == *total+1 {
			slots.Used, slots.Total = slots.Used-1, *total
		}
	}
	correct(&h.Workflow, &c.workflow)
	correct(&h.Activity, &c.activity)
	correct(&h.Nexus, &c.nexus)
	correct(&h.LocalActivity, &c.localActivity)
}

// A workflow or Nexus task is over within shortTask. With a local activity, Temporal allows it up to longestWorkflowTask.
const (
	shortTask           = 30 * time.Second
	longestWorkflowTask = 2 * time.Minute
)

// standstill is a run of heartbeats that each show a used slot for workflows or Nexus, and between which no task has ended.
type standstill struct {
	since time.Time
	tasks int64
}

// correct takes out such a slot once it has outlasted any real task. That finds the false one of a worker that was never seen idle.
func (s *standstill) correct(h *temporal.Heartbeat) {
	if !h.SDK.OvercountsSlots() || max(h.Workflow.Used, h.Nexus.Used) != 1 {
		*s = standstill{}
		return
	}
	if s.since.IsZero() || s.tasks != h.Tasks {
		*s = standstill{h.SentAt, h.Tasks}
	}
	if lasted := h.SentAt.Sub(s.since); lasted > longestWorkflowTask || (lasted > shortTask && h.LocalActivity.Used == 0) {
		h.Workflow.Used, h.Nexus.Used = 0, 0
	}
}

// activityInDoubt reports whether the worker's one used slot for activities may be such a false one.
// A worker that was never seen idle, or has no fixed number of slots, has no sum to compare.
func (w Worker) activityInDoubt() bool {
	return w.Activity.Used == 1 && w.capacity.activity == 0 && w.SDK.OvercountsSlots()
}

// disproves reports whether a search of all open workflows has found no activity for a worker's heartbeat.
// One that is older than the heartbeat holds until the worker may have taken a task.
func (s Sample) disproves(w Worker) bool {
	listedAt := later(w.Arrived.To, s.Seen.Workers.From)
	return !w.activityFound && (w.noActivityAt.After(listedAt) || w.noActivityAt.After(s.lastTaskOf(w)) || s.RunsNoActivity())
}

// lastTaskOf is the latest time at which one worker may have taken a task.
func (s Sample) lastTaskOf(w Worker) time.Time {
	last := later(s.WatchedSince, w.LastWorked)
	for _, q := range slices.Concat(s.Queues, s.OtherQueues) {
		if q.Name == w.TaskQueue {
			last = later(last, q.LastDispatch)
		}
	}
	return last
}

// activitySlots returns the fewest that a worker has, or what was known before if none says.
func (s Sample) activitySlots() (fewest int64) {
	for _, w := range s.Workers {
		if total := w.Activity.Total; total > 0 && (fewest == 0 || total < fewest) {
			fewest = total
		}
	}
	return cmp.Or(fewest, s.ActivitySlots)
}
