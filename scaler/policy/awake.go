package policy

import "time"

// rateWindow is how long a task shows in Temporal's rates.
const rateWindow = 30 * time.Second

// recentTasks keeps a version awake while tasks come and go without a backlog.
// Queries and Nexus calls never enter one: the add rate is their only sign.
func (e evidence) recentTasks() need {
	for _, q := range e.queues {
		if q.DispatchRate > 0 || (q.AddRate > 0 && e.settings.ActivationTargetQueueSize == 0) {
			return because(1, ReasonRecentTasks, "%q had %s tasks in the last 30s", q.Name, q.Type)
		}
	}
	if e.anyWorker(func(w Worker) bool {
		return w.LastWorked.Equal(w.HeartbeatAt) || e.now.Sub(w.LastWorked) < rateWindow
	}) {
		return because(1, ReasonRecentTasks, "a worker has just finished tasks")
	}
	return need{}
}

// unheardPods keeps pods whose heartbeats are too old to show that they are idle.
//
// The last pod needs a heartbeat newer than the last dispatch. Under steady load
// no heartbeat ever is, so the others need only one newer than the last surge.
func (e evidence) unheardPods(history History) need {
	if e.countPods(func(p pod) bool { return p.unheardSince(e.lastDispatch) }) == 0 {
		return need{}
	}
	unheard := func(p pod) bool {
		return p.unheardSince(e.lastSurge) || (p.justStarted() && p.unheardSince(e.lastDispatch))
	}
	pods := e.countPods(func(p pod) bool { return unheard(p) || p.busy() })
	if e.settings.AllowPacking {
		pods = min(int64(len(e.pods)), e.countPods(unheard)+e.slots().pods)
	}
	return because(max(history.atMost(pods), 1), ReasonAwaitingHeartbeat,
		"waiting for heartbeats that are newer than the last task")
}

// silentWorkers keeps pods that poll but send no heartbeats, for as long as they may have work.
func (e evidence) silentWorkers(history History) need {
	pods := max(history.atMost(e.silentPods), 1)
	if e.settings.AllowPacking {
		pods = 1
	}
	switch {
	case e.pollerPods > 0 && e.sample.OpenWorkflows > 0:
		return because(pods, ReasonNoHeartbeats,
			"workers send no heartbeats, so they are kept while the version has open workflows (%d)", e.sample.OpenWorkflows)
	case e.silentPods > 0 && e.now.Sub(e.lastDispatch) < maxHeartbeatInterval+heartbeatSlack:
		// A restart of Temporal empties its list of heartbeats.
		return because(pods, ReasonAwaitingHeartbeat, "workers are polling, and no heartbeat of theirs has arrived yet")
	}
	return need{}
}

// lostRecord wakes a version that Temporal deleted under its open workflows.
// They hang, and show in no backlog, until a worker registers the version again.
func (e evidence) lostRecord() need {
	if e.sample.Version.Status != NotRegistered || e.sample.OpenWorkflows == 0 {
		return need{}
	}
	return because(1, ReasonPinnedWorkflows,
		"Temporal has no record of the version, but it has open workflows (%d)", e.sample.OpenWorkflows)
}
