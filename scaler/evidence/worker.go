package evidence

import (
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

const (
	// heartbeatSlack covers delivery and the time between two reads.
	heartbeatSlack = 15 * time.Second
	// HeartbeatWait is the time within which every running worker shows in a list of heartbeats.
	HeartbeatWait = temporal.MaxHeartbeatInterval + heartbeatSlack
	// dispatchMargin is the least by which a queue's LastDispatch lies after the task itself.
	dispatchMargin = 5 * time.Second
)

// Worker is the latest heartbeat of one SDK worker. The heartbeat's own
// times are on the worker's clock, which may be wrong. The others are on ours.
type Worker struct {
	temporal.Heartbeat

	// UpSince is when the worker started.
	UpSince time.Time
	// HeartbeatAt is the latest time at which the heartbeat is likely to have been sent.
	HeartbeatAt time.Time
	// LastWorked is the latest heartbeat that reported finished tasks. Tasks on
	// sticky queues and eager activities show nowhere else.
	LastWorked time.Time
	// Arrived is the gap between two lists in which the heartbeat came. One in the first list has none.
	Arrived Gap
	// Excused is the latest gap in which the worker may have sent heartbeats that we could not see.
	Excused Gap

	capacity   capacity
	standstill standstill
	// noActivityAt is when the latest complete search began, or zero if it found an activity of this worker.
	noActivityAt time.Time
	// activityFound means that a search has borne this heartbeat out. Only the next can show what followed that activity.
	activityFound bool
}

// HeardAfter reports whether the latest heartbeat is known to be newer than t.
// A clock can be ahead, so only the list that lacked the heartbeat proves that.
func (w Worker) HeardAfter(t time.Time) bool {
	return w.HeartbeatAt.After(t) && (!w.Arrived.exists() || w.Arrived.From.Add(dispatchMargin).After(t))
}

// alive reports whether the worker is taken to be running. Temporal lists a
// killed worker as running for minutes, so two missed heartbeats decide.
func (w Worker) alive(now time.Time) bool { return !w.Stopped && now.Before(w.presumedDeadAt()) }

func (w Worker) presumedDeadAt() time.Time {
	return later(w.HeartbeatAt.Add(2*w.period()+heartbeatSlack), w.Excused.To.Add(HeartbeatWait))
}

// period is the time until the next heartbeat is due.
func (w Worker) period() time.Duration {
	if w.Interval <= 0 {
		return temporal.MaxHeartbeatInterval
	}
	return min(w.Interval, temporal.MaxHeartbeatInterval)
}
