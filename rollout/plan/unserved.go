package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// This file is about work that wakes no pool: that of a version which the rollout does not run, and that on a queue which no pool serves.

// ForeignVersion is a version in the worker deployment that has no build here, as after a cluster was restored from Git.
type ForeignVersion struct {
	ID     string
	Status temporal.Status
	Pinned Reading[int64]
	// Queues are read only if it gets traffic or has pinned workflows.
	Queues []Queue
	// HasWaker means that someone's ScaledObject scales it.
	HasWaker bool
}

// foreign returns the zero value if there is none.
func (s Snapshot) foreign(buildID string) ForeignVersion {
	if i := slices.IndexFunc(s.Foreign, func(v ForeignVersion) bool { return v.ID == buildID }); i >= 0 {
		return s.Foreign[i]
	}
	return ForeignVersion{}
}

// listForeignVersions adds to the status those that get traffic, have work with no workers, or have their workflows moved.
func (p *planner) listForeignVersions() {
	add := func(buildID string, status temporal.Status) {
		v := v1alpha1.VersionStatus{BuildID: buildID, Status: string(status), Message: "Not run by this rollout"}
		if count, err := p.foreign(buildID).Pinned.Get(); err == nil && !p.Routing.Routes(buildID) {
			v.PinnedWorkflows = &count
		}
		if buildID != "" && p.build(buildID) == nil {
			p.plan.Report.Versions = append(p.plan.Report.Versions, v)
		}
	}
	add(p.Routing.Current, temporal.Current)
	add(p.Routing.Ramping, temporal.Ramping)
	move := p.Builds[0].Progress.Manager.Move
	for _, v := range p.Foreign {
		if !p.Routing.Routes(v.ID) && (p.whyForeignWorkCannotRun(v).IsSet() || (move.From == v.ID && !move.Done)) {
			add(v.ID, v.Status)
		}
	}
}

func (p *planner) whyForeignWorkCannotRun(v ForeignVersion) Cause {
	pinned, _ := v.Pinned.Get()
	unpolled := len(v.Queues) > 0 && !slices.ContainsFunc(v.Queues, func(q Queue) bool { return !q.Unpolled })
	// The poller of a worker that has just died still looks live, but a live one would take a workflow task at once.
	stuck := slices.ContainsFunc(v.Queues, func(q Queue) bool {
		return q.BacklogAge >= faultPatience && q.DispatchRate == 0 && (unpolled || q.Type == temporal.Workflow)
	})
	switch {
	case !stuck && (!unpolled || pinned == 0 || v.HasWaker):
		return Cause{}
	case p.Routing.Routes(v.ID):
		return Because(v1alpha1.ReasonNoWorkers, "Version %s gets new workflows, but has no workers, and this rollout does not run it. Promote the target", v.ID)
	}
	return Because(v1alpha1.ReasonNoWorkers, "Version %s has pinned workflows, but no workers, and this rollout does not run it. "+
		"Move them to another build, or apply its template again with that ID in spec.unsafeBuildID", v.ID)
}

// unattended reports whether workflow tasks have waited for some time with nobody to take them.
func (q Queue) unattended(span time.Duration) bool {
	return q.Type == temporal.Workflow && q.Unpolled && q.BacklogAge >= span && q.DispatchRate == 0
}

// serves reports whether a queue's work wakes a pool.
func (b Build) serves(pool Pool, taskQueue string) bool {
	return len(b.Pools) == 1 || pool.lists(temporal.QueueID{Name: taskQueue}.WorkerQueue())
}

func (b Build) hasPoolFor(taskQueue string) bool {
	return slices.ContainsFunc(b.Pools, func(pool Pool) bool { return b.serves(pool, taskQueue) })
}

// queues returns the version's backlogs, as far as the scaler knows them.
func (b Build) queues() []Queue {
	for _, pool := range b.Pools {
		if scale, _ := pool.Scale.Get(); len(scale.Queues) > 0 {
			return scale.Queues
		}
	}
	return nil
}

