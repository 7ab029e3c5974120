package plan

import (
	"strconv"
	"time"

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
		decision := p.size(b, pool)
		decision.Triggers = p.admitTriggers(b, pool)
		d.Pools = append(d.Pools, decision)
	}
	if lowers := p.noteVacated(b, d.Pools); lowers && d.Action == DeleteObjects {
		d.Action = Update // A deletion that fails would keep the room from the other versions.
	}
}

// size sets a pool's floors and ceiling. Its replicas are for KEDA and the HPA to write.
func (p *planner) size(b *Build, pool Pool) PoolDecision {
	scaling, drains := pool.Scaling, p.Deletion == v1alpha1.DeletionDrain
	d := PoolDecision{
		Target:   p.isLiveTarget(b),
		Cooldown: scaling.Cooldown.Value(),
		Repair:   stuckReplicaSet(pool),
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
