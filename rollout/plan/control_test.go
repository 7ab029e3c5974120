package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestPauseHoldsARampPastEveryDeadline(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.deploy("v2")
	w.control(v1alpha1.ControlPause, "v2")
	w.run(15 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonPaused)
	require.EqualValues(t, 10, w.Routing.Percent)
	w.control(v1alpha1.ControlResume, "v2")
	require.EqualValues(t, 50, w.Routing.Percent)
}

func TestAbortWorksWhilePausedAndRetryStartsOver(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.deploy("v2")
	w.control(v1alpha1.ControlPromote, "v2")
	w.control(v1alpha1.ControlPause, "v2")
	w.control(v1alpha1.ControlAbort, "v2")
	w.requireReport(Stalled, v1alpha1.ReasonAborted)
	require.Empty(t, w.Routing.Ramping)
	require.Equal(t, v1alpha1.ReasonControlRefused, w.control(v1alpha1.ControlPromoteFull, "v2"))

	w.control(v1alpha1.ControlRetry, "v2")
	require.EqualValues(t, 10, w.Routing.Percent)
	require.Equal(t, v1alpha1.ReasonControlRefused, w.control(v1alpha1.ControlRetry, "v2"))
}

func TestStepWithoutAPauseWaitsForAPromote(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.spec.Rollout.Steps[0].PauseDuration = nil
	w.deploy("v2")
	w.run(15 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForPromotion)
	w.control(v1alpha1.ControlPromote, "v2")
	require.EqualValues(t, 50, w.Routing.Percent)
}

func TestFullPromoteSkipsStepsAndGateButNotPollers(t *testing.T) {
	w := newWorld(t, ramp(10, 50), gated)
	w.polled = []Queue{jobs}
	w.deploy("v2")
	w.control(v1alpha1.ControlPromoteFull, "v2")
	require.Empty(t, w.routes)
	w.polled = []Queue{jobs, mail}
	w.run(3 * time.Second)
	require.Equal(t, []temporal.Route{{BuildID: "v2"}}, w.routes)
}

func TestControlsNeverLeakOntoTheNextBuild(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Strategy = v1alpha1.Manual })
	w.polled = nil
	w.deploy("v2")
	require.Equal(t, v1alpha1.ReasonControlAccepted, w.control(v1alpha1.ControlPromote, "v2"))
	w.polled = []Queue{jobs, mail}
	w.deploy("v3")
	require.Equal(t, v1alpha1.ReasonControlRefused, w.control(v1alpha1.ControlPromote, "v2"))
	w.run(15 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForPromotion)
	require.EqualValues(t, 1, w.replicas("v3"))

	w.control(v1alpha1.ControlPromote, "v3")
	require.Equal(t, []temporal.Route{{BuildID: "v3"}}, w.routes)
	require.Equal(t, v1alpha1.ReasonControlRefused, w.control(v1alpha1.ControlAbort, "v3"))
}

func TestControlActsOnceWhileItsAnnotationStays(t *testing.T) {
	for _, control := range controls {
		requests := Requests(map[string]string{string(control): " v2 ", "other": "v2"})
		require.Equal(t, []Request{{control, "v2"}}, requests)
		once, events := Control(epoch, v1alpha1.Progressive, "v2", Progress{Attempt: Attempt{StepPercent: 10}}, requests)
		require.Len(t, events, 1)

		once.Attempt.StepPercent = 50
		twice, events := Control(epoch.Add(time.Hour), v1alpha1.Progressive, "v2", once, requests)
		require.Equal(t, once, twice, control)
		require.Empty(t, events)
	}
}

func TestAbortBeatsAPromoteThatArrivesWithIt(t *testing.T) {
	requests := Requests(map[string]string{string(v1alpha1.ControlAbort): "v2", string(v1alpha1.ControlPromoteFull): "v2"})
	progress, _ := Control(epoch, v1alpha1.Progressive, "v2", Progress{}, requests)
	require.Equal(t, v1alpha1.ReasonAborted, progress.Attempt.Failure.Reason)
}

func TestRoutingIsLeftToWhoeverHoldsIt(t *testing.T) {
	for reason, take := range map[Reason]func(*world){
		v1alpha1.ReasonManagedElsewhere: func(w *world) { w.Routing.Manager = "alice" },
		v1alpha1.ReasonChangedByHand:    func(w *world) { w.Routing = Routing{Current: "hotfix", LastModifier: "alice"} },
		v1alpha1.ReasonReleased:         func(w *world) { w.control(v1alpha1.ControlRelease, "true") },
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := newWorld(t)
			take(w)
			w.deploy("v2")
			w.run(11 * time.Minute)
			w.requireReport(Progressing, reason)
			require.Contains(t, w.plan.Report.RoutingHeld.Message, v1alpha1.ControlReclaim)
			require.NotEqual(t, identity, w.Routing.Manager)
			require.Empty(t, w.routes)
			require.EqualValues(t, 1, w.replicas("v2"), "scaling goes on")

			w.control(v1alpha1.ControlReclaim, "true")
			require.Equal(t, Routing{Current: "v2", Manager: identity, LastModifier: identity}, w.Routing)
			require.Zero(t, w.plan.Report.RoutingHeld)
		})
	}
}

func TestUnsetIdentityIsNotSnatchedBack(t *testing.T) {
	w := newWorld(t)
	w.Routing.Manager = ""
	w.run(time.Minute)
	require.Empty(t, w.Routing.Manager)
	w.deploy("v2")
	require.Equal(t, "v2", w.Routing.Current)
}

func TestAdoptionTakesTheIdentityOnlyFromTheFormerController(t *testing.T) {
	for manager, want := range map[string]string{
		"twc/temporal-system": identity, "twc/temporal-system/0e5a1c52-7a52-4f0e-9d0b-0c3f1f0f6a11": identity, "temporal-worker-controller": identity,
		"": "", "on-call": "on-call", "neaptide/shop/other/uid": "neaptide/shop/other/uid",
	} {
		w := newWorld(t)
		w.Routing.Manager, w.Builds[0].Progress.Manager = manager, Manager{Adopted: true}
		w.run(5 * time.Second)
		require.Equal(t, want, w.Routing.Manager)
		require.False(t, w.Builds[0].Progress.Manager.Adopted)
	}
}
