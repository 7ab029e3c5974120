package observe

import (
	"cmp"
	"maps"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// heldLife is how long a count of held pods stands while the pool keeps its size.
const heldLife = time.Minute

// poolMemory is what earlier passes have seen of one pool.
type poolMemory struct {
	replicas int32
	since    plan.Since
	// readySince is when all pods last became ready.
	readySince time.Time
	diagnosis  aged[plan.Diagnosis]

	held, heldAtSize int32
	heldAt           time.Time
}

func (m *Memory) pool(name string) *poolMemory {
	m.pools[name] = cmp.Or(m.pools[name], &poolMemory{})
	return m.pools[name]
}

func (m *Memory) forgetOtherPools(builds []plan.Build) {
	live := map[string]bool{}
	for _, b := range builds {
		for _, pool := range b.Pools {
			live[pool.DeploymentName] = true
		}
	}
	maps.DeleteFunc(m.pools, func(name string, _ *poolMemory) bool { return !live[name] })
}

// steadyHeld returns the count of held pods to report. The scaler's own moves with every sample, and would rewrite the status as often.
func (m *poolMemory) steadyHeld(now time.Time, replicas, count int32) int32 {
	if m.held == 0 || m.heldAtSize != replicas || now.Sub(m.heldAt) >= heldLife {
		m.held, m.heldAtSize, m.heldAt = count, replicas, now
	}
	return m.held
}

// note takes in one look at the pool. idle means that KEDA is asked for no pods.
func (m *poolMemory) note(now time.Time, pool plan.Pool, wants int32, idle bool) plan.Since {
	track := func(since *time.Time, holds bool) {
		if *since = cmp.Or(*since, now); !holds {
			*since = time.Time{}
		}
	}
	if pool.Replicas != m.replicas {
		m.replicas, m.since.Unscaled = pool.Replicas, time.Time{}
	}
	scale, _ := pool.Scale.Get()
	track(&m.since.Unscaled, pool.Replicas < wants)
	track(&m.since.Idle, idle && pool.Replicas > 0)
	track(&m.since.Blind, scale.Blind != "")
	track(&m.since.Refused, pool.KEDARefuses)
	track(&m.readySince, pool.ReadyPods >= pool.Replicas)
	recovering := !m.since.Unready.IsZero() && pool.Replicas > 0 && now.Sub(m.readySince) < plan.RecoveryTime
	track(&m.since.Unready, m.readySince.IsZero() || recovering)
	return m.since
}
