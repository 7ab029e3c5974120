package policy

import (
	"fmt"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// explainZero says why nothing needs a pod. Tasks may wait all the same.
func (in inputs) explainZero() (Reason, string) {
	switch unseen := in.unseenBacklog(); {
	case unseen != "":
		return ReasonNotRegistered, unseen
	case in.waiting() > 0:
		return ReasonBelowActivation, fmt.Sprintf("waiting tasks: %d, but only more than the activationTargetQueueSize of %d wake a pod",
			in.waiting(), in.settings.ActivationTargetQueueSize)
	case in.sample.Version.Status == temporal.NotRegistered:
		return ReasonIdle, "Temporal has no record of the version, and so sends it no task"
	}
	return ReasonIdle, "no task is waiting or running"
}

// unseenBacklog describes tasks on the trigger's queues that cannot reach its version, or is "".
func (in inputs) unseenBacklog() string {
	for _, q := range in.sample.Declared {
		if in.settings.selects(q.QueueID) {
			return fmt.Sprintf("%q has waiting tasks (%d), but the version was never registered, or has been deleted, so none goes to it: "+
				"check that the workers use this deployment name and build ID, or remove both keys if they are unversioned", q.Name, q.Waiting())
		}
	}
	return ""
}

// caveats returns what else the reader of any decision should know.
func (in inputs) caveats(d Decision) (text string) {
	if unseen := in.unseenBacklog(); unseen != "" && d.Reason != ReasonNotRegistered {
		text += "; " + unseen
	}
	if in.sample.Seen.Workers.Unsupported {
		text += "; this Temporal server cannot tell which workers are busy, as it keeps no heartbeats"
	}
	if in.sample.MayHaveLostItsVersion() && !in.settings.SelectAllActive {
		text += "; the trigger names no version, so it counts the work of all versions on the queue: " +
			"if it has FromEnv keys for one, their variables are empty, and otherwise selectAllActive says that this is meant"
	}
	return text
}
