package evidence

import (
	"slices"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// PoolState says whether the cluster has shown a Pool.
type PoolState int

// The states of a Pool.
const (
	// PoolUnreadable is also the state where there is no cluster.
	PoolUnreadable PoolState = iota
	PoolPending
	PoolRead
)

// Pool is what the cluster shows of the pods that one ScaledObject scales.
// It can be some time old, so it may keep pods, but never proves that one has gone.
type Pool struct {
	State PoolState
	// Failing means that it is unreadable for a reason that may pass.
	Failing bool
	// Workload is the name of the scale target.
	Workload string
	// Replicas is its size. During a rolling update it has more pods than that.
	Replicas int32
	// Ordered means that a scale-in follows deletion costs, as it does within one ReplicaSet.
	Ordered bool
	// Pods holds none that is terminating or has finished.
	Pods []Pod
}

// Pod is one pod of a Pool.
type Pod struct {
	Name  string
	Ready bool
	// Cost is its deletion cost.
	Cost int32
}

// mayOutlast reports whether a ReplicaSet could remove another pod before this one. It removes first the
// pods that are not ready, and then the cheaper. A pod that was not ready when it was read may be so now.
func (p Pod) mayOutlast(other Pod) bool { return !other.Ready || p.Cost >= other.Cost }

// Spares reports whether a scale-in to the given size is sure to leave the pods of some workers.
func (p Pool) Spares(workers []temporal.Origin, size int64) bool {
	var kept []Pod
	for _, w := range workers {
		i := slices.IndexFunc(p.Pods, func(pod Pod) bool { return w.RunsIn(pod.Name) })
		if i < 0 {
			return false
		}
		kept = append(kept, p.Pods[i])
	}
	if len(kept) == 0 || int64(len(p.Pods)) <= size {
		return true
	}
	var rivals int64
	for _, pod := range p.Pods {
		if slices.ContainsFunc(kept, pod.mayOutlast) {
			rivals++
		}
	}
	return p.Ordered && rivals <= size
}

// WithPool returns the sample as the triggers of one ScaledObject see it. Several
// Deployments can poll one queue, so a set of queues loses the workers of the others.
func (s Sample) WithPool(pool Pool) Sample {
	s.Pool = pool
	if s.IsVersion() || pool.Workload == "" {
		return s
	}
	s.Workers = slices.DeleteFunc(slices.Clone(s.Workers), func(w Worker) bool { return !w.MayBelongTo(pool.Workload) })
	s.Queues = slices.Clone(s.Queues)
	for i, q := range s.Queues {
		s.Queues[i].Pollers = slices.DeleteFunc(slices.Clone(q.Pollers), func(p Poller) bool { return !p.Origin().MayBelongTo(pool.Workload) })
	}
	return s
}

// UnlistedPods returns the ready pods that neither a heartbeat nor a poller accounts for.
func (s Sample) UnlistedPods() []Pod {
	pods := s.knownPods()
	if len(pods) == 0 || s.Version.Status == temporal.NotRegistered {
		return nil
	}
	listed := map[string]temporal.Origin{}
	for _, q := range s.Queues {
		for _, p := range s.SilentPollers(q) {
			listed[p.Origin().PodKey()] = p.Origin()
		}
	}
	for _, w := range s.LiveWorkers() {
		listed[w.PodKey()] = w.Origin
	}
	for _, w := range s.Workers {
		if w.Stopped && w.Pod() != "" {
			listed[w.PodKey()] = w.Origin // The pool may be older than the scale-in that stopped it.
		}
	}
	unlisted := slices.DeleteFunc(pods, func(p Pod) bool { _, named := listed[p.Name]; return named || !p.Ready })
	nameless := 0
	for _, origin := range listed {
		before := len(unlisted)
		if unlisted = slices.DeleteFunc(unlisted, func(p Pod) bool { return origin.RunsIn(p.Name) }); len(unlisted) == before && origin.Pod() == "" {
			nameless++
		}
	}
	// A worker that names no pod can be in any.
	return unlisted[min(nameless, len(unlisted)):]
}

// knownPods returns a copy of the pool's. Without a cluster, they are those that run an activity and were never heard.
func (s Sample) knownPods() []Pod {
	if s.Pool.State != PoolUnreadable || s.Seen.Workers.Until.After(s.Seen.Activities.Expires) {
		return slices.Clone(s.Pool.Pods)
	}
	var pods []Pod
	for _, origin := range s.OwnActivities {
		heard := slices.ContainsFunc(s.Workers, func(w Worker) bool { return w.Identity == origin.Identity })
		pod := Pod{Name: origin.PodKey(), Ready: true}
		if !heard && (s.IsVersion() || s.Pool.Workload == "" || origin.MayBelongTo(s.Pool.Workload)) && !slices.Contains(pods, pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}
