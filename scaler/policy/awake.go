package policy

import (
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// recentTasks keeps a version awake while tasks come and go without a backlog.
// Queries and Nexus calls never enter one: the add rate is their only sign.
func (in inputs) recentTasks() need {
	for _, q := range in.queues {
		if q.DispatchRate > 0 || (q.AddRate > 0 && in.settings.ActivationTargetQueueSize == 0) {
			return because(1, ReasonRecentTasks, "%q had %s tasks in the last 30s", q.Name, q.Type)
		}
	}
	if in.anyWorker(func(w evidence.Worker) bool {
		return w.LastWorked.Equal(w.HeartbeatAt) || in.now.Sub(w.LastWorked) < temporal.RateWindow
	}) {
		return because(1, ReasonRecentTasks, "a worker has just finished tasks")
	}
	return need{}
}

// unheardPods keeps pods whose heartbeats are too old to show that they are idle.
//
// The last pod needs a heartbeat newer than the last dispatch. Under steady load
// no heartbeat ever is, so the others need only one newer than the last surge.
func (in inputs) unheardPods(history History) need {
	if in.countPods(func(p pod) bool { return p.unheardSince(in.lastDispatch) }) == 0 {
		return need{}
	}
	unheard := func(p pod) bool {
		return p.unheardSince(in.lastSurge) || (p.justStarted() && p.unheardSince(in.lastDispatch))
	}
	pods := in.countPods(func(p pod) bool { return unheard(p) || p.busy() })
	if in.settings.AllowPacking {
		pods = min(int64(len(in.pods)), in.countPods(unheard)+in.slots().pods)
	}
	return because(max(history.atMost(pods), 1), ReasonAwaitingHeartbeat,
		"waiting for heartbeats that are newer than the last task")
}

// silentWorkers keeps pods that poll but send no heartbeats, for as long as they may have work.
func (in inputs) silentWorkers(history History) need {
	pods := max(history.atMost(in.silentPods), 1)
	if in.settings.AllowPacking {
		pods = 1
	}
	switch {
	case in.pollerPods > 0 && in.sample.OpenWorkflows > 0:
		return because(pods, ReasonNoHeartbeats,
			"workers send no heartbeats, so they are kept while the version has open workflows (%d)", in.sample.OpenWorkflows)
	case in.silentPods > 0 && in.now.Sub(in.lastDispatch) < evidence.HeartbeatWait:
		// A restart of Temporal empties its list of heartbeats.
		return because(pods, ReasonAwaitingHeartbeat, "workers are polling, and no heartbeat of theirs has arrived yet")
	}
	return need{}
}

// lostRecord wakes a version that Temporal deleted under its open workflows.
// They hang, and show in no backlog, until a worker registers the version again.
func (in inputs) lostRecord() need {
	if in.sample.Version.Status != temporal.NotRegistered || in.sample.OpenWorkflows == 0 {
		return need{}
	}
	return because(1, ReasonPinnedWorkflows,
		"Temporal has no record of the version, but it has open workflows (%d)", in.sample.OpenWorkflows)
}
