package plan

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestAnalysisJudgesARamp(t *testing.T) {
	const promoted, held = v1alpha1.ReasonLive, v1alpha1.ReasonRamping
	for name, c := range map[string]struct {
		health Health
		edit   func(*world)
		want   Reason
	}{
		"healthy":                 {Health{Outcomes{Started: 100}, Outcomes{Started: 100}}, nil, promoted},
		"fails 30%":               {Health{Outcomes{100, 30, 0}, Outcomes{Started: 100}}, nil, v1alpha1.ReasonWorkflowsFailing},
		"both fail":               {Health{Outcomes{100, 62, 0}, Outcomes{100, 58, 0}}, nil, promoted},
		"worse within the margin": {Health{Outcomes{10000, 900, 0}, Outcomes{Started: 10000}}, nil, promoted},
		"one failure of two":      {Health{Outcomes{2, 1, 0}, Outcomes{Started: 2}}, nil, promoted},
		"suspect, but too few":    {Health{Outcomes{8, 8, 0}, Outcomes{Started: 100}}, nil, held},
		"every task panics":       {Health{Outcomes{Stuck: 10}, Outcomes{Started: 10}}, nil, v1alpha1.ReasonWorkflowTasksFailing},
		"both are stuck":          {Health{Outcomes{Stuck: 25}, Outcomes{Stuck: 25}}, nil, promoted},
		"no traffic":              {Health{}, nil, promoted},
		"no traffic, on request":  {Health{}, func(w *world) { w.spec.Rollout.Analysis.RequireSample = true }, held},
		"unreadable":              {Health{}, func(w *world) { w.healthErr = errDown }, held},
		"disabled":                {Health{Outcomes{100, 100, 0}, Outcomes{Started: 100}}, func(w *world) { w.spec.Rollout.Analysis.Disabled = true }, promoted},
		"pollers lost":            {Health{}, func(w *world) { w.editService = func(s *Service) { s.Pollers = nil } }, v1alpha1.ReasonPollersLost},
		"pollers unreadable":      {Health{}, func(w *world) { w.serviceErr = errDown }, v1alpha1.ReasonReadFailed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, ramp(50))
			w.deploy("v2")
			if w.health = c.health; c.edit != nil {
				c.edit(w)
			}
			w.run(3 * time.Minute)
			require.Equal(t, c.want, w.plan.Report.Cause.Reason, w.plan.Report.Cause.Message)
			if w.plan.Report.Phase == Stalled {
				require.Equal(t, Routing{Current: "v1", Manager: identity, LastModifier: identity}, w.Routing)
				require.Zero(t, w.replicas("v2"))
			}
		})
	}
}

func TestOddsOfChance(t *testing.T) {
	require.InEpsilon(t, 1.0/3432, oddsOfChance(7, 7, 0, 7), 1e-6)
	require.InEpsilon(t, 17.0/70, oddsOfChance(3, 4, 1, 4), 1e-6)
	require.InDelta(t, 1, oddsOfChance(0, 0, 0, 0), 0)
	require.Less(t, oddsOfChance(300_000, 1_000_000, 10_000, 1_000_000), 1e-9)
}

// rollbacks counts the simulated steps, of 1,000, that end in a rollback. Each
// is judged 60 times as its sample grows, and so has 60 chances of a false alarm.
func rollbacks(spec *v1alpha1.WorkerRolloutSpec, share, targetRate, currentRate float64) (n int) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		p := newPlanner(epoch, spec, Snapshot{Builds: []Build{{ID: "v2"}}})
		var h Health
		for range 60 {
			for range 10 {
				outcomes, rate := &h.Current, currentRate
				if random.Float64() < share {
					outcomes, rate = &h.Target, targetRate
				}
				if outcomes.Started++; random.Float64() < rate {
					outcomes.Failed++
				}
			}
			if p.compare(p.target(), h.Target, h.Current); p.target().Progress.Attempt.Failure.IsSet() {
				n++
				break
			}
		}
	}
	return n
}

func TestSharedFailuresSeldomRollBack(t *testing.T) {
	spec := &newWorld(t).spec
	for _, share := range []float64{0.1, 0.5} {
		for _, rate := range []float64{0.05, 0.3, 0.5, 0.9} {
			require.LessOrEqual(t, rollbacks(spec, share, rate, rate), 10, "share %v, failure rate %v", share, rate)
		}
		require.GreaterOrEqual(t, rollbacks(spec, share, 0.3, 0.01), 990, "a bad build at share %v", share)
	}
}
