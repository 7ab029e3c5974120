package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// watched is a world in which v2 has just become Current, and has work. v1 is asleep.
func watched(t *testing.T, edits ...func(*v1alpha1.WorkerRolloutSpec)) *world {
	w := newWorld(t, edits...)
	w.demand["v2"] = 2
	w.deploy("v2")
	w.requireReport(Ready, v1alpha1.ReasonLive)
	w.routes, w.events = nil, nil
	return w
}

func TestWatchJudgesAPromotedBuild(t *testing.T) {
	const kept = v1alpha1.ReasonLive
	for name, c := range map[string]struct {
		health Health
		edit   func(*world)
		want   v1alpha1.Reason
	}{
		"healthy":                     {failing(0, 100, 0, 100), nil, kept},
		"fails 30%":                   {failing(30, 100, 0, 100), nil, v1alpha1.ReasonWorkflowsFailing},
		"fails as often as before":    {failing(33, 100, 30, 100), nil, kept},
		"fails 30%, with no record":   {failing(30, 100, 0, 0), nil, kept},
		"fails all, with no record":   {failing(30, 30, 0, 0), nil, v1alpha1.ReasonWorkflowsFailing},
		"fails all, as a few did":     {failing(30, 30, 3, 3), nil, kept},
		"panics, with no record":      {stuck(5, 0, 0), nil, v1alpha1.ReasonWorkflowTasksFailing},
		"activities fail":             {retrying(Tally{10, 10}, Tally{0, 100}), nil, v1alpha1.ReasonActivitiesFailing},
		"none finishes":               {unfinished(Tally{30, 30}, Tally{0, 100}), nil, v1alpha1.ReasonWorkflowsNotFinishing},
		"none finishes, with no past": {unfinished(Tally{30, 30}, Tally{}), nil, kept},
		"pods crash":                  {Health{}, crashLoops, v1alpha1.ReasonPodsCrashing},
		"unreadable":                  {Health{}, func(w *world) { w.healthErr = errDown }, kept},
		"turned off":                  {failing(99, 99, 0, 99), func(w *world) { w.spec.Rollout.Analysis.AfterPromotion = v1alpha1.NewDuration(0) }, kept},
		"the last good build is gone": {failing(99, 99, 0, 99), func(w *world) { w.Builds = w.Builds[:1] }, kept},
	} {
		t.Run(name, func(t *testing.T) {
			w := watched(t)
			if w.health = c.health; c.edit != nil {
				c.edit(w)
			}
			for range 25 * time.Minute / time.Second {
				if w.run(time.Second); w.plan.Report.State == Stalled {
					w.health = Health{}
				}
			}
			require.Equal(t, c.want, w.plan.Report.Cause.Reason, w.plan.Report.Cause.Message)
			require.Equal(t, c.want == kept, w.Routing.Current == "v2")
			require.Nil(t, w.plan.Report.Watch)
		})
	}
}

func TestActivitiesThatAlwaysPollByRetryingAreNoFault(t *testing.T) {
	w := newWorld(t)
	w.demand["v2"], w.health = 1, retrying(Tally{}, Tally{30, 3600})
	w.deploy("v2")
	w.health = retrying(Tally{30, 32}, Tally{0, 3600})
	w.run(time.Minute)
	w.requireReport(Ready, v1alpha1.ReasonLive)
}

func TestBriefTroubleWithActivitiesRollsNothingBack(t *testing.T) {
	w := watched(t)
	for range 3 {
		w.health = retrying(Tally{10, 10}, Tally{0, 100})
		w.run(15 * time.Second)
		require.EqualValues(t, v1alpha1.FindingSuspect, w.plan.Report.Watch.Analysis)
		w.health = failing(0, 30, 0, 100)
		w.run(10 * time.Second)
	}
	require.Empty(t, w.routes)
}

