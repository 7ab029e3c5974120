package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

const (
	// minReadyAfterRestart keeps a build in a crash loop from being promoted between two crashes.
	minReadyAfterRestart = 30 * time.Second
	// clockSkew is how far Temporal's clock may be ahead of a node's.
	clockSkew = 10 * time.Second
)

// polls reports whether a pod of the target that is running now serves q.
func (p *planner) polls(t *Build, service Service, q temporal.QueueID) bool {
	if !slices.Contains(service.TargetQueues, q) {
		return false
	}
	live := func(origin temporal.Origin, at time.Time) bool {
		return p.now.Sub(at) < temporal.LivePollerAge && p.fromServingPod(t, q.Name, origin, at)
	}
	return slices.ContainsFunc(service.Pollers, func(poller Poller) bool {
		return poller.Queue == q && poller.BuildID != "" && live(poller.Origin(), poller.LastAccess) && !service.stopped(poller)
	}) || slices.ContainsFunc(service.Heartbeats, func(h temporal.Heartbeat) bool {
		// A worker with no free slot stops polling.
		return h.TaskQueue == q.Name && h.Busy() && !h.Stopped && live(h.Origin, h.SentAt)
	})
}

// fromServingPod reports whether a sign of life can have come from a process that serves now.
// By default a worker's identity names its pod. One that names none may be any pod's.
func (p *planner) fromServingPod(t *Build, taskQueue string, origin temporal.Origin, at time.Time) bool {
	listed := slices.ContainsFunc(t.Pools, func(pool Pool) bool { return pool.lists(taskQueue) })
	namesPod := slices.ContainsFunc(t.Pools, func(pool Pool) bool { return strings.Contains(origin.Pod(), pool.DeploymentName+"-") })
	return slices.ContainsFunc(t.Pools, func(pool Pool) bool {
		return (namesPod || !listed || pool.lists(taskQueue)) && slices.ContainsFunc(p.servingPods(pool), func(pod Pod) bool {
			start := pod.StartedAt
			if pod.Restarts > 0 {
				start = start.Add(p.restartMargin(t))
			}
			return !at.Before(start) && (!namesPod || origin.RunsIn(pod.Name))
		})
	})
}

// restartMargin keeps the last poll of a process that died from counting for its
// successor. That can cost a minute's wait for the next poll, which a ramping
// build would be failed for. So it allows only for pod times being cut to seconds.
func (p *planner) restartMargin(t *Build) time.Duration {
	if t.ID == p.Routing.Ramping {
		return time.Second
	}
	return clockSkew
}

// stopped reports whether the poller's own worker has said that it shut down.
func (s Service) stopped(poller Poller) bool {
	said := func(stopped bool) bool {
		return slices.ContainsFunc(s.Heartbeats, func(h temporal.Heartbeat) bool {
			return h.Identity == poller.Identity && h.TaskQueue == poller.Queue.Name && h.Stopped == stopped
		})
	}
	return said(true) && !said(false)
}
