package plan

import (
	"strconv"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// deletionCooldown caps the cooldown of a rollout that is being deleted, which waits for its pods to go.
const deletionCooldown = 30 * time.Second

func (p *planner) sizePools(b *Build) {
	d := p.decision(b)
	for _, pool := range b.Pools {
		d.Pools = append(d.Pools, p.size(b, pool))
	}
}

// size sets a pool's floors. Its replicas are for KEDA and the HPA to write.
func (p *planner) size(b *Build, pool Pool) PoolDecision {
	scaling, drains := pool.Scaling, p.Deletion == v1alpha1.DeletionDrain
	d := PoolDecision{
		Target:        b.ID == p.Target && b.Progress.Attempt.Phase != Failed,
		Cooldown:      scaling.Cooldown.Value(),
		ExtraTriggers: b.Progress.IsCurrent && !drains,
		Repair:        stuckReplicaSet(pool),
	}
	if drains {
		d.Cooldown = min(d.Cooldown, deletionCooldown)
	}
	if floor := p.floor(b, pool); floor > 0 {
		d.Floor = min(max(floor, scaling.MinCount), scaling.MaxReplicas)
	}
	scale, _ := pool.Scale.Get()
	if d.Floor > 0 || scale.Pods > 0 || (d.Target && !b.Progress.IsCurrent) {
		d.InitialReplicas = min(max(d.Floor, scaling.MinCount, scale.Pods), scaling.MaxReplicas)
	}
	return d
}

func (p *planner) floor(b *Build, pool Pool) int32 {
	var floor int32
	if b.woken() {
		floor = pool.Scaling.MinCount
	}
	if p.Deletion == v1alpha1.DeletionDrain {
		return floor
	}
	if b.ID == p.Target && p.capacity[pool.Name] > pool.Scaling.MinCount {
		floor = p.capacity[pool.Name]
	}
	if p.Routing.Routes(b.ID) {
		floor = max(floor, b.Progress.Reserve.Pods[pool.Name])
	}
	if b.Progress.IsCurrent || p.standsBy(b) {
		floor = max(floor, pool.Scaling.MinReplicas)
	}
	return floor
}

// standsBy reports whether a build that was Current stays at its idle size, for a quick rollback.
func (p *planner) standsBy(b *Build) bool {
	delay := p.spec.Sunset.ScaledownDelay.Value()
	if delay == 0 || b.Progress.ReplacedAt.IsZero() || p.Deletion != "" {
		return false
	}
	if b.Progress.DrainedAt.IsZero() {
		return true
	}
	end := b.Progress.DrainedAt.Add(delay)
	if !p.now.Before(end) {
		return false
	}
	p.recheckAt(end)
	return true
}

// stuckReplicaSet finds kubernetes/kubernetes#135483. When scaling meets a new template, a Deployment's only
// active ReplicaSet can be left with the right size and a wrong note of that size. The Deployment controller
// then takes every sync for a scaling event, and never replaces a pod, while all conditions look healthy.
func stuckReplicaSet(pool Pool) *ReplicaSet {
	if len(pool.ReplicaSets) != 1 {
		return nil
	}
	rs := pool.ReplicaSets[0]
	if rs.Replicas != pool.Replicas || rs.NotedReplicas == "" || rs.NotedReplicas == strconv.Itoa(int(rs.Replicas)) {
		return nil
	}
	return &rs
}

func poolStatuses(b *Build, decisions []PoolDecision) []v1alpha1.PoolStatus {
	var statuses []v1alpha1.PoolStatus
	for i, pool := range b.Pools {
		if pool.HasDeployment {
			statuses = append(statuses, v1alpha1.PoolStatus{
				Name: pool.Name, Deployment: pool.DeploymentName, Replicas: pool.Replicas, ReadyReplicas: pool.ReadyPods,
				Reason: string(podsReason(b, pool, decisions[i])),
			})
		}
	}
	return statuses
}

// podsReason names what asks for the most pods. On a tie, work comes before a floor, and a floor before a doubt.
func podsReason(b *Build, pool Pool, d PoolDecision) v1alpha1.PoolReason {
	scale, err := pool.Scale.Get()
	least := max(scale.Pods, 1)
	if scale.Reason == v1alpha1.PoolWork {
		least = scale.Pods + 1
	}
	switch {
	case err != nil && pool.Replicas > 0:
		return v1alpha1.PoolUnknown
	case err == nil && d.Floor >= least:
		return floorReason(b, pool, d)
	case err == nil && d.Target && !b.Progress.IsCurrent && pool.Scaling.MinCount >= least:
		return v1alpha1.PoolRolloutTarget
	case scale.Pods > 0:
		return scale.Reason
	case pool.Replicas == 0:
		return v1alpha1.PoolAsleep
	case d.ExtraTriggers && len(pool.Scaling.Triggers) > 0:
		return v1alpha1.PoolOtherTriggers
	default:
		return v1alpha1.PoolCooldown
	}
}

func floorReason(b *Build, pool Pool, d PoolDecision) v1alpha1.PoolReason {
	switch status := b.Version.Status; {
	case d.Floor > max(pool.Scaling.MinReplicas, pool.Scaling.MinCount):
		return v1alpha1.PoolCapacityForTraffic
	case b.woken():
		return v1alpha1.PoolWakeRequest
	case status == temporal.Draining || status == temporal.Drained:
		return v1alpha1.PoolScaledownDelay
	default:
		return v1alpha1.PoolFloor
	}
}
