package plan

import (
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// deletionCooldown caps the cooldown of a rollout that is being deleted, which waits for its pods to go.
const deletionCooldown = 30 * time.Second

// size sets a pool's floors. Its replicas are for KEDA and the HPA to write.
func (p *planner) size(b *Build, pool Pool) PoolDecision {
	scaling := pool.Scaling
	d := PoolDecision{
		Target:        b == p.target() && !b.Progress.Attempt.Failure.isSet(),
		Cooldown:      scaling.Cooldown.Value(),
		ExtraTriggers: b.Version.Status == Current && !p.Deleting,
	}
	if p.Deleting {
		d.Cooldown = min(d.Cooldown, deletionCooldown)
	}
	if floor := p.floor(b, pool); floor > 0 {
		d.Floor = min(max(floor, scaling.MinCount), scaling.MaxReplicas)
	}

	scale, err := pool.Scale.Get()
	wanted := min(scale.Wanted, scaling.MaxReplicas)
	d.MinReplicaCount = max(d.Floor, scaling.MinCount)
	switch {
	case err != nil:
		d.MinReplicaCount = max(d.MinReplicaCount, min(pool.MinReplicaCount, scaling.MaxReplicas))
	case scale.Reason == reasonFloor:
		// That is the floor of the last pass, which may just have been lifted.
	case wanted > pool.Replicas:
		// KEDA acts on a raised minimum at once. The HPA would take up to 15 s.
		d.MinReplicaCount = max(d.MinReplicaCount, wanted)
	case wanted >= pool.MinReplicaCount:
		// Each edit restarts KEDA's loop, so a raised minimum stays until it is in the way.
		d.MinReplicaCount = max(d.MinReplicaCount, pool.MinReplicaCount)
	}

	d.Shrinking = err == nil && pool.Replicas > d.MinReplicaCount &&
		(wanted < pool.Replicas || d.MinReplicaCount < pool.MinReplicaCount)
	if d.Floor > 0 || wanted > 0 || (d.Target && b.Version.Status != Current) {
		d.InitialReplicas = d.MinReplicaCount
	}
	return d
}

func (p *planner) floor(b *Build, pool Pool) int32 {
	var floor int32
	if b.woken() {
		floor = pool.Scaling.MinCount
	}
	if p.Deleting {
		return floor
	}
	if b == p.target() && p.capacity[pool.Name] > pool.Scaling.MinCount {
		floor = p.capacity[pool.Name]
	}
	if p.routed(b) {
		floor = max(floor, b.Progress.Reserve.Pods[pool.Name])
	}
	if b.Version.Status == Current || p.standsBy(b) {
		floor = max(floor, pool.Scaling.MinReplicas)
	}
	return floor
}

// standsBy reports whether a build that was Current stays at its idle size, for a quick rollback.
func (p *planner) standsBy(b *Build) bool {
	delay := p.spec.Sunset.ScaledownDelay.Value()
	if delay == 0 || b.Progress.ReplacedAt.IsZero() {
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

// The reasons for a pool's pods that the planner reads or gives. The scaler supplies the others.
const (
	reasonFloor    = "Floor"
	reasonAsleep   = "Asleep"
	reasonCooldown = "Cooldown"
	reasonUnknown  = "Unknown"
	reasonTriggers = "OtherTriggers"
	reasonCapacity = "CapacityForTraffic"
	reasonWoken    = "WakeRequest"
	reasonTarget   = "RolloutTarget"
	reasonStandby  = "ScaledownDelay"
)

func (p *planner) poolStatuses(b *Build, decisions []PoolDecision) []v1alpha1.PoolStatus {
	var statuses []v1alpha1.PoolStatus
	for i, pool := range b.Pools {
		if pool.HasDeployment {
			statuses = append(statuses, v1alpha1.PoolStatus{
				Name: pool.Name, Deployment: pool.DeploymentName, Replicas: pool.Replicas, ReadyReplicas: pool.ReadyPods,
				Reason: podsReason(b, pool, decisions[i]),
			})
		}
	}
	return statuses
}

func podsReason(b *Build, pool Pool, d PoolDecision) string {
	scale, err := pool.Scale.Get()
	switch {
	case err != nil && pool.Replicas > 0:
		return reasonUnknown
	case scale.Reason == reasonFloor && d.Floor > max(pool.Scaling.MinReplicas, pool.Scaling.MinCount):
		return reasonCapacity
	case scale.Reason == reasonFloor && b.woken():
		return reasonWoken
	case scale.Reason == reasonFloor && (b.Version.Status == Draining || b.Version.Status == Drained):
		return reasonStandby
	case scale.Reason == reasonTarget && (b.Version.Status == Current || !d.Target):
		return reasonCooldown // The scaler has yet to see that the attempt is over.
	case scale.Wanted > 0:
		return scale.Reason
	case pool.Replicas == 0:
		return reasonAsleep
	case d.ExtraTriggers && len(pool.Scaling.Triggers) > 0:
		return reasonTriggers
	default:
		return reasonCooldown
	}
}

// listForeignVersions adds the builds that get traffic although this rollout does not run them.
func (p *planner) listForeignVersions() {
	add := func(buildID string, status Status) {
		if buildID != "" && p.build(buildID) == nil {
			p.plan.Report.Versions = append(p.plan.Report.Versions, v1alpha1.VersionStatus{
				BuildID: buildID, Status: string(status), Message: "Not run by this rollout",
			})
		}
	}
	add(p.Routing.Current, Current)
	add(p.Routing.Ramping, Ramping)
}
