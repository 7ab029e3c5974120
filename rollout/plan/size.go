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
	if p.shares == nil {
		p.shares = p.shareTotals()
	}
	d := p.decision(b)
	for _, pool := range b.Pools {
		d.Pools = append(d.Pools, p.size(b, pool))
	}
	p.noteVacated(b, d.Pools)
}

// size sets a pool's floors and ceiling. Its replicas are for KEDA and the HPA to write.
func (p *planner) size(b *Build, pool Pool) PoolDecision {
	scaling, drains := pool.Scaling, p.Deletion == v1alpha1.DeletionDrain
	d := PoolDecision{
		Target:        p.isLiveTarget(b),
		Cooldown:      scaling.Cooldown.Value(),
		ExtraTriggers: p.getsExtraTriggers(b),
		Repair:        stuckReplicaSet(pool),
	}
	if drains {
		d.Cooldown = min(d.Cooldown, deletionCooldown)
	}
	most, highestFloor := scaling.MaxReplicas, scaling.MaxReplicas
	if s, ok := p.shares[poolID{b.ID, pool.Name}]; ok {
		d.Ceiling, most, highestFloor = s.ceiling, s.ceiling, min(s.ceiling, s.fair)
	}
	if floor := max(p.floor(b, pool), p.standbyFloor(b, pool)); floor > 0 {
		d.Floor = min(max(floor, scaling.MinCount), highestFloor)
	}
	scale, _ := pool.Scale.Get()
	if d.Floor > 0 || scale.Pods > 0 || (d.Target && !b.Progress.IsCurrent) {
		if limit := scaling.MaxScaleUp; limit != nil {
			scale.Pods = min(scale.Pods, limit.Pods)
		}
		d.InitialReplicas = min(max(d.Floor, scaling.MinCount, scale.Pods), most)
	}
	return d
}

func (p *planner) isLiveTarget(b *Build) bool {
	return b.ID == p.Target && b.Progress.Attempt.Phase != Failed
}

func (p *planner) getsExtraTriggers(b *Build) bool {
	return b.Progress.IsCurrent && p.Deletion != v1alpha1.DeletionDrain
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
	if b.ID == p.returning().To {
		floor = max(floor, p.podsFor(b, 100)[pool.Name])
	}
	if p.Routing.Routes(b.ID) {
		floor = max(floor, b.Progress.Reserve.Pods[pool.Name])
	}
	if b.Progress.IsCurrent {
		floor = max(floor, pool.Scaling.MinReplicas)
	}
	return floor
}

func (p *planner) standbyFloor(b *Build, pool Pool) int32 {
	if p.standsBy(b) {
		return pool.Scaling.MinReplicas
	}
	return 0
}

// standsBy reports whether a build that was Current stays at its idle size, for a quick rollback.
func (p *planner) standsBy(b *Build) bool {
	delay := p.spec.Sunset.ScaledownDelay.Value()
	if delay == 0 || b.Progress.ReplacedAt.IsZero() || b.Progress.RolledBack || p.Deletion != "" {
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

func (p *planner) poolStatuses(b *Build, decisions []PoolDecision) []v1alpha1.PoolStatus {
	var statuses []v1alpha1.PoolStatus
	for i, pool := range b.Pools {
		reason := podsReason(b, pool, decisions[i])
		if p.shares[poolID{b.ID, pool.Name}].binds {
			reason = v1alpha1.PoolMaxTotalReplicas
		}
		if scale, _ := pool.Scale.Get(); pool.HasDeployment {
			statuses = append(statuses, v1alpha1.PoolStatus{
				Name: pool.Name, Deployment: pool.DeploymentName, Replicas: pool.Replicas, ReadyReplicas: pool.ReadyPods,
				Reason: string(reason), HeldReplicas: max(min(scale.Held, pool.Replicas-max(decisions[i].Floor, pool.Scaling.MinCount)), 0),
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
