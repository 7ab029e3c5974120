package plan

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// livePollerAge is the most that a live poller's time lags: one long poll, and slack.
	livePollerAge = 90 * time.Second
	// minReadyAfterRestart keeps a build in a crash loop from being promoted between two crashes.
	minReadyAfterRestart = 30 * time.Second
	// clockSkew is how far Temporal's clock may be ahead of a node's.
	clockSkew = 10 * time.Second
)

// polls reports whether a pod of the target that is running now serves q.
func (p *planner) polls(t *Build, service Service, q Queue) bool {
	if !slices.Contains(service.TargetQueues, q) {
		return false
	}
	live := func(identity string, at time.Time) bool {
		return p.now.Sub(at) < livePollerAge && p.fromServingPod(t, q.Name, identity, at)
	}
	return slices.ContainsFunc(service.Pollers, func(poller Poller) bool {
		return poller.Queue == q && !poller.Unversioned && live(poller.Identity, poller.LastAccess) && !service.stopped(poller)
	}) || slices.ContainsFunc(service.Workers, func(w Worker) bool {
		// A worker with no free slot stops polling.
		return w.TaskQueue == q.Name && w.Busy && !w.Stopped && live(w.Identity, w.At)
	})
}

// podSuffix matches what a ReplicaSet adds to its Deployment's name.
var podSuffix = regexp.MustCompile(`^-[bcdfghjklmnpqrstvwxz2-9]{5,10}-[bcdfghjklmnpqrstvwxz2-9]{5}`)

// fromServingPod reports whether a sign of life can have come from a process that serves now.
// By default a worker's identity names its pod. One that names none may be any pod's.
func (p *planner) fromServingPod(t *Build, taskQueue, identity string, at time.Time) bool {
	listed := slices.ContainsFunc(t.Pools, func(pool Pool) bool { return pool.lists(taskQueue) })
	namesPod := slices.ContainsFunc(t.Pools, func(pool Pool) bool {
		_, rest, _ := strings.Cut(identity, pool.DeploymentName)
		return podSuffix.MatchString(rest)
	})
	return slices.ContainsFunc(t.Pools, func(pool Pool) bool {
		return (namesPod || !listed || pool.lists(taskQueue)) && slices.ContainsFunc(p.servingPods(pool), func(pod Pod) bool {
			start := pod.StartedAt
			if pod.Restarted {
				start = start.Add(p.restartMargin(t))
			}
			return !at.Before(start) && (!namesPod || strings.Contains(identity, pod.Name))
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
		return slices.ContainsFunc(s.Workers, func(w Worker) bool {
			return w.Identity == poller.Identity && w.TaskQueue == poller.Queue.Name && w.Stopped == stopped
		})
	}
	return said(true) && !said(false)
}
