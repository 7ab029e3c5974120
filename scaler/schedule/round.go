package schedule

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

const (
	// sleeperPeriod is how often a sleeping version is read although no sum points to it.
	sleeperPeriod = time.Minute
	// queuelessPeriod is how often a version without queues is read although no budget is spare.
	queuelessPeriod = 15 * time.Second
	// ageJitter is how far the ages in two reads of one round may differ.
	ageJitter = 2 * time.Second
)

// Round is what one round of backlog reads has learnt so far.
//
// A round reads each queue's sum, which is cheap, and then only the versions that
// could have work, which is not. Those that usually explain the sums go first.
type Round struct {
	Queues map[temporal.QueueID]evidence.QueueRead
	// claimed adds up the statistics of the versions read so far.
	claimed map[temporal.QueueID]temporal.Stats
}

// NewRound returns a round that has read nothing.
func NewRound() Round {
	return Round{Queues: map[temporal.QueueID]evidence.QueueRead{}, claimed: map[temporal.QueueID]temporal.Stats{}}
}

// Missing returns those of the queues that the round has yet to read.
func (r Round) Missing(ids []temporal.QueueID) []temporal.QueueID {
	return slices.DeleteFunc(slices.Clone(ids), func(id temporal.QueueID) bool { _, read := r.Queues[id]; return read })
}

// Claim notes the part of the sums that a version accounts for.
func (r Round) Claim(version temporal.Version) {
	for id, stats := range version.Queues {
		r.claimed[id] = r.claimed[id].Plus(stats)
	}
}

// RoutedAt holds the time of each queue's latest change of routing.
type RoutedAt map[temporal.QueueID]time.Time

// Routing returns the times that the round has read, and whether any differs from before.
// The status of some version has then changed.
func (r Round) Routing(before RoutedAt) (after RoutedAt, changed bool) {
	after = RoutedAt{}
	for id, read := range r.Queues {
		last, known := before[id]
		if after[id] = last; read.Err == nil {
			after[id] = read.RoutedAt
			changed = changed || !known || !last.Equal(read.RoutedAt)
		}
	}
	return after, changed
}

// Split returns the versions to read whatever the others show, and the sleepers, which
// are read after them if at all. An old build that awaits its first read is in neither, unless a sum shows work.
func (r Round) Split(versions []Subject, rerouted bool) (first, sleepers []Subject) {
	anyWork := r.anyWork()
	for _, v := range versions {
		switch {
		case v.AwaitsBulkRead() && !anyWork:
		case v.ReadDue || v.awake() || rerouted || r.failedFor(v) || (v.Version.Status.GetsTraffic() && r.showsWork(v)):
			first = append(first, v)
		default:
			sleepers = append(sleepers, v)
		}
	}
	return first, sleepers
}

// FirstPriority says how urgently to read a version that Split has put first.
func (r Round) FirstPriority(v Subject) budget.Priority {
	if !v.awake() && (r.showsWork(v) || v.AwaitsBulkRead()) {
		return budget.Urgent
	}
	return budget.Routine
}

// SleeperPriority says how urgently to read a sleeper, and whether to read it at all.
func (r Round) SleeperPriority(now time.Time, v Subject) (priority budget.Priority, read bool) {
	age := now.Sub(v.Seen.Version.Until)
	switch {
	case r.unclaimedWork(v):
		return budget.Urgent, true
	case len(v.Queues) == 0 && age >= queuelessPeriod:
		return budget.Routine, true
	case len(v.Queues) == 0:
		// No sum shows its work, and it may still have pods.
		return budget.Spare, true
	case !r.showsWork(v):
		return budget.Spare, age >= sleeperPeriod
	case age >= sleeperPeriod:
		return budget.Routine, true
	default:
		// A busy sibling hides a query in the sum's add rate.
		return budget.Spare, true
	}
}

// SplitUnread returns the unread versions that may get traffic, and the old builds.
//
// After a start all versions are unread, and their reads can take the budget for minutes.
// So the former go first. Their queues' sums then say whether the others can wait.
func SplitUnread(versions []Subject) (first, old []Subject) {
	for _, v := range versions {
		if v.AwaitsBulkRead() {
			old = append(old, v)
		} else if v.Unread() {
			first = append(first, v)
		}
	}
	return first, old
}

// OldBuildPriority says how urgently to read the old builds of SplitUnread.
func (r Round) OldBuildPriority() budget.Priority {
	if r.anyWork() {
		return budget.Urgent
	}
	return budget.Bulk
}

func (r Round) failedFor(v Subject) bool {
	return slices.ContainsFunc(v.Queues, func(q evidence.Queue) bool { return r.Queues[q.QueueID].Err != nil })
}

func (r Round) anyWork() bool {
	for _, read := range r.Queues {
		if !read.Sum.Quiet() {
			return true
		}
	}
	return false
}

func (r Round) showsWork(v Subject) bool {
	return slices.ContainsFunc(v.Queues, func(q evidence.Queue) bool { return !r.Queues[q.QueueID].Sum.Quiet() })
}

// unclaimedWork reports whether one of v's queues holds more than the versions read so far account for.
func (r Round) unclaimedWork(v Subject) bool {
	return slices.ContainsFunc(v.Queues, func(q evidence.Queue) bool {
		sum, claimed := r.Queues[q.QueueID].Sum, r.claimed[q.QueueID]
		return sum.Waiting() > claimed.Waiting() || sum.BacklogAge > claimed.BacklogAge+ageJitter ||
			(!sum.Quiet() && claimed.Quiet())
	})
}
