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
	require.False(t, w.control(v1alpha1.ControlPromoteFull, "v2").Accepted)

	w.control(v1alpha1.ControlRetry, "v2")
	require.EqualValues(t, 10, w.Routing.Percent)
	require.False(t, w.control(v1alpha1.ControlRetry, "v2").Accepted)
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
	w.polled = []temporal.QueueID{jobs}
	w.deploy("v2")
	w.control(v1alpha1.ControlPromoteFull, "v2")
	require.Empty(t, w.routes)
	w.polled = []temporal.QueueID{jobs, mail}
	w.run(3 * time.Second)
	require.Equal(t, []temporal.Route{{BuildID: "v2"}}, w.routes)
}

func TestControlsNeverLeakOntoTheNextBuild(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Strategy = v1alpha1.Manual })
	w.polled = nil
	w.deploy("v2")
	require.True(t, w.control(v1alpha1.ControlPromote, "v2").Accepted)
	w.polled = []temporal.QueueID{jobs, mail}
	w.deploy("v3")
	require.False(t, w.control(v1alpha1.ControlPromote, "v2").Accepted)
	w.run(15 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForPromotion)
	require.EqualValues(t, 1, w.replicas("v3"))

	w.control(v1alpha1.ControlPromote, "v3")
	require.Equal(t, []temporal.Route{{BuildID: "v3"}}, w.routes)
	require.False(t, w.control(v1alpha1.ControlAbort, "v3").Accepted)
}

func TestRequestsAreReadFromAnnotations(t *testing.T) {
	for _, control := range append([]v1alpha1.Control{v1alpha1.ControlWake, v1alpha1.ControlRelease, v1alpha1.ControlReclaim}, steering...) {
		require.Equal(t, []Request{{control, "v2"}}, Requests(map[string]string{string(control): " v2 ", "other": "v2"}))
	}
}

func TestControlActsOnceWhileItsAnnotationStays(t *testing.T) {
	w := newWorld(t, ramp(10, 25, 50))
	w.deploy("v2")
	w.annotationsStay, w.events = true, nil
	answer := w.control(v1alpha1.ControlPromote, "v2")
	w.run(time.Minute)
	require.EqualValues(t, 25, w.Routing.Percent)
	require.Equal(t, []Reply{{answer, "v2"}}, w.plan.Replies, "the same answer is given again")
	require.Equal(t, []v1alpha1.Reason{v1alpha1.ReasonControlAccepted}, w.events)

	w.Requests = nil
	w.run(time.Second)
	w.control(v1alpha1.ControlPromote, "v2")
	require.EqualValues(t, 50, w.Routing.Percent, "a new annotation is a new control")
}

func TestRefusalStandsWhileItsAnnotationStays(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.polled, w.annotationsStay = nil, true
	w.deploy("v2")
	require.False(t, w.control(v1alpha1.ControlPromote, "v2").Accepted)
	w.polled = []temporal.QueueID{jobs, mail}
	w.run(time.Minute)
	require.EqualValues(t, 10, w.Routing.Percent)
}

func TestRefusalSaysWhy(t *testing.T) {
	for why, c := range map[string]struct {
		request Request
		before  func(*world)
	}{
		`names build "v1"`:    {Request{v1alpha1.ControlPause, "v1"}, func(*world) {}},
		"has not failed":      {Request{v1alpha1.ControlRetry, "v2"}, func(*world) {}},
		"retry it first":      {Request{v1alpha1.ControlPromote, "v2"}, func(w *world) { w.control(v1alpha1.ControlAbort, "v2") }},
		"already Current":     {Request{v1alpha1.ControlAbort, "v2"}, func(w *world) { w.run(3 * time.Minute) }},
		"is being deleted":    {Request{v1alpha1.ControlPause, "v2"}, func(w *world) { w.delete(v1alpha1.DeletionDrain) }},
		"has no build yet":    {Request{v1alpha1.ControlPause, "v2"}, func(w *world) { w.Builds, w.Target = nil, "" }},
		`is no build "v9"`:    {Request{v1alpha1.ControlWake, "v9 1m"}, func(*world) {}},
		"Reclaim the routing": {Request{v1alpha1.ControlAbort, "v2"}, func(w *world) { w.Routing.Manager = "alice" }},
	} {
		t.Run(why, func(t *testing.T) {
			w := ramping(t)
			c.before(w)
			w.Requests = []Request{c.request}
			w.run(time.Second)
			require.Len(t, w.plan.Replies, 1)
			reply := w.plan.Replies[0]
			require.False(t, reply.Accepted)
			require.Contains(t, reply.Message, why)
			require.Empty(t, reply.StoredWith, "a refusal waits for no write")
		})
	}
}

func TestAbortIsRefusedOnlyIfAHeldRoutingWouldKeepItsRamp(t *testing.T) {
	w := ramping(t)
	w.control(v1alpha1.ControlRelease, "true")
	require.False(t, w.control(v1alpha1.ControlAbort, "v2").Accepted)
	require.Equal(t, Ramping, w.attempt().Phase)

	w.deploy("v3")
	require.True(t, w.control(v1alpha1.ControlAbort, "v3").Accepted)
}

func TestAbortActsOnTheReclaimThatArrivesWithIt(t *testing.T) {
	w := ramping(t)
	w.Routing.Manager = "alice"
	w.Requests = []Request{{v1alpha1.ControlAbort, "v2"}, {v1alpha1.ControlReclaim, "true"}}
	w.run(time.Second)
	require.Equal(t, temporal.Routing{Current: "v1", Manager: identity, LastModifier: identity}, w.Routing)
}

func TestAbortBeatsAPromoteThatArrivesWithIt(t *testing.T) {
	w := ramping(t)
	w.Requests = []Request{{v1alpha1.ControlAbort, "v2"}, {v1alpha1.ControlPromoteFull, "v2"}}
	w.run(time.Second)
	w.requireReport(Stalled, v1alpha1.ReasonAborted)
}

func TestRoutingIsLeftToWhoeverHoldsIt(t *testing.T) {
	for reason, take := range map[v1alpha1.Reason]func(*world){
		v1alpha1.ReasonManagedElsewhere: func(w *world) { w.Routing.Manager = "alice" },
		v1alpha1.ReasonChangedByHand:    func(w *world) { w.Routing = temporal.Routing{Current: "hotfix", LastModifier: "alice"} },
		v1alpha1.ReasonReleased:         func(w *world) { w.control(v1alpha1.ControlRelease, "true") },
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := newWorld(t)
			take(w)
			w.deploy("v2")
			w.run(11 * time.Minute)
			w.requireReport(Progressing, reason)
			require.Equal(t, v1alpha1.ControlReclaim, w.plan.Report.RoutingHeld.Awaits)
			require.NotEqual(t, identity, w.Routing.Manager)
			require.Empty(t, w.routes)
			require.EqualValues(t, 1, w.replicas("v2"), "scaling goes on")

			w.control(v1alpha1.ControlReclaim, "true")
			require.Equal(t, temporal.Routing{Current: "v2", Manager: identity, LastModifier: identity}, w.Routing)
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
