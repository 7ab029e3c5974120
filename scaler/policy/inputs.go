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

// poolPatience is how long a first answer waits for the cluster. After a start, thousands of pools are read in turn.
const poolPatience = 3 * time.Second

var (
	errAwaitsWorkers = errors.New("workers have yet to report after an outage of Temporal")
	errAwaitsPool    = errors.New("the pods have yet to be read")
	errAwaitsSearch  = errors.New("workers may have yet to report, and " + searchUnderWay)
)

// IsWait tells an error of Decide that ends by itself from a read that has failed.
func IsWait(err error) bool {
	return errors.Is(err, evidence.ErrPending) || errors.Is(err, errAwaitsWorkers) || errors.Is(err, errAwaitsPool) || errors.Is(err, errAwaitsSearch)
}

// inputs are a Sample as one trigger sees it at one moment.
type inputs struct {
	now      time.Time
	sample   evidence.Sample
	settings Settings

	queues []evidence.Queue // those that the trigger selects
	pods   []pod
	// unlisted are the ready pods that Temporal's lists lack.
	unlisted []evidence.Pod
	// silent are the pollers that send no heartbeats.
	silent []evidence.Poller
	// silentPods poll but send no heartbeats. pollerPods also counts
	// stale pollers, because a worker with no free slot stops polling.
	silentPods, pollerPods int64
	// pollerOnlyPods are the silent pods, and those too full to poll, that are not among pods for another queue.
	pollerOnlyPods int64
	// These cover every queue that the pods serve, selected or not.
	lastDispatch, lastSurge time.Time

	// packs means that any pod can go, as it finishes its tasks first.
	packs                             bool
	needsActivities, sessionsHideWork bool
}

func weigh(now time.Time, sample evidence.Sample, settings Settings) inputs {
	in := inputs{
		now: now, sample: sample, settings: settings,
		pods:         livePods(sample.LiveWorkers(), settings),
		lastDispatch: sample.WatchedSince, lastSurge: sample.WatchedSince,
		unlisted: sample.UnlistedPods(), needsActivities: sample.NeedsActivities(), sessionsHideWork: sample.UsesSessions(),
	}
	for _, q := range sample.Queues {
		if settings.selects(q.QueueID) {
			in.queues = append(in.queues, q)
		}
		named := settings.selectsName(q.Name) || settings.selectsName(q.WorkerQueue())
		if named {
			in.silent = append(in.silent, sample.SilentPollers(q)...)
		}
		// Another Deployment can serve the types of task that a set of queues leaves out.
		ofOthers := !sample.IsVersion() && !settings.selects(q.QueueID) && len(q.Pollers) == 0
		if ofOthers || (!named && !in.anyWorker(func(w evidence.Worker) bool { return w.TaskQueue == q.Name })) {
			continue
		}
		in.lastDispatch = later(in.lastDispatch, q.LastDispatch)
		in.lastSurge = later(in.lastSurge, q.LastSurge)
	}
	for _, q := range sample.OtherQueues {
		if in.anyWorker(func(w evidence.Worker) bool { return w.TaskQueue == q.Name }) {
			in.lastDispatch = later(in.lastDispatch, q.LastDispatch)
		}
	}
	sidecars := len(in.pods) > 0 && in.countPods(pod.hasSidecar) == int64(len(in.pods)) && len(in.silent) == 0
	in.packs, in.sessionsHideWork = settings.AllowPacking || sidecars, in.sessionsHideWork && !sidecars
	recently := now.Add(-temporal.LivePollerAge)
	in.silentPods, in.pollerPods = pollingPods(recently, in.silent), pollingPods(time.Time{}, in.silent)
	in.pollerOnlyPods = pollingPods(time.Time{}, slices.DeleteFunc(slices.Clone(in.silent), func(p evidence.Poller) bool {
		alive := p.LastAccess.After(recently) || sample.RunsActivity(p.Identity)
		return !alive || in.anyWorker(func(w evidence.Worker) bool { return w.Identity == p.Identity })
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
	if in.sample.Version.Status == temporal.NotRegistered {
		return nil
	}
	if err := in.whyHiddenWorkUnknown(); err != nil || in.sample.Settled() {
		return err
	}
	if err := in.sample.Seen.Pollers.Check(in.now, "pollers"); err != nil {
		return err
	}
	return in.sample.Seen.Workers.Check(in.now, "worker heartbeats")
}

// whyHiddenWorkUnknown is about the pods and activities that Temporal's lists of workers cannot show.
func (in inputs) whyHiddenWorkUnknown() error {
	switch {
	case in.sample.Pool.State == evidence.PoolPending && in.now.Sub(in.sample.WatchedSince) < poolPatience:
		return fmt.Errorf("pods: %w", evidence.ErrPending)
	case in.sample.Pool.State == evidence.PoolPending:
		return errAwaitsPool
	case in.needsActivities && !in.sample.RunsNoActivity():
		return in.sample.Seen.Activities.Check(in.now, "running activities")
	}
	return nil
}

// whyNotKnownIdle says why a version that shows no work is not yet known to be idle, or is nil.
func (in inputs) whyNotKnownIdle() error {
	if in.sample.Version.Status == temporal.NotRegistered || in.pollerPods > 0 {
		if err := in.sample.Seen.OpenWorkflows.Check(in.now, "open workflows"); err != nil {
			return err
		}
	}
	if in.settings.IncludeRunningWorkflowCount {
		if err := in.sample.RunningWorkflows.Seen.Check(in.now, "running workflows"); err != nil {
			return err
		}
	}
	switch {
	case in.needsActivities && !in.sample.Seen.Activities.Until.After(in.lastDispatch):
		return fmt.Errorf("running activities: %w", evidence.ErrPending)
	case in.sample.Version.Status == temporal.NotRegistered:
	case in.sample.Pool.State == evidence.PoolUnreadable && in.sample.ListsMayBeFilling() && in.activitiesUncounted():
		return errAwaitsSearch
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
