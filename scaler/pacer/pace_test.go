package pacer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAPoolThatAllCallIdleMaySleep(t *testing.T) {
	now := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		edit func(*pool)
		want pace
	}{
		"idle for its cooldown":         {func(*pool) {}, pace{sleep: true}},
		"in its cooldown":               {func(p *pool) { p.lastActive = now.Add(-time.Minute) }, pace{recheck: 4 * time.Minute}},
		"already asleep":                {func(p *pool) { p.replicas = 0 }, pace{}},
		"KEDA sees work":                {func(p *pool) { p.active = true }, pace{}},
		"KEDA fails":                    {func(p *pool) { p.failing = true }, pace{}},
		"our scaler wants pods":         {func(p *pool) { p.pods = 1 }, pace{}},
		"our scaler cannot tell":        {func(p *pool) { p.unknown = true }, pace{}},
		"just after trouble":            {func(p *pool) { p.troubledAt = now.Add(-time.Second) }, pace{recheck: 59 * time.Second}},
		"trouble, and a short cooldown": {func(p *pool) { p.troubledAt, p.cooldown = now, 5*time.Second }, pace{recheck: 5 * time.Second}},
	} {
		p := pool{cooldown: 5 * time.Minute, floor: 1, ceiling: 20, minimum: 1, replicas: 1, lastActive: now.Add(-5 * time.Minute), troubledAt: now.Add(-time.Hour)}
		c.edit(&p)
		c.want.minimum = 1
		require.Equal(t, c.want, decide(now, p), name)
	}
}

func TestBurstRaisesTheMinimumInOneStep(t *testing.T) {
	for name, c := range map[string]struct {
		pool pool
		want int32
	}{
		"from zero":                   {pool{minimum: 2, load: 12}, 12},
		"within maxReplicas":          {pool{minimum: 2, load: 500}, 20},
		"never below the floor":       {pool{minimum: 1, load: 1}, 2},
		"no edit once the pods exist": {pool{replicas: 12, minimum: 12, load: 12}, 12},
		"no edit when the HPA did it": {pool{replicas: 12, minimum: 2, load: 12}, 2},
		"lowered when in the way":     {pool{replicas: 12, minimum: 12, load: 4}, 2},
		"held while unknown":          {pool{replicas: 12, minimum: 12, unknown: true}, 12},
		"held while KEDA fails":       {pool{replicas: 12, minimum: 12, failing: true}, 12},
		"one step under maxScaleUp":   {pool{minimum: 2, load: 12, step: 3}, 3},
		"and no second":               {pool{replicas: 3, minimum: 3, load: 12, step: 3}, 3},
		"nor a first when awake":      {pool{replicas: 2, minimum: 2, load: 12, step: 3}, 2},
		"a floor that has ended":      {pool{replicas: 2, minimum: 9, failing: true, step: 3}, 3},
		"and whose pods exist":        {pool{replicas: 9, minimum: 9, failing: true, step: 3}, 9},
		"held within maxReplicas":     {pool{replicas: 30, minimum: 30, unknown: true}, 20},
	} {
		c.pool.floor, c.pool.ceiling = 2, 20
		require.Equal(t, c.want, minimumFor(c.pool), name)
	}
}
