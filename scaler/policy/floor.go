package policy

import (
	"slices"
	"time"
)

// queueSettleTime is how long a version's set of queues must stand still to count as complete.
const queueSettleTime = 30 * time.Second

func (e evidence) fixedFloor() need {
	return because(int64(e.settings.Floor), ReasonFloor, "the floor is %d", e.settings.Floor)
}

// targetFloor keeps a rollout's target running. It has no backlog until it is
// promoted, and is not promoted unless it polls.
func (e evidence) targetFloor() need {
	if !e.isTarget() {
		return need{}
	}
	return because(int64(e.settings.MinCount), ReasonRolloutTarget, "the version is a rollout target and is not Current yet")
}

func (e evidence) isTarget() bool {
	v := e.sample.Version
	switch {
	case v.Status == Current || e.settings.RolloutTarget == TargetNever:
		return false
	case v.Status == Ramping || e.settings.RolloutTarget == TargetAlways:
		return true
	case v.Status == NotRegistered:
		return !v.Deleted && e.now.Sub(e.sample.WatchedSince) < e.settings.TargetTimeout
	default:
		return !v.WasCurrent && v.CreatedAt.After(v.CurrentCreatedAt) && e.now.Sub(v.CreatedAt) < e.settings.TargetTimeout
	}
}

// registering keeps a version awake until it has polled all of its queues. Work
// on a queue that it never polled shows in no statistics, and so could not wake it.
func (e evidence) registering() need {
	declared := slices.Concat(e.settings.TaskQueues, e.settings.AwaitTaskQueues)
	if e.sample.Version.Status.GetsTraffic() {
		for _, name := range declared {
			if !slices.ContainsFunc(e.sample.Queues, func(q Queue) bool { return q.Name == name }) {
				return because(1, ReasonRegisteringQueues, "the version has never polled task queue %q", name)
			}
		}
		if len(e.sample.Queues) == 0 {
			return because(1, ReasonRegisteringQueues, "the version has never polled a task queue")
		}
	}
	if len(declared) == 0 && e.podsSeen() > 0 && e.now.Sub(e.sample.QueuesGrewAt) < queueSettleTime {
		return because(1, ReasonRegisteringQueues, "the version has just registered a task queue, and more may follow")
	}
	return need{}
}
