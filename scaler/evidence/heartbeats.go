package evidence

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

const (
	// VisibilityLife is how long a list of heartbeats or a count of workflows is acted on, beyond
	// the pause between two rounds. The budget for them is small, so many deployments must take turns.
	VisibilityLife = 75 * time.Second
	// workerMemory outlasts the five minutes for which Temporal lists a dead worker's pollers.
	workerMemory = 8 * time.Minute
)

// HeartbeatsRead is the result of listing the workers of a deployment, or those of a set of queues.
type HeartbeatsRead struct {
	// Began is when the list was asked for. It may lack any heartbeat since.
	Began      time.Time
	Heartbeats []temporal.Heartbeat
	Err        error
}

// LiveWorkers returns the workers that were alive at the last read. Only a read
// can show that heartbeats have stopped, so the passing of time alone kills none.
func (s Sample) LiveWorkers() []Worker {
	live := slices.DeleteFunc(slices.Clone(s.Workers), func(w Worker) bool { return !w.alive(s.Seen.Workers.Until) })
	for i, w := range live {
		if w.activityInDoubt() && s.disproves(w) {
			live[i].Activity.Used = 0
		}
	}
	return live
}

// WithHeartbeats takes in a list of workers. A worker that has left the list is
// remembered, because a restart of Temporal empties it while work goes on.
func (s Sample) WithHeartbeats(now time.Time, interval time.Duration, read HeartbeatsRead) Sample {
	unsupported := errors.Is(read.Err, temporal.ErrUnsupported)
	if read.Err != nil && !unsupported {
		s.Seen.Workers = s.Seen.Workers.failed(read.Err)
		return s
	}
	listed := map[string]temporal.Heartbeat{}
	for _, h := range read.Heartbeats {
		if !s.IsVersion() || h.BuildID == s.BuildID {
			listed[h.Key] = h
		}
	}
	gap := s.Seen.Workers.gapUntil(now)
	var workers []Worker
	for _, w := range s.Workers {
		h, isListed := listed[w.Key]
		delete(listed, w.Key)
		if w.isExcusedBy(gap, isListed) {
			w.Excused = gap
		}
		if isListed && (!h.SentAt.Equal(w.SentAt) || h.Stopped != w.Stopped) {
			w = s.workerOf(gap, h, &w)
		}
		if isListed || w.alive(now) || now.Sub(w.HeartbeatAt) < workerMemory {
			workers = append(workers, w)
		}
	}
	for _, h := range listed {
		workers = append(workers, s.workerOf(gap, h, nil))
	}
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Compare(a.Key, b.Key) })
	s.Workers, s.Seen.Workers = withoutReportedFor(workers), s.Seen.Workers.extended(read.Began, now.Add(interval+VisibilityLife))
	s.Seen.Workers.Unsupported = unsupported
	s.ActivitySlots = s.activitySlots()
	return s
}

// isExcusedBy reports whether a gap in our reads can explain why the worker has no newer heartbeat.
//
// That holds once for each heartbeat, or a dead worker would be kept for as long as a read
// fails now and then. Only a long outage that has also emptied the list counts a second time.
func (w Worker) isExcusedBy(gap Gap, isListed bool) bool {
	if !w.alive(gap.From) {
		return false
	}
	if w.Excused.To.After(w.HeartbeatAt) {
		return gap.long() && gap.Failed && !isListed
	}
	return gap.long() || gap.Failed
}

// workerOf moves a new heartbeat onto our clock. before is nil for a worker that was not known.
func (s Sample) workerOf(gap Gap, h temporal.Heartbeat, before *Worker) Worker {
	w := Worker{Heartbeat: h, HeartbeatAt: h.SentAt, activityFound: s.RunsActivity(h.Identity)}
	if before != nil {
		w.capacity, w.standstill, w.noActivityAt = before.capacity, before.standstill, before.noActivityAt
	}
	w.capacity.correct(&w.Heartbeat)
	w.standstill.correct(&w.Heartbeat)
	switch {
	case s.Seen.Workers.Began():
		// Whatever the worker's clock says, the heartbeat came in the gap, and at most one period ago.
		w.Arrived, w.HeartbeatAt = gap, later(h.SentAt, later(gap.From, gap.To.Add(-w.period())))
		if w.HeartbeatAt.After(gap.To) {
			w.HeartbeatAt = gap.To
		}
	case h.SentAt.After(s.WatchedSince):
		// Nothing proves that it is newer than our start. A first list can come long after that, so the gap keeps it alive.
		w.HeartbeatAt, w.Excused = s.WatchedSince, gap
	}
	w.UpSince = w.HeartbeatAt.Add(h.StartedAt.Sub(h.SentAt))
	if h.NewTasks > 0 || (before != nil && h.Tasks != before.Tasks) {
		w.LastWorked = w.HeartbeatAt
	} else if before != nil {
		w.LastWorked = before.LastWorked
	}
	return w
}
