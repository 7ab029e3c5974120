package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestAttemptGoesThroughItsPhasesInOrder(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.apply("v2")
	var phases []Phase
	for range 300 {
		w.run(time.Second)
		phases = append(phases, w.attempt().Phase)
		if route := w.plan.Route; route != nil && !route.Ramp {
			require.Equal(t, Promoting, w.attempt().Phase, "it is stored before Temporal is asked")
		}
	}
	require.Equal(t, []Phase{Preparing, Ramping, Promoting, Promoted}, slices.Compact(phases))
}

// promoting is a world in which Temporal has been asked to make v2 Current, and has not done so yet.
func promoting(t *testing.T) *world {
	w := newWorld(t)
	w.routeInFlight = true
	w.deploy("v2")
	require.Equal(t, Promoting, w.attempt().Phase)
	w.routeInFlight = false
	return w
}

func TestAbortComesTooLateForAPromotionThatIsSeen(t *testing.T) {
	w := promoting(t)
	w.Routing.Current, w.Routing.LastModifier = "v2", identity
	require.False(t, w.control(v1alpha1.ControlAbort, "v2").Accepted)
	w.requireReport(Ready, v1alpha1.ReasonLive)
	require.Empty(t, w.routes)
}

func TestPromotionThatLandsAfterAnAbortIsUndone(t *testing.T) {
	w := promoting(t)
	require.True(t, w.control(v1alpha1.ControlAbort, "v2").Accepted)
	w.Routing.Current, w.Routing.LastModifier = "v2", identity
	w.run(time.Second)
	require.True(t, w.plan.Withdrawal)
	w.run(time.Minute)
	require.Equal(t, []temporal.Route{{BuildID: "v1", SkipGuard: true}}, w.routes)
	w.requireReport(Stalled, v1alpha1.ReasonAborted)
	require.Zero(t, w.replicas("v2"))
}

func TestAbortedBuildThatAPersonMakesCurrentStays(t *testing.T) {
	w := promoting(t)
	w.control(v1alpha1.ControlAbort, "v2")
	w.Routing.Current, w.Routing.LastModifier = "v2", "alice"
	w.run(time.Minute)
	require.Empty(t, w.routes)
	w.requireReport(Ready, v1alpha1.ReasonLive)
}

func TestOnlyATargetThatWaitsForUsHurries(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Strategy = v1alpha1.Manual })
	require.False(t, w.plan.Hurry, "at rest")
	w.polled = nil
	w.deploy("v2")
	require.False(t, w.plan.Hurry, "waiting for a person")
	w.control(v1alpha1.ControlPromote, "v2")
	require.True(t, w.plan.Hurry)

	w = ramping(t)
	w.control(v1alpha1.ControlPause, "v2")
	require.True(t, w.plan.Hurry, "a paused ramp is still watched")
}
