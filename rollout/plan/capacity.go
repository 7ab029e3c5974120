package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// reserveTime is how long new traffic takes to show as load: one heartbeat, and slack.
const reserveTime = 75 * time.Second

// RecoveryTime is how long a container must run after a crash to no longer count as crashing.
const RecoveryTime = 30 * time.Second

// podsFor returns the pods that each pool of b needs for a share of all traffic.
// With 10 pods on Current and no ramp, 50% needs 5.
func (p *planner) podsFor(b *Build, percent int32) map[string]int32 {
	pods := map[string]int32{}
	for _, pool := range b.Pools {
		total := max(p.load(pool), pool.Scaling.MinReplicas)
		pods[pool.Name] = min(max(ceilPercent(total, percent), pool.Scaling.MinCount), pool.Scaling.MaxReplicas)
	}
	return pods
}

// load estimates the pods that all traffic on a pool's queues takes.
func (p *planner) load(pool Pool) int32 {
	var current, ramping int32
	for _, other := range p.counterparts(p.Routing.Current, pool) {
		current += other.Replicas
	}
	for _, other := range p.counterparts(p.Routing.Ramping, pool) {
		if scale, err := other.Scale.Get(); err == nil {
			ramping += scale.Load
		} else {
			ramping += other.Replicas
		}
	}
	// Both counts are rounded up: one pod each under a trickle is still one pod's work.
	if p.Routing.Percent < 100 {
		ramping = min(ramping, int32(math.Min(float64(current)*float64(p.Routing.Percent)/float64(100-p.Routing.Percent), math.MaxInt32/2)))
	}
	return current + ramping
}

// counterparts returns the pools of a build that do the work of pool.
func (p *planner) counterparts(buildID string, pool Pool) []Pool {
	b := p.build(buildID)
	if b == nil {
		return nil
	}
	if i := slices.IndexFunc(b.Pools, func(other Pool) bool { return other.Name == pool.Name }); i >= 0 {
		return b.Pools[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(b.Pools), func(other Pool) bool {
		return len(other.TaskQueues) > 0 && len(pool.TaskQueues) > 0 && !slices.ContainsFunc(pool.TaskQueues, other.lists)
	})
}

// reserve keeps pods under a build that is about to get traffic. A gang of the
// least size needs none: it stays until the scaler has evidence that it is idle.
func (p *planner) reserve(b *Build, pods map[string]int32) {
	pods = maps.Clone(pods)
	for _, pool := range b.Pools {
		if pods[pool.Name] <= pool.Scaling.MinCount {
			delete(pods, pool.Name)
		}
	}
	if len(pods) > 0 {
		b.Progress.Reserve = Reserve{Pods: pods, Until: p.now.Add(reserveTime)}
	}
}

// awaitPods says which pool lacks serving pods: its gang, or the required part of capacity if that is given.
func (p *planner) awaitPods(t *Build, capacity map[string]int32) (verdict, bool) {
	for _, pool := range t.Pools {
		share := ceilPercent(capacity[pool.Name], ptr.Deref(p.spec.Rollout.MinCapacityPercent, 100))
		required, serving := max(share, pool.Scaling.MinCount), int32(len(p.servingPods(pool)))
		if serving < required {
			return p.explainPods(pool, serving, required), true
		}
	}
	return verdict{}, false
}

func (p *planner) explainPods(pool Pool, serving, required int32) verdict {
	count := fmt.Sprintf("Deployment %s has %d of the %d ready pods that it needs", pool.DeploymentName, serving, required)
	var crash, noRoom, other string
	for _, pod := range pool.Pods {
		switch {
		case p.justCrashed(pod):
			crash = cmp.Or(crash, pod.Crash)
		case pod.Unschedulable:
			noRoom = cmp.Or(noRoom, pod.Problem, "Unschedulable")
		default:
			other = cmp.Or(other, pod.Problem)
		}
	}
	switch noRoom = cmp.Or(noRoom, pool.CreateError); {
	case len(pool.Diagnosis.Missing) > 0:
		return verdict{Because(v1alpha1.ReasonConfigMissing, "%s: %s does not exist", count, pool.Diagnosis.Missing[0]), v1alpha1.ReasonPodsNotReady}
	case crash != "":
		return verdict{Because(v1alpha1.ReasonPodsCrashing, "%s: %s", count, crash), v1alpha1.ReasonPodsCrashing}
	case noRoom != "" && required > pool.Scaling.MinCount:
		return verdict{Because(v1alpha1.ReasonInsufficientCapacity,
			"%s, and the cluster has no room for more: %s. Add capacity, or lower spec.rollout.minCapacityPercent to go ahead with fewer",
			count, noRoom), v1alpha1.ReasonInsufficientCapacity}
	case noRoom != "":
		return verdict{Because(v1alpha1.ReasonInsufficientCapacity, "%s, and the cluster has no room for more: %s", count, noRoom), v1alpha1.ReasonInsufficientCapacity}
	case pool.ReadyPods >= required:
		return verdict{Because(v1alpha1.ReasonWaitingForPods, "The pods of Deployment %s are ready, and must stay so for a moment", pool.DeploymentName), v1alpha1.ReasonPodsNotReady}
	case other != "":
		return verdict{Because(v1alpha1.ReasonWaitingForPods, "%s: %s", count, other), v1alpha1.ReasonPodsNotReady}
	default:
		return verdict{Because(v1alpha1.ReasonWaitingForPods, "%s", count), v1alpha1.ReasonPodsNotReady}
	}
}

func (p *planner) justCrashed(pod Pod) bool {
	return pod.Crash != "" && (pod.RunningAgainSince.IsZero() || p.now.Sub(pod.RunningAgainSince) <= RecoveryTime)
}

// servingPods returns the pods that have been ready long enough to count on.
func (p *planner) servingPods(pool Pool) []Pod {
	var serving []Pod
	for _, pod := range pool.Pods {
		least := time.Duration(pool.PodReplacement.MinReadySeconds) * time.Second
		if pod.Restarts > 0 {
			least = max(least, minReadyAfterRestart)
		}
		switch at := pod.ReadySince.Add(least); {
		case pod.ReadySince.IsZero():
		case p.now.Before(at):
			p.recheckAt(at)
		default:
			serving = append(serving, pod)
		}
	}
	return serving
}

func ceilPercent(n, percent int32) int32 { return int32((int64(n)*int64(percent) + 99) / 100) }
