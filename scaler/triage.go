package scaler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

const (
	// slowSweep is how often a sleeping version is read although no sum points to it.
	slowSweep = time.Minute
	// queuelessSweep is how often a version without queues is read although no budget is spare.
	queuelessSweep = 15 * time.Second
	// ageJitter is how far the ages in two reads of one sweep may differ.
	ageJitter = 2 * time.Second
)

// view is what a sweep knew about a version when it began. It needs no lock.
type view struct {
	version       *version
	buildID       string
	status        policy.Status
	queues        []policy.Queue
	describedAt   time.Time
	readDue       bool
	awake         bool
	wasCurrent    bool
	guessesTarget bool
	// unread means that no read of the version has been made, not even one that failed.
	unread bool
	// retired means that its triggers rule it out as a target.
	retired bool
}

func (v view) awaitsBulkRead() bool { return v.unread && v.retired }

// views returns the matching versions, those read longest ago first.
func (d *deployment) views(match func(view) bool) []view {
	d.mu.Lock()
	defer d.mu.Unlock()
	var views []view
	for _, v := range d.versions {
		view := view{
			version: v, buildID: v.buildID, status: v.sample.Version.Status, queues: v.sample.Queues,
			describedAt: v.describedAt, readDue: v.readDue, awake: v.awake(), wasCurrent: v.sample.Version.WasCurrent,
			unread: v.describedAt.IsZero() && v.sample.VersionRead.Err == nil, retired: true,
		}
		for _, w := range v.watches {
			view.guessesTarget = view.guessesTarget || w.request.Trigger.RolloutTarget == policy.TargetAuto
			view.retired = view.retired && w.request.Trigger.RolloutTarget == policy.TargetNever
		}
		if match(view) {
			views = append(views, view)
		}
	}
	slices.SortFunc(views, func(a, b view) int {
		return cmp.Or(a.describedAt.Compare(b.describedAt), cmp.Compare(a.buildID, b.buildID))
	})
	return views
}

func (s *sweep) firstPriority(v view) (budget.Priority, bool) {
	if !v.awake && (s.showsWork(v) || v.awaitsBulkRead()) {
		return budget.Urgent, true
	}
	return budget.Routine, true
}

// sleeperPriority says whether, and how urgently, to read a version that was asleep.
func (s *sweep) sleeperPriority(v view) (budget.Priority, bool) {
	age := time.Since(v.describedAt)
	switch {
	case s.unclaimedWork(v):
		return budget.Urgent, true
	case len(v.queues) == 0 && age >= queuelessSweep:
		return budget.Routine, true
	case len(v.queues) == 0:
		// No sum vouches for it, and it may still have pods.
		return budget.Spare, true
	case !s.showsWork(v):
		return budget.Spare, age >= slowSweep
	case age >= slowSweep:
		return budget.Routine, true
	default:
		// A busy sibling hides a query in the sum's add rate.
		return budget.Spare, true
	}
}

func (s *sweep) unreadable(v view) bool {
	return slices.ContainsFunc(v.queues, func(q policy.Queue) bool { return s.queues[q.QueueID].err != nil })
}

func (s *sweep) anyWork() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.queues)), func(read queueRead) bool { return !read.Sum.Quiet() })
}

func (s *sweep) showsWork(v view) bool {
	return slices.ContainsFunc(v.queues, func(q policy.Queue) bool { return !s.queues[q.QueueID].Sum.Quiet() })
}

// unclaimedWork reports whether one of v's queues holds more than the versions read so far account for.
func (s *sweep) unclaimedWork(v view) bool {
	return slices.ContainsFunc(v.queues, func(q policy.Queue) bool {
		sum, claimed := s.queues[q.QueueID].Sum, s.claimed[q.QueueID]
		return sum.Waiting() > claimed.Waiting() || sum.BacklogAge > claimed.BacklogAge+ageJitter ||
			(!sum.Quiet() && claimed.Quiet())
	})
}

func versionsOf(views []view) []*version {
	versions := make([]*version, len(views))
	for i, v := range views {
		versions[i] = v.version
	}
	return versions
}

func queuesOf(views []view) []policy.QueueID {
	var ids []policy.QueueID
	for _, v := range views {
		for _, q := range v.queues {
			if !slices.Contains(ids, q.QueueID) {
				ids = append(ids, q.QueueID)
			}
		}
	}
	return ids
}
