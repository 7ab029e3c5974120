package policy

import (
	"errors"
	"slices"
	"time"
)

// A restart of Temporal empties its lists of workers while their work goes on. Those that
// were seen before are remembered. For the others there is a roll call: one more list,
// once each has had time to send a heartbeat. One follows the first list, and some outages.
const rollCallDelay = maxHeartbeatInterval + heartbeatSlack

var errAwaitsRollCall = errors.New("workers have yet to report after an outage of Temporal")

// MayMissWorkers reports whether an outage from the last read until now can have hidden a worker with a task.
func (s Sample) MayMissWorkers(now time.Time) bool {
	// Only a long outage renews the wait, or a read that fails now and then would make it endless.
	return s.VersionRead.At.IsZero() || (s.awaitsRollCall() && now.Sub(s.VersionRead.At) > rateWindow) ||
		slices.ContainsFunc(s.Queues, func(q Queue) bool { return !q.Quiet() })
}

// awaitsRollCall concerns only that after an outage. No answer waits for the one after the first list.
func (s Sample) awaitsRollCall() bool {
	return !s.OutageEndedAt.IsZero() && s.WorkersRead.At.Before(s.OutageEndedAt.Add(rollCallDelay))
}

// NeedsWorkers reports whether the heartbeats should be listed now.
func (s Sample) NeedsWorkers(now time.Time) bool {
	rollCallAt := later(s.FirstListAt, s.OutageEndedAt).Add(rollCallDelay)
	return !s.Settled() || (s.WorkersRead.At.Before(rollCallAt) && !now.Before(rollCallAt))
}