// maxIgnoredQueues bounds the reads of each pass. A glob can cover a queue for each pod that has ever run.
const maxIgnoredQueues = 20

// DroppedQueue is one that a promotion has left without a version. Progress stores it.
type DroppedQueue struct {
	Name string             `json:"name"`
	Type temporal.QueueType `json:"type"`
}

// IgnoredQueue is a queue that Current may not poll. Its work then shows in no version's backlog.
type IgnoredQueue struct {
	ID temporal.QueueID
	temporal.Queue
	// HasWaker means that someone's ScaledObject wakes unversioned workers for it.
	HasWaker bool
}

// noteDroppedQueues is for a target that is about to become Current.
func (p *planner) noteDroppedQueues(service Service) {
	m := &p.Builds[0].Progress.Manager
	var dropped []DroppedQueue
	for _, q := range slices.Concat(service.CurrentQueues, m.droppedQueues()) {
		if d := DroppedQueue(q); !slices.Contains(service.TargetQueues, q) && !slices.Contains(dropped, d) {
			dropped = append(dropped, d)
		}
	}
	m.Dropped = dropped[:min(len(dropped), maxIgnoredQueues)]
}

func (m Manager) droppedQueues() (ids []temporal.QueueID) {
	for _, d := range m.Dropped {
		ids = append(ids, temporal.QueueID(d))
	}
	return ids
}

// IgnoredQueues returns the queues to read: those that promotions have dropped, and those that the spec ignores by name.
func IgnoredQueues(spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) []temporal.QueueID {
	if snapshot.build(snapshot.Routing.Current) == nil {
		return nil
	}
	ids := snapshot.Builds[0].Progress.Manager.droppedQueues()
	for _, name := range spec.IgnoredTaskQueues {
		for _, id := range []temporal.QueueID{{Name: name, Type: temporal.Workflow}, {Name: name, Type: temporal.Activity}} {
			if !strings.ContainsAny(name, "*?") && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids[:min(len(ids), 2*maxIgnoredQueues)]
}

func (p *planner) whyQueueIsUnserved(b *Build) Cause {
	for _, q := range b.queues() {
		if q.BacklogAge >= faultPatience && q.DispatchRate == 0 && !b.hasPoolFor(q.Name) {
			return Because(v1alpha1.ReasonTaskQueueUnserved, "Tasks wait on task queue %q, which no pool lists, so they wake no pod. "+
				"Wake the build, and add the queue to a pool's taskQueues for the next", q.Name)
		}
	}
	for _, q := range p.Ignored {
		if b.ID != p.Routing.Current || q.Owner != "" || q.HasWaker || p.unversionedPollers(q.Queue) > 0 || q.Sum.Waiting() <= p.waitingForBuilds(q.ID) {
			continue
		}
		if p.lasted(p.now.Add(-q.Sum.BacklogAge), faultPatience) {
			return Because(v1alpha1.ReasonTaskQueueUnserved, "Tasks wait on task queue %q, which this build does not poll, nor any unversioned worker. "+
				"Deploy a build that polls it and take it out of spec.ignoredTaskQueues, or end the work that uses it", q.ID.Name)
		}
	}
	return Cause{}
}

func (p *planner) unversionedPollers(q temporal.Queue) (n int) {
	for _, poller := range q.Pollers {
		if poller.BuildID == "" && p.now.Sub(poller.LastAccess) < temporal.LivePollerAge {
			n++
		}
	}
	return n
}

// waitingForBuilds counts the tasks on a queue that belong to workflows which are pinned to our builds.
func (p *planner) waitingForBuilds(id temporal.QueueID) (tasks int64) {
	for _, b := range p.Builds {
		for _, q := range b.queues() {
			if q.QueueID == id {
				tasks += q.Waiting()
			}
		}
	}
	return tasks
}
