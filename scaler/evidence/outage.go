package evidence

import (
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// WorkersCompleteAt is the time from which a list of workers lacks none that runs.
//
// A restart of Temporal empties the list while work goes on. Workers that were seen
// before are remembered. The others show only with their next heartbeat, after an
// outage or after our own first list, which may have followed a restart.
func (s Sample) WorkersCompleteAt() time.Time {
	return later(s.Seen.Workers.From, s.Outage.To).Add(HeartbeatWait)
}

// ListsMayBeFilling reports whether pods that were never seen may still be returning to Temporal's lists, after a restart just before our first read.
func (s Sample) ListsMayBeFilling() bool {
	return s.Seen.Workers.Until.Before(s.Seen.Workers.From.Add(HeartbeatWait))
}

// AwaitsWorkersAfterOutage reports whether the latest list may lack a worker that an outage hid.
func (s Sample) AwaitsWorkersAfterOutage() bool {
	return s.Outage.exists() && s.Seen.Workers.Until.Before(s.Outage.To.Add(HeartbeatWait))
}

// outageMayHideWorkers reports whether an outage from the last read until now can have hidden a worker with a task.
func (s Sample) outageMayHideWorkers(now time.Time) bool {
	// Only a long outage renews the wait, or a read that fails now and then would make it endless.
	return !s.Seen.Backlogs.Began() || s.ShowsWork() ||
		(s.AwaitsWorkersAfterOutage() && s.Seen.Backlogs.gapUntil(now).length() > temporal.RateWindow)
}
