// Package schedule chooses the scaler's next reads of one worker deployment or set of queues, and their
// priority in the call budget. It is pure: the time and what is known arrive as arguments.
package schedule

import (
	"cmp"
	"slices"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// Subject is a sample when a round begins, and what its triggers ask for.
type Subject struct {
	evidence.Sample
	// ReadDue means that its last read failed, that it has had none, or that a rollout has begun or ended since.
	ReadDue bool
	// WantsPods means that the latest answer to some trigger was above zero.
	WantsPods bool
	// GuessesTarget means that some trigger has rolloutTarget: auto.
	GuessesTarget bool
	// Retired means that all of its triggers rule it out as a target.
	Retired bool
	// DeclaredQueues are the task queues that its triggers name.
	DeclaredQueues []string
}

// Unread reports whether no read of the version has been made, not even one that failed.
func (v Subject) Unread() bool { return !v.Seen.Version.Tried() }

// AwaitsBulkRead reports whether it is an old build whose first read can wait for its turn.
func (v Subject) AwaitsBulkRead() bool { return v.Unread() && v.Retired }

// NeedsDeployment reports whether, given the status just read, only the deployment can say if it is a target.
func (v Subject) NeedsDeployment(status temporal.Status) bool {
	return v.GuessesTarget && !v.Version.WasCurrent && status != temporal.NotRegistered && !status.GetsTraffic()
}

// awake reports whether the version has work or workers, or is meant to have them.
// One that only awaits a list of workers is not: reading all of those in every
// round would make rounds so slow that each called for a new list.
func (v Subject) awake() bool {
	return v.WantsPods || (v.Version.Status != temporal.NotRegistered && v.ShowsLife())
}

// Sort puts the versions that were read longest ago first, so that a short budget reaches each in turn.
func Sort(versions []Subject) {
	slices.SortFunc(versions, func(a, b Subject) int {
		return cmp.Or(a.Seen.Version.Until.Compare(b.Seen.Version.Until), cmp.Compare(a.BuildID, b.BuildID))
	})
}

// QueuesOf returns each queue of the versions once.
func QueuesOf(versions []Subject) []temporal.QueueID {
	var ids []temporal.QueueID
	listed := map[temporal.QueueID]bool{}
	for _, v := range versions {
		for _, q := range v.Queues {
			if !listed[q.QueueID] {
				ids, listed[q.QueueID] = append(ids, q.QueueID), true
			}
		}
	}
	return ids
}
