package plan

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// failing is the health of two builds of which no workflow is stuck.
func failing(targetFailed, targetStarted, currentFailed, currentStarted int64) Health {
	return Health{
		Subject:  Record{Outcomes: temporal.Outcomes{Started: targetStarted, Failed: targetFailed}},
		Baseline: Record{Outcomes: temporal.Outcomes{Started: currentStarted, Failed: currentFailed}},
	}
}

func stuck(target, current, currentStarted int64) Health {
	h := failing(0, 0, 0, currentStarted)
	h.Subject.Stuck, h.Baseline.Stuck = target, current
	return h
}

func retrying(target, current Tally) Health {
	h := failing(0, target.All, 0, current.All)
	h.Subject.Retrying, h.Baseline.Retrying = target, current
	return h
}

func unfinished(target, current Tally) Health {
	h := failing(0, target.All, 0, current.All)
	h.Subject.Unfinished, h.Baseline.Unfinished = target, current
	return h
}

// crashLoops makes the pods of v2 crash again and again, while one poll of theirs stays listed.
func crashLoops(w *world) {
	for i := range w.build("v2").Pools[0].Pods {
		pod := &w.build("v2").Pools[0].Pods[i]
		pod.Restarts, pod.Crash = 3, "container worker exited with code 2"
	}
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
		"activities fail":         {retrying(Tally{35, 35}, Tally{0, 39}), nil, v1alpha1.ReasonActivitiesFailing},
		"activities fail on both": {retrying(Tally{35, 35}, Tally{38, 39}), nil, promoted},
		"5% of them on both":      {retrying(Tally{4, 60}, Tally{2, 60}), nil, promoted},
		"none finishes":           {unfinished(Tally{35, 35}, Tally{0, 39}), nil, v1alpha1.ReasonWorkflowsNotFinishing},
		"both take long":          {unfinished(Tally{35, 35}, Tally{39, 39}), nil, promoted},
		"pods crash":              {Health{}, crashLoops, v1alpha1.ReasonPodsCrashing},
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
			w.health.StuckErr = c.err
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
	w.health.StuckErr = temporal.ErrUnsupported
	w.run(time.Second)
	w.requireReport(Stalled, v1alpha1.ReasonWorkflowsFailing)
}

func TestNobodyIsAdvisedToPromoteASuspectBuild(t *testing.T) {
	w := newWorld(t, ramp(50), func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Steps[0].PauseDuration = nil })
	w.deploy("v2")
	require.Equal(t, v1alpha1.ControlPromote, w.plan.Report.Cause.Awaits)
	w.health = failing(8, 8, 0, 100)
	w.run(10 * time.Second)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForPromotion)
	require.Empty(t, w.plan.Report.Cause.Awaits)
}

func TestOddsOfChance(t *testing.T) {
	require.InEpsilon(t, 1.0/3432, oddsOfChance(7, 7, 0, 7), 1e-6)
	require.InEpsilon(t, 17.0/70, oddsOfChance(3, 4, 1, 4), 1e-6)
	require.InDelta(t, 1, oddsOfChance(0, 0, 0, 0), 0)
	require.Less(t, oddsOfChance(300_000, 1_000_000, 10_000, 1_000_000), 1e-9)
}
