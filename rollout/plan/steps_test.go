package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestStepsAreTakenInOrderAndHeld(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.deploy("v2")
	require.Equal(t, "NothingLearnt", w.plan.Report.Step.Analysis)
	w.run(100 * time.Second)
	require.EqualValues(t, 10, w.Routing.Percent)
	w.run(2 * time.Minute)
	require.EqualValues(t, 50, w.Routing.Percent)
	w.run(30 * time.Second)
	require.Equal(t, []temporal.Route{{Ramp: true, BuildID: "v2", Percent: 10}, {Ramp: true, BuildID: "v2", Percent: 50}, {BuildID: "v2"}}, w.routes)
}

func TestDowntimeSkipsNoStep(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.deploy("v2")
	w.now = w.now.Add(time.Hour)
	w.ObservingSince = w.now
	w.run(119 * time.Second)
	require.EqualValues(t, 10, w.Routing.Percent)
	w.run(119 * time.Second)
	require.EqualValues(t, 50, w.Routing.Percent)
}

func TestLastStepLastsUntilFailingTasksCouldShow(t *testing.T) {
	w := newWorld(t, ramp(50))
	w.spec.Rollout.Steps[0].PauseDuration = v1alpha1.NewDuration(time.Second)
	w.deploy("v2")
	w.run(50 * time.Second)
	require.Equal(t, "v1", w.Routing.Current)
	w.run(30 * time.Second)
	require.Equal(t, "v2", w.Routing.Current)
}

func TestFirstBuildHasNothingToRampAgainst(t *testing.T) {
	w := newWorld(t, ramp(10))
	w.Builds, w.Routing = nil, temporal.Routing{}
	w.deploy("v1")
	require.Equal(t, []temporal.Route{{BuildID: "v1"}}, w.routes)
	require.Equal(t, identity, w.Routing.Manager)
}

func TestRevertingInMidRampClearsItAtOnce(t *testing.T) {
	for _, next := range []string{"v1", "v3"} {
		w := newWorld(t, ramp(50))
		w.deploy("v2")
		w.apply(next)
		w.run(time.Second)
		require.Equal(t, &temporal.Route{Ramp: true}, w.plan.Route, next)
	}
}

func TestGoingBackSkipsStepsAndGateOnlyWithinTheWindow(t *testing.T) {
	for after, direct := range map[time.Duration]bool{time.Minute: true, 2 * time.Hour: false} {
		w := newWorld(t)
		w.deploy("v2")
		ramp(10)(&w.spec)
		gated(&w.spec)
		w.now = w.now.Add(after)
		w.deploy("v1")
		require.Equal(t, direct, w.Routing.Current == "v1")
		require.Equal(t, direct, len(w.gates) == 0)
	}
}

func TestGateComesBeforeTraffic(t *testing.T) {
	for eachStep, runs := range map[bool]int{false: 1, true: 3} {
		w := newWorld(t, ramp(10, 50), gated)
		w.spec.Rollout.Gate.EachStep = eachStep
		w.deploy("v2")
		w.Builds[0].Version.Status = temporal.Drained // As server 1.32 reports a gated candidate.
		w.run(3 * time.Minute)
		w.requireReport(Progressing, v1alpha1.ReasonWaitingForGate)
		require.Empty(t, w.routes)
		for range 3 {
			w.endGates(temporal.Completed)
			w.run(2 * time.Minute)
		}
		require.Equal(t, "v2", w.Routing.Current)
		require.Len(t, w.gates, runs)
	}
}

func TestFailedGateRunsAgainOnlyWhenAllowed(t *testing.T) {
	w := newWorld(t, gated)
	w.spec.Rollout.Gate.Retries = 1
	w.deploy("v2")
	w.endGates(temporal.TimedOut)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForGate)
	w.endGates(temporal.Failed)
	w.run(time.Minute)
	w.requireReport(Stalled, v1alpha1.ReasonGateFailed)
	require.Len(t, w.gates, 2)

	w.control(v1alpha1.ControlRetry, "v2")
	w.endGates(temporal.Completed)
	require.Equal(t, "v2", w.Routing.Current)
}

func TestStepsAreFollowedOrTheirSkippingIsTold(t *testing.T) {
	for strategy, ramps := range map[v1alpha1.Strategy]bool{"": true, v1alpha1.AllAtOnce: false} {
		w := newWorld(t, ramp(10), func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Strategy = strategy })
		w.deploy("v2")
		require.Equal(t, ramps, w.Routing.Ramping == "v2")
		require.Equal(t, !ramps, slices.Contains(w.events, v1alpha1.ReasonStepsSkipped))
	}
}

func TestBuildTakesNoQueueOfAnotherDeploymentUnlessTheSpecSaysSo(t *testing.T) {
	w := newWorld(t)
	w.editService = func(s *Service) { s.Owners = map[temporal.QueueID]string{mail: "production/orders"} }
	w.deploy("v2")
	w.run(time.Hour)
	w.requireReport(Stalled, v1alpha1.ReasonTaskQueueTaken)
	require.Contains(t, w.plan.Report.Cause.Message, `"mail", which worker deployment "production/orders" serves`)
	require.Empty(t, w.routes)
	w.spec.TakeOverTaskQueues = []string{"ma*"}
	w.run(10 * time.Second)
	w.requireReport(Ready, v1alpha1.ReasonLive)
}
