package policy

import (
	"slices"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

const searchUnderWay = "the search of all open workflows for an activity here has yet to end"

// silentWorkers keeps pods that poll but send no heartbeats, for as long as they may have work.
// That includes those that have stopped polling, as a pod with no free slot does.
func (in inputs) silentWorkers(history History) need {
	n := in.silentWork()
	if n.pods = min(n.pods, max(history.atMost(in, n.pods), 1)); in.packs {
		n.pods = min(n.pods, 1)
	}
	return n
}

func (in inputs) silentWork() need {
	switch {
	case in.pollerPods == 0:
		return need{}
	case in.sample.OpenWorkflows > 0:
		return because(in.pollerPods, ReasonNoHeartbeats,
			"workers send no heartbeats, so they are kept while they have open workflows (%d)", in.sample.OpenWorkflows)
	case slices.ContainsFunc(in.silent, func(p evidence.Poller) bool { return in.sample.RunsActivity(p.Identity) }):
		return because(in.pollerPods, ReasonNoHeartbeats, "workers send no heartbeats, so they are kept while one of them runs an activity")
	case in.activitiesUncounted():
		return because(in.pollerPods, ReasonNoHeartbeats, "workers send no heartbeats, and "+searchUnderWay)
	case in.silentPods > 0 && in.now.Sub(in.lastDispatch) < evidence.HeartbeatWait:
		// A restart of Temporal empties its list of heartbeats.
		return because(in.pollerPods, ReasonAwaitingHeartbeat, "workers are polling, and no heartbeat of theirs has arrived yet")
	}
	return need{}
}

// unlistedPods keeps all pods while some that Temporal's lists lack may have work.
func (in inputs) unlistedPods(history History) need {
	if len(in.unlisted) == 0 {
		return need{}
	}
	pods := history.atMost(in, in.podsPresent())
	if in.packs {
		pods = min(pods, 1)
	}
	const lacks = "Temporal's lists lack ready pods (%d), and "
	switch {
	case in.sample.Seen.Workers.Until.Before(in.sample.WorkersCompleteAt()), in.now.Sub(in.lastDispatch) < evidence.HeartbeatWait:
		return because(pods, ReasonUnlistedPods, lacks+"their workers may have yet to report", len(in.unlisted))
	case len(in.sample.Workers) > 0:
		return need{} // These workers send heartbeats, so a pod without any has no worker.
	case slices.ContainsFunc(in.sample.Activities, in.mayRunUnlisted):
		return because(pods, ReasonUnlistedPods, lacks+"one of them runs an activity", len(in.unlisted))
	case in.activitiesUncounted():
		return because(pods, ReasonUnlistedPods, lacks+searchUnderWay, len(in.unlisted))
	}
	return need{}
}

func (in inputs) mayRunUnlisted(worker temporal.Origin) bool {
	return worker.Pod() == "" || slices.ContainsFunc(in.unlisted, func(p evidence.Pod) bool { return worker.RunsIn(p.Name) })
}

// sessions keeps the pods of Go workers with sessions whose work their heartbeats may hide.
func (in inputs) sessions(history History) need {
	if !in.sessionsHideWork {
		return need{}
	}
	pods := in.countPods(in.busy)
	if in.packs {
		pods = min(pods, 1)
	}
	switch {
	case in.activitiesUncounted():
		return because(history.atMost(in, pods), ReasonSessions, "workers with sessions do not report their activities, and "+searchUnderWay)
	case in.anyWorker(func(w evidence.Worker) bool { return in.sample.RunsActivity(w.Identity) }):
		return because(pods, ReasonSessions, "pods that have an open session or run a task: %d", in.countPods(in.busy))
	}
	return need{}
}

// busy reports whether a pod is known to run a task, or has sessions that could hide one.
func (in inputs) busy(p pod) bool {
	return slices.ContainsFunc(p, func(w evidence.Worker) bool {
		return w.Busy() || (in.sessionsHideWork && (in.sample.RunsActivity(w.Identity) || in.activitiesUncounted()))
	})
}

func (in inputs) activitiesUncounted() bool {
	return in.needsActivities && in.sample.Seen.Activities.Unsupported
}
