package plan

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// flaws are the chances that a workflow fails, is stuck for good, or has an activity that fails for good.
type flaws struct{ fails, sticks, retries float64 }

func (f flaws) draw(random *rand.Rand, r *Record) {
	r.Retrying.All++
	switch draw := random.Float64(); {
	case draw < f.sticks:
		r.Stuck++
		return
	case draw < f.sticks+f.fails:
		r.Failed++
	case draw < f.sticks+f.fails+f.retries:
		r.Retrying.Bad++
	}
	r.Started++
}

// failsRollout plays steps of 10, 25 and 50% for 5 minutes each, and a watch of 10. With a look every 10 s, that is 150 chances of a false alarm.
func failsRollout(p *planner, random *rand.Rand, workflowsPerLook int, target, current flaws) bool {
	var accusedSince time.Time
	fails := func(h Health, before *Troubles) bool {
		p.now, p.Health = p.now.Add(whileRamps), Read(h, nil)
		return p.judge(p.target(), &accusedSince, before, "Current").failure.IsSet()
	}
	var record Record
	for _, share := range []float64{0.1, 0.25, 0.5} {
		var h Health
		for range 30 {
			for range workflowsPerLook {
				if random.Float64() < share {
					target.draw(random, &h.Subject)
				} else {
					current.draw(random, &h.Baseline)
					current.draw(random, &record)
				}
			}
			if fails(h, nil) {
				return true
			}
		}
	}
	h := Health{Baseline: record}
	for range 60 {
		for range workflowsPerLook {
			target.draw(random, &h.Subject)
		}
		if fails(h, &Troubles{record.Stuck, record.Retrying.Bad}) {
			return true
		}
	}
	return false
}

func TestUnderOneIn200EquallyGoodBuildsIsFailed(t *testing.T) {
	const rollouts = 1000
	spec := &newWorld(t).spec
	failed := func(workflowsPerLook int, target, current flaws) (n int) {
		random := rand.New(rand.NewPCG(1, 2))
		for range rollouts {
			if failsRollout(newPlanner(epoch, spec, Snapshot{Target: "v2", Builds: []Build{{ID: "v2"}}}), random, workflowsPerLook, target, current) {
				n++
			}
		}
		return n
	}
	for _, workflowsPerLook := range []int{1, 10} {
		for _, both := range []flaws{{retries: 0.05}, {fails: 0.3}, {fails: 0.5}, {fails: 0.9}, {0.3, 0.05, 0.3}} {
			n := failed(workflowsPerLook, both, both)
			t.Logf("%d workflows a look, %+v: %d of %d failed", workflowsPerLook, both, n, rollouts)
			require.Less(t, n, rollouts/200)
		}
	}
	for _, bad := range []flaws{{fails: 0.3}, {sticks: 0.3}, {retries: 0.3}} {
		require.Equal(t, rollouts, failed(10, bad, flaws{0.01, 0.001, 0.01}), "%+v", bad)
	}
}
