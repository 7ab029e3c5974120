package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

var errAwaitsWorkers = errors.New("workers have yet to report after an outage of Temporal")

// inputs are a Sample as one trigger sees it at one moment.
type inputs struct {
	now      time.Time
	sample   evidence.Sample
	settings Settings

	queues []evidence.Queue // those that the trigger selects
	pods   []pod
	// silentPods poll but send no heartbeats. pollerPods also counts
	// stale pollers, because a worker with no free slot stops polling.
	silentPods, pollerPods int64
	// pollerOnlyPods are the silent pods that are not among pods for another queue.
	pollerOnlyPods int64
	// These cover every queue that the pods serve, selected or not.
	lastDispatch, lastSurge time.Time
}

func weigh(now time.Time, sample evidence.Sample, settings Settings) inputs {
	in := inputs{
		now: now, sample: sample, settings: settings,
		pods:         livePods(sample.LiveWorkers(), settings),
		lastDispatch: sample.WatchedSince, lastSurge: sample.WatchedSince,
	}
	var silent []evidence.Poller
	for _, q := range sample.Queues {
		if settings.selects(q.QueueID) {
			in.queues = append(in.queues, q)
		}
		if settings.selectsName(q.Name) {
			silent = append(silent, sample.SilentPollers(q)...)
		} else if !in.anyWorker(func(w evidence.Worker) bool { return w.TaskQueue == q.Name }) {
			continue
		}
		in.lastDispatch = later(in.lastDispatch, q.LastDispatch)
		in.lastSurge = later(in.lastSurge, q.LastSurge)
	}
	recently := now.Add(-temporal.LivePollerAge)
	in.silentPods, in.pollerPods = pollingPods(recently, silent), pollingPods(time.Time{}, silent)
	in.pollerOnlyPods = pollingPods(recently, slices.DeleteFunc(silent, func(p evidence.Poller) bool {
		return in.anyWorker(func(w evidence.Worker) bool { return w.Identity == p.Identity })
	}))
	return in
}

func (in inputs) anyWorker(match func(evidence.Worker) bool) bool {
	return slices.ContainsFunc(in.pods, func(p pod) bool { return slices.ContainsFunc(p, match) })
}

func (in inputs) podsSeen() int64 { return int64(len(in.pods)) + in.pollerOnlyPods }

func (in inputs) countPods(match func(pod) bool) int64 {
	var n int64
	for _, p := range in.pods {
		if match(p) {
			n++
		}
	}
	return n
}

// whyWorkersUnknown says why running work could be missing from the sample, or is nil.
func (in inputs) whyWorkersUnknown() error {
	if in.sample.Version.Status == temporal.NotRegistered || in.sample.Settled() {
		return nil
	}
	if err := in.sample.Seen.Pollers.Check(in.now, "pollers"); err != nil {
		return err
	}
	return in.sample.Seen.Workers.Check(in.now, "worker heartbeats")
}

// whyNotKnownIdle says why a version that shows no work is not yet known to be idle, or is nil.
func (in inputs) whyNotKnownIdle() error {
	if in.sample.Version.Status == temporal.NotRegistered || in.pollerPods > 0 {
		if err := in.sample.Seen.OpenWorkflows.Check(in.now, "open workflows"); err != nil {
			return err
		}
	}
	switch {
	case in.sample.Version.Status == temporal.NotRegistered:
	case in.sample.Seen.Workers.Until.Before(in.lastDispatch):
		return fmt.Errorf("worker heartbeats: %w", evidence.ErrPending)
	case in.sample.AwaitsWorkersAfterOutage():
		// KEDA's cooldown has run on through the outage, so it would take the pods at once.
		return cmp.Or(in.sample.Seen.Workers.Err, errAwaitsWorkers)
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
