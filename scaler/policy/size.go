package policy

import "time"

// statsLag is how long Temporal caches statistics.
const statsLag = 5 * time.Second

// waiting returns the selected backlog, or 0 if it is too small to count.
func (e evidence) waiting() int64 {
	var tasks int64
	for _, q := range e.queues {
		tasks += q.Waiting()
	}
	if tasks <= e.settings.ActivationTargetQueueSize {
		return 0
	}
	return tasks
}

// backlog gives each pod TargetQueueSize waiting tasks: 72 tasks at 5 a pod need 15 pods.
func (e evidence) backlog() need {
	tasks := e.waiting()
	return because(ceilDiv(tasks, e.settings.TargetQueueSize), ReasonBacklog,
		"waiting tasks: %d, at %d a pod", tasks, e.settings.TargetQueueSize)
}

// backlogAge adds pods for work that has waited too long for the pods there are:
// with 5 pods, 2 overdue tasks need 5 + 1.
func (e evidence) backlogAge() need {
	if e.settings.TargetBacklogAge == 0 || e.waiting() == 0 {
		return need{}
	}
	var overdue int64
	var oldest time.Duration
	for _, q := range e.queues {
		if q.BacklogAge > e.settings.TargetBacklogAge && !e.clearingInTime(q) && !e.hasIdleWorker(q) {
			overdue += q.Waiting()
			oldest = max(oldest, q.BacklogAge)
		}
	}
	if overdue == 0 {
		return need{}
	}
	// A pod that is newer than the statistics has had no chance to change them.
	seenBy := e.sample.VersionRead.At.Add(-statsLag)
	pods := e.unlistedPods + e.countPods(func(p pod) bool { return p[0].StartedAt.Before(seenBy) })
	return because(pods+ceilDiv(overdue, e.settings.TargetQueueSize), ReasonBacklogAge,
		"tasks have waited %s, past the target of %s", oldest.Round(time.Second), e.settings.TargetBacklogAge)
}

// clearingInTime reports whether the backlog shrinks fast enough to be gone within the age target.
func (e evidence) clearingInTime(q Queue) bool {
	return (q.DispatchRate-q.AddRate)*e.settings.TargetBacklogAge.Seconds() >= float64(q.Waiting())
}

// hasIdleWorker reports whether a worker sat idle while the oldest task waited.
// More pods would not help then: the queue has a rate limit, or the tasks belong
// to the other side of a ramp.
func (e evidence) hasIdleWorker(q Queue) bool {
	queuedAt := e.sample.VersionRead.At.Add(-q.BacklogAge)
	return e.anyWorker(func(w Worker) bool {
		return w.TaskQueue == q.Name && w.Interval > 0 && w.slots(q.Type).Used == 0 && w.heardAfter(queuedAt)
	})
}

// slots sizes for the fullest kind of slot: 25 in use, at 10 a pod and a target of 80%, need 4 pods.
func (e evidence) slots() need {
	var fullest need
	for _, q := range e.queues {
		var used, total, pods int64
		for _, p := range e.pods {
			before := total
			for _, w := range p {
				if s := w.slots(q.Type); w.TaskQueue == q.Name && s.Total > 0 {
					used, total = used+s.Used, total+s.Total
				}
			}
			if total > before {
				pods++
			}
		}
		if used > 0 {
			fullest = largest(fullest, because(ceilDiv(100*used*pods, total*e.settings.TargetSlotUtilization), ReasonSlots,
				"%d of %d %s slots on %q are in use, with a target of %d%%",
				used, total, q.Type, q.Name, e.settings.TargetSlotUtilization))
		}
	}
	return fullest
}

// busyPods keeps every pod that runs a task. Slots alone would pack five long
// activities into one pod of 1,000 slots, by killing four of them.
func (e evidence) busyPods() need {
	busy := e.countPods(pod.busy)
	if e.settings.AllowPacking {
		return because(min(busy, 1), ReasonBusyPods, "tasks are running")
	}
	return because(busy, ReasonBusyPods, "pods that are running tasks: %d", busy)
}