func TestLastGoodBuildIsWarmedBeforeItGetsTheTraffic(t *testing.T) {
	w := watched(t)
	w.health, w.room = failing(30, 30, 0, 100), 0
	w.run(50 * time.Second)
	w.requireReport(Stalled, v1alpha1.ReasonWorkflowsFailing)
	require.Equal(t, "v2", w.Routing.Current)
	require.EqualValues(t, 2, w.replicas("v1"))
	w.health, w.room = Health{}, 10
	w.run(3 * time.Second)
	require.Equal(t, "v1", w.Routing.Current)
}

func TestSharedFailureMovesTrafficOnce(t *testing.T) {
	w := watched(t)
	w.demand["v1"], w.health = 1, retrying(Tally{30, 30}, Tally{0, 100})
	w.run(30 * time.Minute)
	w.requireReport(Stalled, v1alpha1.ReasonSharedFailure)
	require.Len(t, w.routes, 1)
}

func TestIdleBuildSleepsThroughItsWatch(t *testing.T) {
	w := newWorld(t)
	w.deploy("v2")
	w.looks = 0
	w.run(9 * time.Minute)
	require.NotNil(t, w.plan.Report.Watch)
	require.Zero(t, w.replicas("v2"))
	require.Zero(t, w.looks)
	w.run(time.Minute)
	require.Nil(t, w.plan.Report.Watch)
	require.Contains(t, w.events, v1alpha1.ReasonWatchEnded)
}

func TestGoingBackByTemplateIsNotUndoneByAWatch(t *testing.T) {
	w := watched(t)
	w.demand["v1"] = 1
	w.deploy("v1")
	w.health = failing(30, 30, 0, 100)
	w.run(time.Minute)
	require.Equal(t, "v1", w.Routing.Current)
}

func TestChecksJudgeAStepAndAWatch(t *testing.T) {
	latency := v1alpha1.Check{Name: "mine", Prometheus: &v1alpha1.PrometheusCheck{}, Min: "0.1", Max: "0.5"}
	smoke := v1alpha1.Check{Name: "mine", HTTP: &v1alpha1.HTTPCheck{}}
	const passes, fails, holds = v1alpha1.ReasonLive, v1alpha1.ReasonCheckFailed, v1alpha1.ReasonRamping
	for name, c := range map[string]struct {
		check  v1alpha1.Check
		result CheckResult
		want   v1alpha1.Reason
	}{
		"within bounds":  {latency, CheckResult{Values: []float64{0.1, 0.5}}, passes},
		"one is above":   {latency, CheckResult{Values: []float64{0.2, 0.6}}, fails},
		"one is below":   {latency, CheckResult{Values: []float64{0.2, 0}}, fails},
		"no value":       {latency, CheckResult{}, holds},
		"no reply":       {latency, CheckResult{Err: errDown}, holds},
		"a good verdict": {smoke, CheckResult{Status: 204}, passes},
		"a bad verdict":  {smoke, CheckResult{Status: 422}, fails},
		"a broken proxy": {smoke, CheckResult{Status: 502}, holds},
		"a wrong token":  {smoke, CheckResult{Status: 401}, holds},
		"a redirect":     {smoke, CheckResult{Status: 302}, holds},
	} {
		t.Run(name, func(t *testing.T) {
			step, watch := ramping(t), watched(t)
			for _, w := range []*world{step, watch} {
				w.spec.Rollout.Analysis.Checks, w.Checks = []v1alpha1.Check{c.check}, map[string]CheckResult{"mine": c.result}
				w.run(10 * time.Second)
				require.Empty(t, w.routes, "one bad value decides nothing")
				w.run(3 * time.Minute)
			}
			require.Equal(t, c.want, step.plan.Report.Cause.Reason)
			require.Equal(t, c.want == fails, watch.Routing.Current == "v1")
		})
	}
}

func TestWatchKnowsABuildThatWasRolledBack(t *testing.T) {
	w := watched(t)
	require.False(t, w.build("v2").Progress.Attempt.Watch.Again)
	w.control(v1alpha1.ControlRollback, "v1")
	w.deploy("v1")
	w.deploy("v2")
	require.True(t, w.build("v2").Progress.Attempt.Watch.Again)
}
