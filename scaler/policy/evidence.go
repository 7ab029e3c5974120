package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrPending means that a read which the answer depends on has not finished yet.
var ErrPending = errors.New("not read yet")

// check returns nil if the reading can be acted on.
func (r Reading) check(now time.Time, what string) error {
	switch {
	case r.Err != nil:
		return r.Err
	case r.At.IsZero():
		return fmt.Errorf("%s: %w", what, ErrPending)
	case now.After(r.Expires):
		return fmt.Errorf("%s: %w since %s ago", what, ErrPending, now.Sub(r.At).Round(time.Second))
	}
	return nil
}

// evidence is a Sample as one trigger sees it at one moment.
type evidence struct {
	now      time.Time
	sample   Sample
	settings Settings

	queues []Queue // those that the trigger selects
	pods   []pod
	// silentPods poll but send no heartbeats. pollerPods also counts
	// stale pollers, because a worker with no free slot stops polling.
	silentPods, pollerPods int64
	// unlistedPods are the silent pods that are not among pods for another queue.
	unlistedPods int64
	// These cover every queue that the pods serve, selected or not.
	lastDispatch, lastSurge time.Time
}

func weigh(now time.Time, sample Sample, settings Settings) evidence {
	e := evidence{
		now: now, sample: sample, settings: settings,
		pods:         livePods(sample.LiveWorkers(), settings),
		lastDispatch: sample.WatchedSince, lastSurge: sample.WatchedSince,
	}
	var silent []Poller
	for _, q := range sample.Queues {
		if settings.selects(q.QueueID) {
			e.queues = append(e.queues, q)
		}
		if settings.selectsName(q.Name) {
			silent = append(silent, sample.silentPollers(q)...)
		} else if !e.anyWorker(func(w Worker) bool { return w.TaskQueue == q.Name }) {
			continue
		}
		e.lastDispatch = later(e.lastDispatch, q.LastDispatch)
		e.lastSurge = later(e.lastSurge, q.LastSurge)
	}
	recently := now.Add(-livePollerAge)
	e.silentPods, e.pollerPods = pollingPods(recently, silent), pollingPods(time.Time{}, silent)
	e.unlistedPods = pollingPods(recently, slices.DeleteFunc(silent, func(p Poller) bool {
		return e.anyWorker(func(w Worker) bool { return w.Identity == p.Identity })
	}))
	return e
}

func (e evidence) anyWorker(match func(Worker) bool) bool {
	return slices.ContainsFunc(e.pods, func(p pod) bool { return slices.ContainsFunc(p, match) })
}

func (e evidence) podsSeen() int64 { return int64(len(e.pods)) + e.unlistedPods }

func (e evidence) countPods(match func(pod) bool) int64 {
	var n int64
	for _, p := range e.pods {
		if match(p) {
			n++
		}
	}
	return n
}

// workersGap says why running work could be missing from the sample, or is nil.
func (e evidence) workersGap() error {
	if e.sample.Version.Status == NotRegistered || e.sample.Settled() {
		return nil
	}
	if err := e.sample.PollersRead.check(e.now, "pollers"); err != nil {
		return err
	}
	return e.sample.WorkersRead.check(e.now, "worker heartbeats")
}

// idleGap says why a version that shows no work is not yet known to be idle, or is nil.
func (e evidence) idleGap() error {
	if e.sample.Version.Status == NotRegistered || e.pollerPods > 0 {
		if err := e.sample.OpenWorkflowsRead.check(e.now, "open workflows"); err != nil {
			return err
		}
	}
	switch {
	case e.sample.Version.Status == NotRegistered:
	case e.sample.WorkersRead.At.Before(e.lastDispatch):
		return fmt.Errorf("worker heartbeats: %w", ErrPending)
	case e.sample.awaitsRollCall():
		// KEDA's cooldown has run on through the outage, so it would take the pods at once.
		return cmp.Or(e.sample.WorkersRead.Err, errAwaitsRollCall)
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
