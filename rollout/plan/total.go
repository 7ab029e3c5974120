package plan

import (
	"cmp"
	"maps"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// handoverDelay is how long after a ceiling came down its room goes to another version.
// KEDA copies the ceiling to the HPA in that time, and pods that the old one let in show.
const handoverDelay = 10 * time.Second

type poolID struct{ build, pool string }

// share is one pool's part of a maxTotalReplicas. Each count is at least its gang.
type share struct {
	// ceiling is for now, and goal is what it becomes with no pod having to finish its work first.
	ceiling, goal int32
	// fair is what it would have if every pod could be moved. A floor gives way down to that, so that idle pods make room.
	fair int32
	// binds means that it needs more than the ceiling.
	binds bool
}

// group is the pools, of all builds, that count toward one total.
type group struct {
	total  int32
	ids    []poolID
	claims []claim
	// needs leave out the guess at what other triggers want.
	needs []int32
}

// shareTotals divides each maxTotalReplicas. Without all the facts, the ceilings stay as they are.
func (p *planner) shareTotals() map[poolID]share {
	shares := map[poolID]share{}
	for _, g := range p.groups() {
		goals, fair := divide(g.total, g.claims), serve(g.total, g.claims, claim.least)
		if p.Unread.IsSet() || p.ObjectsUnread != nil {
			goals = each(g.claims, func(c claim) int32 { return min(c.ceiling, c.most) })
		}
		for i, ceiling := range approach(g.total, g.claims, goals) {
			gang := g.claims[i].gang
			shares[g.ids[i]] = share{ceiling: ceiling, goal: max(goals[i], gang), fair: max(fair[i], gang), binds: g.needs[i] > ceiling}
		}
	}
	return shares
}

// groups are by the name of a pool of the newest build.
func (p *planner) groups() map[string]group {
	groups := map[string]group{}
	var newest []v1alpha1.Pool
	for i := range p.Builds {
		b := &p.Builds[i]
		if newest == nil {
			for _, pool := range b.Pools {
				newest = append(newest, pool.Pool)
			}
		}
		for _, pool := range b.Pools {
			heir, _ := heirOf(pool.Pool, newest)
			if heir.Scaling.MaxTotalReplicas == 0 {
				continue
			}
			g, c := groups[heir.Name], p.claim(b, pool)
			g.total, g.ids, g.needs = heir.Scaling.MaxTotalReplicas, append(g.ids, poolID{b.ID, pool.Name}), append(g.needs, max(c.wanted, c.standby))
			if pool.Replicas > 0 && p.getsExtraTriggers(b) && len(pool.Scaling.Triggers) > 0 {
				c.wanted = c.most // Only the HPA knows what they ask for.
			}
			g.claims = append(g.claims, c)
			groups[heir.Name] = g
		}
	}
	return groups
}

func (p *planner) claim(b *Build, pool Pool) claim {
	scaling := pool.Scaling
	scale, err := pool.Scale.Get()
	if err != nil {
		scale = Scale{Pods: pool.Replicas}
	}
	c := claim{
		gang: scaling.MinCount, most: scaling.MaxReplicas, packs: scaling.AllowPacking,
		replicas: pool.Replicas, ceiling: cmp.Or(pool.Ceiling, pool.Replicas), load: scale.Load,
		expectsTraffic: p.Routing.Routes(b.ID) || p.isLiveTarget(b),
		wanted:         min(max(scale.Pods, p.floor(b, pool)), scaling.MaxReplicas),
		standby:        min(p.standbyFloor(b, pool), scaling.MaxReplicas),
	}
	if b.Progress.IsCurrent {
		c.assured = min(scaling.MinReplicas, c.wanted)
	} else if p.isLiveTarget(b) {
		c.wanted = max(c.wanted, c.gang)
	}
	if b.Damage.IsSet() {
		c.vacated = pool.Replicas // It has no record of the ceiling that let its pods in.
	} else if vacated := b.Progress.Vacated; !p.isHandedOver(vacated) {
		c.vacated = vacated.Pods[pool.Name]
	}
	return c
}

func (p *planner) isHandedOver(v Vacated) bool { return !v.Until.IsZero() && !p.now.Before(v.Until) }

// noteVacated remembers the ceilings that this pass lowers, until handoverDelay after a pass has found them lowered.
func (p *planner) noteVacated(b *Build, decisions []PoolDecision) (lowers bool) {
	v := &b.Progress.Vacated
	if p.isHandedOver(*v) {
		*v = Vacated{}
	}
	lowered := map[string]int32{}
	maps.Copy(lowered, v.Pods)
	for i, pool := range b.Pools {
		if ceiling := decisions[i].Ceiling; ceiling > 0 && ceiling < pool.Ceiling {
			lowered[pool.Name], lowers = max(lowered[pool.Name], pool.Ceiling), true
		}
	}
	switch {
	case lowers:
		*v = Vacated{Pods: lowered}
		p.recheckIn(afterAWait)
	case len(lowered) > 0:
		v.Until = cmp.Or(v.Until, p.now.Add(handoverDelay))
		p.recheckAt(v.Until)
	}
	return lowers
}

// reachableCapacity is the capacity that the target can get within the totals. It does
// not wait for Current's pods to be free, as they stay busy until the traffic has moved.
func (p *planner) reachableCapacity(t *Build) map[string]int32 {
	capacity, shares := maps.Clone(p.capacity), p.shareTotals()
	for name, pods := range capacity {
		if s, ok := shares[poolID{t.ID, name}]; ok {
			capacity[name] = min(pods, s.goal, s.fair)
		}
	}
	return capacity
}
