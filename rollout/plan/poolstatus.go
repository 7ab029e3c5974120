package plan

import (
	"cmp"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func (p *planner) poolStatuses(b *Build, decisions []PoolDecision) []v1alpha1.PoolStatus {
	var statuses []v1alpha1.PoolStatus
	for i, pool := range b.Pools {
		reason := p.podsReason(b, pool, decisions[i])
		if p.shares[poolID{b.ID, pool.Name}].binds {
			reason = v1alpha1.PoolMaxTotalReplicas
		}
		if scale, _ := pool.Scale.Get(); pool.HasDeployment {
			statuses = append(statuses, v1alpha1.PoolStatus{
				Name: pool.Name, Deployment: pool.DeploymentName, Replicas: pool.Replicas, ReadyReplicas: pool.ReadyPods,
				Reason: string(reason), HeldReplicas: max(min(scale.Held, pool.Replicas-max(decisions[i].Floor, pool.Scaling.MinCount)), 0),
				LeftOutTriggers: leftOutTriggers(b, pool),
			})
		}
	}
	return statuses
}

// podsReason names what asks for the most pods. On a tie, work comes before a floor, and a floor before a doubt.
func (p *planner) podsReason(b *Build, pool Pool, d PoolDecision) v1alpha1.PoolReason {
	scale, err := pool.Scale.Get()
	least := max(scale.Pods, 1)
	if scale.Reason == v1alpha1.PoolWork {
		least = scale.Pods + 1
	}
	switch {
	case pool.NoGrowth != "" && (pool.NoShrink != "" || pool.Replicas == 0):
		return v1alpha1.PoolPaused
	case err != nil && pool.Replicas > 0:
		return cmp.Or(scale.Reason, v1alpha1.PoolAwaitingEvidence)
	case err == nil && d.Floor >= least:
		return floorReason(b, pool, d)
	case err == nil && d.Target && !b.Progress.IsCurrent && pool.Scaling.MinCount >= least:
		return v1alpha1.PoolRolloutTarget
	case scale.Pods > 0:
		return scale.Reason
	case pool.Replicas == 0:
		return v1alpha1.PoolAsleep
	case pool.NoShrink != "":
		return v1alpha1.PoolPaused
	case p.lasted(pool.Since.Refused, refusalPatience):
		return v1alpha1.PoolAwaitingKEDA
	case len(d.Triggers) > 0:
		return v1alpha1.PoolOtherTriggers
	case p.lasted(pool.Since.Idle, d.Cooldown+min(d.Cooldown, time.Minute)+kedaPatience):
		// The pacer waits up to a minute more after an error.
		return v1alpha1.PoolAwaitingKEDA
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
