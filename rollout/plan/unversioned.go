package plan

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Wakers are what the triggers of other people's ScaledObjects wake workers for. Temporal
// forgets a worker that sleeps, so only these show that there is one.
type Wakers []temporal.Subject

// WakeVersion reports whether any scales a version.
func (w Wakers) WakeVersion(deploymentName, buildID string) bool {
	return slices.ContainsFunc(w, func(s temporal.Subject) bool { return s.IsVersion() && s.Includes(deploymentName, buildID) })
}

// WakeUnversioned reports whether any wakes unversioned workers for a queue.
func (w Wakers) WakeUnversioned(taskQueue string) bool {
	return slices.ContainsFunc(w, func(s temporal.Subject) bool { return !s.IsVersion() && slices.Contains(s.TaskQueues, taskQueue) })
}

// hasUnversioned reports whether unversioned workers, awake or asleep, are known to serve a queue.
func (s Service) hasUnversioned(now time.Time, q temporal.QueueID) bool {
	name := q.WorkerQueue()
	return slices.Contains(s.ServedBefore, name) || s.Wakers.WakeUnversioned(name) || slices.ContainsFunc(s.Pollers, func(poller Poller) bool {
		return poller.Queue == q && poller.BuildID == "" && now.Sub(poller.LastAccess) < temporal.LivePollerAge
	})
}

// servedUnversioned reports whether they serve all of the target's queues.
func (s Service) servedUnversioned(now time.Time) bool {
	return len(s.TargetQueues) > 0 && !slices.ContainsFunc(s.TargetQueues, func(q temporal.QueueID) bool { return !s.hasUnversioned(now, q) })
}

// NeedsWayBack returns the build for which a pass should read WayBack, or "".
func NeedsWayBack(snapshot Snapshot) string {
	if r, _ := snapshot.request(v1alpha1.ControlRollback); r.Value == v1alpha1.Unversioned {
		return snapshot.Routing.Current
	}
	return ""
}

// whyNotUnversioned refuses a rollback that would leave all work without a worker.
// A queue that only the builds poll is no reason to stay with a bad one.
func (p *planner) whyNotUnversioned() (refusal string) {
	if p.Routing.Current == "" {
		return ""
	}
	service, err := p.WayBack.Get()
	switch {
	case err != nil:
		return "unversioned workers cannot be looked for: " + err.Error()
	case !slices.ContainsFunc(service.TargetQueues, func(q temporal.QueueID) bool { return service.hasUnversioned(p.now, q) }):
		return "no unversioned worker polls the task queues of build " + p.Routing.Current +
			", and no ScaledObject in this namespace wakes one. Start such workers, or apply an earlier template"
	}
	return ""
}
