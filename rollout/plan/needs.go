package plan

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Needs lists the costly reads about the target that a pass should add to its snapshot.
type Needs struct {
	// PodsOf is the target, or the build that it watches, or empty.
	PodsOf  string
	Service bool
	// Unversioned asks for the Service's signs of unversioned workers that sleep.
	Unversioned bool
	// StrangersOn asks for Strangers, among the pollers of these queues and the deployment's heartbeats.
	Strangers   bool
	StrangersOn []temporal.QueueID
	// Comparison asks for Health, unless it is nil.
	Comparison *Comparison
	// ChecksOf is the build to run the user's checks for, or empty.
	ChecksOf string
}

// TargetNeeds says what to read about the target. Ask again after reading the pods.
func TargetNeeds(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) Needs {
	p := newPlanner(now, spec, snapshot)
	t, needs := p.target(), Needs{}
	if t == nil || p.Unread.IsSet() || t.Damage.IsSet() {
		return needs
	}
	if a := t.Progress.Attempt; !a.UnderWay() {
		if needs.Comparison = p.watchComparison(a.Watch); needs.Comparison != nil {
			needs.PodsOf = a.Watch.BuildID
		}
		if p.mayJudge(a.Watch) {
			needs.ChecksOf = a.Watch.BuildID
		}
		return needs
	}
	_, podsPending := p.awaitPods(t, nil)
	ramps := t.ID == p.Routing.Ramping
	needs.PodsOf, needs.Service = t.ID, (!podsPending || ramps) && t.Version.Status != temporal.NotRegistered
	if needs.Strangers = t.Version.Status == temporal.NotRegistered && p.pollersAreLate(t); needs.Strangers {
		needs.StrangersOn = p.likelyQueues(t)
	}
	needs.Unversioned = p.Routing.Current == "" && !ramps && spec.Rollout.FollowsSteps()
	if ramps && !spec.Rollout.Analysis.Disabled {
		needs.Comparison, needs.ChecksOf = p.rampComparison(), t.ID
	}
	return needs
}

// likelyQueues returns a few queues that the target's workers would poll under any name.
func (p *planner) likelyQueues(t *Build) (ids []temporal.QueueID) {
	for _, pool := range t.Pools {
		for _, name := range pool.TaskQueues {
			ids = append(ids, temporal.QueueID{Name: name, Type: temporal.Workflow}, temporal.QueueID{Name: name, Type: temporal.Activity})
		}
	}
	if current := p.build(p.Routing.Current); current != nil && len(ids) == 0 {
		for _, q := range current.queues() {
			ids = append(ids, q.QueueID)
		}
	}
	return ids[:min(len(ids), 4)]
}

// InAHurry says ahead of the plan what its Hurry will be.
func InAHurry(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) bool {
	return newPlanner(now, spec, snapshot).hurry()
}

// hurry reports whether the target's next move waits for nothing but our passes.
func (p *planner) hurry() bool {
	t := p.target()
	if t == nil {
		return false
	}
	a := t.Progress.Attempt
	hasWorkers := t.HasObjects && !t.Chosen
	awaitsPerson := a.Paused || (p.spec.Rollout.Strategy == v1alpha1.Manual && !a.Approved && hasWorkers)
	return t.ID == p.Routing.Ramping || (a.UnderWay() && !awaitsPerson) || (a.Undo && t.ID == p.Routing.Current) ||
		a.Watch.exists() || p.returning().exists()
}

// NeedsVersion returns the builds whose OwnVersion the pass should read.
func NeedsVersion(snapshot Snapshot) []string {
	var ids []string
	for _, b := range snapshot.Builds {
		if snapshot.doubtsSummary(b) {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

// doubtsSummary knows that after a crash of Temporal a summary can stay short of Drained for good.
// To ask each version in each pass would take the whole budget, so only one that seems drained is asked.
func (s Snapshot) doubtsSummary(b Build) bool {
	status := b.Version.Status
	if s.Routing.Routes(b.ID) || (status != temporal.Draining && !status.GetsTraffic()) {
		return false
	}
	return !b.Progress.DrainedAt.IsZero() || slices.ContainsFunc(b.Pools, func(pool Pool) bool {
		scale, _ := pool.Scale.Get()
		return scale.Drained
	})
}

// NeedsPinned returns the old builds that workflows may keep. Temporal has found that a drained one has none, unless an override wakes it.
func NeedsPinned(snapshot Snapshot) []string {
	var ids []string
	for _, b := range snapshot.Builds {
		counted, _ := b.Pinned.Get()
		if b.Progress.Served && !snapshot.Routing.Routes(b.ID) && (b.Version.Status == temporal.Draining || b.hasPods() || counted > 0) {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

// NeedsWork returns the builds whose Work the pass should read.
func NeedsWork(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) []string {
	p := newPlanner(now, spec, snapshot)
	if p.Unread.IsSet() || p.departs() {
		return nil
	}
	var ids []string
	for i := range p.Builds {
		b := &p.Builds[i]
		if p.Deletion != "" || (!p.Obstacle.IsSet() && !b.Damage.IsSet() && p.due(b, &v1alpha1.VersionStatus{}) && !b.hasPods()) {
			ids = append(ids, b.ID)
		}
	}
	return ids
}
