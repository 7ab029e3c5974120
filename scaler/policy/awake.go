package policy

import (
	"slices"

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
		return in.now.Sub(w.LastWorked) < temporal.RateWindow
	}) {
		return because(1, ReasonRecentTasks, "a worker has just finished tasks")
	}
	return need{}
}

// unheardPods keeps each pod until a heartbeat shows it idle since the last task. Under unbroken load none does.
//
// Where packing is safe that concerns only the last pod, and those that have not been heard since the work began.
func (in inputs) unheardPods(history History) need {
	if in.countPods(in.unheard) == 0 {
		return need{}
	}
	pods := in.countPods(func(p pod) bool { return in.unheard(p) || in.busy(p) })
	if in.packs {
		uncounted := in.countPods(func(p pod) bool { return !p.hasSidecar() && p.unheardSince(in.lastSurge) })
		pods = min(int64(len(in.pods)), uncounted+in.slots(history).pods)
	}
	return because(max(history.atMost(in, pods), 1), ReasonAwaitingHeartbeat,
		"waiting for heartbeats that are newer than the last task")
}

// unheard reports whether a pod may run a task that its heartbeats do not show yet. Tasks from
// its sticky queue and eager activities show in no statistics, but follow on those that it has just finished.
func (in inputs) unheard(p pod) bool {
	return p.unheardSince(in.lastDispatch) || slices.ContainsFunc(p, func(w evidence.Worker) bool { return w.LastWorked.Equal(w.HeartbeatAt) })
}

// runningWorkflows serves includeRunningWorkflowCount.
func (in inputs) runningWorkflows() need {
	open := in.sample.RunningWorkflows.Open
	if !in.settings.IncludeRunningWorkflowCount || open == 0 {
		return need{}
	}
	return because(1, ReasonOpenWorkflows, "includeRunningWorkflowCount keeps a pod while workflows are open (%d)", open)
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
