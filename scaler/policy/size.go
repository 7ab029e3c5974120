package policy

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// waiting returns the selected backlog.
func (in inputs) waiting() (tasks int64) {
	for _, q := range in.queues {
		tasks += q.Waiting()
	}
	return tasks
}

// tasksPerPod is TargetQueueSize. Left at its default, it is no less than a pod can take at once.
// A set of queues keeps the default of KEDA's own scaler, as its workers may be of several Deployments.
func (in inputs) tasksPerPod() int64 {
	if in.settings.IsSet(QueueSize) || !in.sample.IsVersion() {
		return in.settings.TargetQueueSize
	}
	return max(in.settings.TargetQueueSize, in.sample.ActivitySlots)
}

// backlog gives each pod its share of the waiting tasks: 72 tasks at 5 a pod need 15 pods.
func (in inputs) backlog() need {
	var tasks int64
	for _, q := range in.queues {
		tasks += in.startable(q)
	}
	return because(ceilDiv(tasks, in.tasksPerPod()), ReasonBacklog,
		"waiting tasks: %d, at %d a pod", tasks, in.tasksPerPod())
}

// backlogAge adds pods for work that has waited too long for the pods there are:
// with 5 pods, 2 overdue tasks need 5 + 1.
func (in inputs) backlogAge() need {
	if in.settings.TargetBacklogAge == 0 {
		return need{}
	}
	var overdue, stalled int64
	perPod := in.tasksPerPod()
	var oldest time.Duration
	for _, q := range in.queues {
		if q.BacklogAge > in.settings.TargetBacklogAge && !in.clearingInTime(q) && !in.hasIdleWorker(q) {
			overdue += in.startable(q)
			oldest = max(oldest, q.BacklogAge)
			if in.waitsBesideFreeSlots(q) {
				perPod = in.settings.TargetQueueSize
			}
			stalled = max(stalled, in.countPods(func(p pod) bool { return in.stalled(p, q) }))
		}
	}
	if overdue == 0 {
		return need{}
	}
	// A pod that is newer than the statistics has had no chance to change them.
	seenBy := in.sample.Seen.Backlogs.Until.Add(-temporal.StatsCacheLife)
	pods := in.pollerOnlyPods + in.countPods(func(p pod) bool { return p[0].UpSince.Before(seenBy) })
	n := because(pods+ceilDiv(overdue, perPod), ReasonBacklogAge,
		"tasks have waited %s, past the target of %s", oldest.Round(time.Second), in.settings.TargetBacklogAge)
	if stalled > 0 {
		n.format, n.args = n.format+"; pods that run no task and yet do not poll: %d", append(n.args, stalled)
	}
	return n
}

// waitsBesideFreeSlots reports whether something else than the slots for activities limits a pod, such as its processor.
func (in inputs) waitsBesideFreeSlots(q evidence.Queue) bool {
	return in.anyWorker(func(w evidence.Worker) bool {
		return w.TaskQueue == q.Name && (q.Type != temporal.Activity || (in.heardWhileWaiting(w, q) && w.Activity.Used < w.Activity.Total))
	})
}

// clearingInTime reports whether the backlog shrinks fast enough to be gone within the age target.
func (in inputs) clearingInTime(q evidence.Queue) bool {
	return (q.DispatchRate-q.AddRate)*in.settings.TargetBacklogAge.Seconds() >= float64(q.Waiting())
}

// hasIdleWorker reports whether a worker polled in vain while the oldest task waited.
// More pods would not help then: the tasks belong to the other side of a ramp, or a limit holds them.
func (in inputs) hasIdleWorker(q evidence.Queue) bool {
	return in.anyWorker(func(w evidence.Worker) bool { return in.satIdle(w, q) && in.polls(w, q) })
}

// stalled reports whether a pod has stopped polling a queue with no task in hand, as under a tuner that grants no slot.
func (in inputs) stalled(p pod, q evidence.Queue) bool {
	return slices.ContainsFunc(p, func(w evidence.Worker) bool { return in.satIdle(w, q) && !in.polls(w, q) })
}

func (in inputs) satIdle(w evidence.Worker, q evidence.Queue) bool {
	return w.TaskQueue == q.Name && w.SlotsFor(q.Type).Used == 0 && in.heardWhileWaiting(w, q)
}

func (in inputs) heardWhileWaiting(w evidence.Worker, q evidence.Queue) bool {
	return w.Interval > 0 && w.HeardAfter(in.sample.Seen.Backlogs.Until.Add(-q.BacklogAge))
}

func (in inputs) polls(w evidence.Worker, q evidence.Queue) bool {
	return !w.SlotsFor(q.Type).NotPolling && slices.ContainsFunc(q.Pollers, func(p evidence.Poller) bool {
		return p.Identity == w.Identity && in.now.Sub(p.LastAccess) < temporal.LivePollerAge
	})
}

// busyPods keeps every pod that runs a task. Slots alone would pack five long
// activities into one pod of 1,000 slots, by killing four of them.
func (in inputs) busyPods() need {
	busy := in.countPods(pod.busy)
	if in.packs {
		return because(min(busy, 1), ReasonBusyPods, "tasks are running")
	}
	return because(busy, ReasonBusyPods, "pods that are running tasks: %d", busy)
}
