package policy

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// queueSettleTime is how long a version's set of queues must stand still to count as complete.
const queueSettleTime = 30 * time.Second

func (in inputs) fixedFloor() need {
	return because(int64(in.settings.Floor), ReasonFloor, "the floor is %d", in.settings.Floor)
}

// targetFloor keeps a rollout's target running. It has no backlog until it is
// promoted, and is not promoted unless it polls.
func (in inputs) targetFloor() need {
	if !in.isTarget() {
		return need{}
	}
	if in.settings.RolloutTarget == TargetAuto && in.sample.Version.WasCurrentUnsupported {
		return because(int64(in.settings.MinCount), ReasonRolloutTarget,
			"the version is taken for a rollout target, as this Temporal server cannot tell whether it was Current before")
	}
	return because(int64(in.settings.MinCount), ReasonRolloutTarget, "the version is a rollout target and is not Current yet")
}

func (in inputs) isTarget() bool {
	v := in.sample.Version
	switch {
	case v.Status == temporal.Current || v.Status == temporal.Unversioned || in.settings.RolloutTarget == TargetNever:
		return false
	case v.Status == temporal.Ramping || in.settings.RolloutTarget == TargetAlways:
		return true
	case v.Status == temporal.NotRegistered:
		return !v.Deleted && in.now.Sub(in.sample.WatchedSince) < in.settings.TargetTimeout
	default:
		return !v.WasCurrent && v.CreatedAt.After(v.CurrentCreatedAt) && in.now.Sub(v.CreatedAt) < in.settings.TargetTimeout
	}
}

// registering keeps a version awake until it has polled all of its queues. Work
// on a queue that it never polled shows in no statistics, and so could not wake it.
func (in inputs) registering() need {
	declared := slices.Concat(in.settings.TaskQueues, in.settings.AwaitTaskQueues)
	if in.sample.Version.Status.GetsTraffic() {
		for _, name := range declared {
			if !slices.ContainsFunc(in.sample.Queues, func(q evidence.Queue) bool { return q.Name == name }) {
				return because(1, ReasonRegisteringQueues, "the version has never polled task queue %q", name)
			}
		}
		if len(in.sample.Queues) == 0 {
			return because(1, ReasonRegisteringQueues, "the version has never polled a task queue")
		}
	}
	if len(declared) == 0 && in.podsSeen() > 0 && in.now.Sub(in.sample.QueuesGrewAt) < queueSettleTime {
		return because(1, ReasonRegisteringQueues, "the version has just registered a task queue, and more may follow")
	}
	return need{}
}
