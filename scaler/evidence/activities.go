package evidence

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// NeedsActivities reports whether only the pending activities of open workflows, which are costly to read, can show which pods are busy.
func (s Sample) NeedsActivities() bool {
	sessions := s.UsesSessions()
	if slices.ContainsFunc(s.Workers, func(w Worker) bool {
		return w.alive(s.Seen.Workers.Until) && ((sessions && !w.SDK.IsSidecar()) || w.activityInDoubt())
	}) {
		return true
	}
	if s.Version.Status == temporal.NotRegistered || !s.Seen.Workers.Began() {
		return false
	}
	// Without a cluster, nothing else shows a pod that has no free slot and has yet to send a heartbeat.
	if seen := s.Seen.Activities; s.Pool.State == PoolUnreadable && s.ListsMayBeFilling() && (!seen.Began() || seen.Unsupported) {
		return true
	}
	// Open workflows of their own keep pods that poll. Without those, the activity of any other workflow still can.
	pollersInDoubt := s.hasSilentPollers() && s.Seen.OpenWorkflows.Began() && s.OpenWorkflows == 0 &&
		(s.Version.Status != temporal.Inactive || len(s.Activities) > 0)
	return pollersInDoubt || s.hasDroppedPollers() || (len(s.Workers) == 0 && len(s.UnlistedPods()) > 0)
}

// LastTask is the latest time at which a worker may have taken a task.
func (s Sample) LastTask() time.Time {
	last := s.WatchedSince
	for _, q := range slices.Concat(s.Queues, s.OtherQueues) {
		last = later(last, q.LastDispatch)
	}
	for _, w := range s.Workers {
		last = later(last, w.LastWorked)
	}
	return last
}

// RunsNoActivity reports whether a read since the last task found no activity. That holds until the next task.
func (s Sample) RunsNoActivity() bool {
	seen := s.Seen.Activities
	return len(s.Activities) == 0 && !seen.Unsupported && seen.Until.After(s.LastTask())
}

// WithActivities takes in a search for running activities. One that is under way proves nothing yet.
func (s Sample) WithActivities(now time.Time, interval time.Duration, search ActivitySearch, err error) Sample {
	if err != nil {
		s.Seen.Activities = s.Seen.Activities.failed(err)
		return s
	}
	s.Activities, s.SearchedAt = nil, now
	expires := now.Add(interval + VisibilityLife)
	if search.UnderWay() {
		s.Seen.Activities = s.Seen.Activities.extended(now, expires)
		s.Seen.Activities.Unsupported = true
		return s
	}
	s.OwnActivities = nil
	for _, a := range search.Running {
		if worker := (temporal.Origin{Identity: a.Identity}); s.mayBeOurs(a) && !slices.Contains(s.Activities, worker) {
			if s.Activities = append(s.Activities, worker); s.Includes(a.DeploymentName, a.BuildID) {
				s.OwnActivities = append(s.OwnActivities, worker)
			}
		}
	}
	s.Workers = slices.Clone(s.Workers)
	for i, w := range s.Workers {
		if s.Workers[i].noActivityAt = search.Began; s.RunsActivity(w.Identity) {
			s.Workers[i].noActivityAt, s.Workers[i].activityFound = time.Time{}, true
		}
	}
	s.Seen.Activities = s.Seen.Activities.extended(search.Began, expires)
	return s
}

// mayBeOurs reports whether an activity can be from one of the queues, or from another that one of the workers serves.
func (s Sample) mayBeOurs(a temporal.RunningActivity) bool {
	return a.TaskQueue == "" || slices.ContainsFunc(s.Queues, func(q Queue) bool { return q.Name == a.TaskQueue }) ||
		slices.ContainsFunc(s.Workers, func(w Worker) bool { return w.TaskQueue == a.TaskQueue && w.Identity == a.Identity })
}

// RunsActivity reports whether the latest read of activities names the worker of an identity.
func (s Sample) RunsActivity(identity string) bool {
	return slices.Contains(s.Activities, temporal.Origin{Identity: identity})
}
