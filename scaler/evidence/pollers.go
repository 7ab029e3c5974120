package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Poller is a client that polls one of the version's queues.
type Poller struct {
	temporal.Poller
	// Dropped is the gap in which it left Temporal's list, if it has. If it was polling, LastAccess is then the end of that gap.
	Dropped Gap
}

// QueueRead is the result of reading one queue across all versions.
type QueueRead struct {
	temporal.Queue
	// Unversioned is the part of the sum that no version has. It is read only for a subject that wants no more.
	Unversioned temporal.Stats
	Err         error
}

// WithPollers takes each queue's pollers from the reads of the round that has just renewed the backlogs.
func (s Sample) WithPollers(reads map[temporal.QueueID]QueueRead) Sample {
	now, queues := s.Seen.Backlogs.Until, slices.Clone(s.Queues)
	seen := s.Seen.Pollers.extended(now, s.Seen.Backlogs.Expires)
	for i, q := range queues {
		read := reads[q.QueueID]
		if read.Err != nil {
			seen = s.Seen.Pollers.failed(read.Err)
			continue
		}
		var listed []Poller
		for _, p := range read.Pollers {
			if s.Includes(p.DeploymentName, p.BuildID) {
				listed = append(listed, Poller{Poller: p})
			}
		}
		queues[i].Pollers = s.keepDroppedPollers(s.Seen.Pollers.gapUntil(now), q, listed)
		queues[i].Used = q.Used || len(listed) > 0 || !q.Quiet()
		queues[i].Versioned, queues[i].TotalDispatchRate = read.Versioned, read.Sum.DispatchRate
		// Temporal learns of a worker's limit from its polls, and may forget it while the workers sleep.
		if read.RateLimit > 0 || len(read.Pollers) > 0 {
			queues[i].RateLimit = read.RateLimit
		}
	}
	s.Seen.Pollers, s.Queues = seen, queues
	return s
}

// keepDroppedPollers adds to a new list of q's pollers those that it lacks, but that may hold work.
//
// A restart of Temporal empties the list while work goes on, and a worker without heartbeats
// shows nowhere else. So each counts as having polled now, once, which gives it time to return.
// One with no free slot does not return, and is kept until it is known to run no activity.
func (s Sample) keepDroppedPollers(gap Gap, q Queue, listed []Poller) []Poller {
	mayWork := s.OpenWorkflows > 0 || gap.To.Sub(q.LastDispatch) < HeartbeatWait
	for _, p := range s.SilentPollers(q) {
		switch {
		case slices.ContainsFunc(listed, func(other Poller) bool { return other.Identity == p.Identity }):
		case p.Dropped.exists() && gap.To.Sub(p.LastAccess) < temporal.LivePollerAge:
			listed = append(listed, p)
		case !p.Dropped.exists() && mayWork && gap.From.Sub(p.LastAccess) < temporal.LivePollerAge:
			p.LastAccess, p.Dropped = gap.To, gap
			listed = append(listed, p)
		case q.Type == temporal.Activity && s.mayRunActivity(p):
			p.Dropped = cmp.Or(p.Dropped, gap)
			listed = append(listed, p)
		}
	}
	return listed
}

// mayRunActivity is about a poller that Temporal no longer lists. Where others send heartbeats, so would it.
func (s Sample) mayRunActivity(p Poller) bool {
	seen := s.Seen.Activities
	switch {
	case len(s.Workers) > 0 || s.RunsNoActivity():
		return false
	case seen.Unsupported:
		return true
	}
	return !p.Dropped.exists() || seen.Until.Before(p.Dropped.To) || s.RunsActivity(p.Identity)
}

func (s Sample) hasDroppedPollers() bool {
	return len(s.Workers) == 0 && slices.ContainsFunc(s.Queues, func(q Queue) bool {
		return slices.ContainsFunc(q.Pollers, func(p Poller) bool { return p.Dropped.exists() })
	})
}

// SilentPollers returns the pollers of q that no heartbeat accounts for.
func (s Sample) SilentPollers(q Queue) []Poller {
	var silent []Poller
	// No heartbeat names the queues of sessions.
	sessions := len(q.Pollers) > 0 && s.UsesSessions()
	for _, p := range q.Pollers {
		if !slices.ContainsFunc(s.Workers, func(w Worker) bool {
			return w.Identity == p.Identity && (w.TaskQueue == q.Name || sessions) && w.explains(p, s.Seen.Workers.Until)
		}) {
			silent = append(silent, p)
		}
	}
	return silent
}

func (s Sample) hasSilentPollers() bool {
	return slices.ContainsFunc(s.Queues, func(q Queue) bool { return len(s.SilentPollers(q)) > 0 })
}

// explains reports whether a poll says nothing that the worker's heartbeats do not.
// A worker that has died last polled before its next heartbeat was due. A later poll means that heartbeats were lost.
func (w Worker) explains(p Poller, now time.Time) bool {
	if w.alive(now) {
		return p.LastAccess.Before(w.presumedDeadAt())
	}
	return p.LastAccess.Before(w.HeartbeatAt.Add(w.period() + heartbeatSlack))
}
