package plan

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// failing is the health of a ramp in which no workflow is stuck.
func failing(targetFailed, targetStarted, currentFailed, currentStarted int64) Health {
	return Health{
		Target: temporal.Outcomes{Started: targetStarted, Failed: targetFailed}, Current: temporal.Outcomes{Started: currentStarted, Failed: currentFailed},
		Stuck: Read(map[string]int64{}, nil),
	}
}

func stuck(target, current, currentStarted int64) Health {
	return Health{Current: temporal.Outcomes{Started: currentStarted}, Stuck: Read(map[string]int64{"v2": target, "v1": current}, nil)}
}

func TestAnalysisJudgesARamp(t *testing.T) {
	const promoted, held = v1alpha1.ReasonLive, v1alpha1.ReasonRamping
	for name, c := range map[string]struct {
		health Health
		edit   func(*world)
		want   v1alpha1.Reason
	}{
		"healthy":                 {failing(0, 100, 0, 100), nil, promoted},
		"fails 30%":               {failing(30, 100, 0, 100), nil, v1alpha1.ReasonWorkflowsFailing},
		"both fail":               {failing(62, 100, 58, 100), nil, promoted},
		"worse within the margin": {failing(900, 10000, 0, 10000), nil, promoted},
		"one failure of two":      {failing(1, 2, 0, 2), nil, promoted},
		"suspect, but too few":    {failing(8, 8, 0, 100), nil, held},
		"every task panics":       {stuck(10, 0, 10), nil, v1alpha1.ReasonWorkflowTasksFailing},
		"both are stuck":          {stuck(25, 25, 0), nil, promoted},
		"no traffic":              {failing(0, 0, 0, 0), nil, promoted},
		"no traffic, on request":  {failing(0, 0, 0, 0), func(w *world) { w.spec.Rollout.Analysis.RequireSample = true }, held},
		"unreadable":              {failing(0, 0, 0, 0), func(w *world) { w.healthErr = errDown }, held},
		"disabled":                {failing(100, 100, 0, 100), func(w *world) { w.spec.Rollout.Analysis.Disabled = true }, promoted},
		"pollers lost":            {failing(0, 0, 0, 0), func(w *world) { w.editService = func(s *Service) { s.Pollers = nil } }, v1alpha1.ReasonPollersLost},
		"pollers unreadable":      {failing(0, 0, 0, 0), func(w *world) { w.serviceErr = errDown }, v1alpha1.ReasonReadFailed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, ramp(50))
			w.deploy("v2")
			if w.health = c.health; c.edit != nil {
				c.edit(w)
			}
			w.run(3 * time.Minute)
			require.Equal(t, c.want, w.plan.Report.Cause.Reason, w.plan.Report.Cause.Message)
			if w.plan.Report.State == Stalled {
				require.Equal(t, temporal.Routing{Current: "v1", Manager: identity, LastModifier: identity}, w.Routing)
				require.Zero(t, w.replicas("v2"))
			}
		})
	}
}

func TestUnknownStuckWorkflowsAreNeverReadAsNone(t *testing.T) {
	for name, c := range map[string]struct {
		err     error
		finding v1alpha1.Finding
		current string
	}{
		"counted":                {nil, v1alpha1.FindingHealthy, "v2"},
		"the server cannot tell": {fmt.Errorf("count: %w", temporal.ErrUnsupported), v1alpha1.FindingUnsupported, "v2"},
		"the read failed":        {errDown, v1alpha1.FindingUnreadable, "v1"},
	} {
		t.Run(name, func(t *testing.T) {
			w := ramping(t)
			w.health = failing(0, 100, 0, 100)
			w.health.Stuck = Read[map[string]int64](nil, c.err)
			w.run(time.Second)
			require.EqualValues(t, c.finding, w.plan.Report.Step.Analysis)
			w.run(3 * time.Minute)
			require.Equal(t, c.current, w.Routing.Current)
		})
	}
}

func TestFailedWorkflowsRollBackWhereStuckOnesCannotBeCounted(t *testing.T) {
	w := ramping(t)
	w.health = failing(30, 100, 0, 100)
	w.health.Stuck = Read[map[string]int64](nil, temporal.ErrUnsupported)
	w.run(time.Second)
	w.requireReport(Stalled, v1alpha1.ReasonWorkflowsFailing)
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
		p := newPlanner(epoch, spec, Snapshot{Target: "v2", Builds: []Build{{ID: "v2"}}})
		h := failing(0, 0, 0, 0)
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
			if p.compare(p.target(), h); p.target().Progress.Attempt.Failure.IsSet() {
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
