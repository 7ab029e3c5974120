package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestIdleDeployGoesLiveAndBackToZero(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.MinCount = 3 })
	w.deploy("v2")
	require.Equal(t, []temporal.Route{{BuildID: "v2"}}, w.routes)
	w.requireReport(Ready, v1alpha1.ReasonLive)
	require.Zero(t, w.replicas("v2"))
	require.Equal(t, "Asleep", w.plan.Report.Versions[0].Pools[0].Reason)

	w.drain("v1")
	w.run(2 * time.Minute)
	require.Equal(t, []Action{DeleteObjects, DeleteRecord, DeleteRevision}, w.removal)
	require.Equal(t, []v1alpha1.Reason{v1alpha1.ReasonNewTarget, v1alpha1.ReasonDraining, v1alpha1.ReasonDrained}, w.events)

	atRest := w.plan
	w.run(time.Minute)
	require.Equal(t, atRest, w.plan)
	require.Zero(t, atRest.Recheck)
}

func TestPromotionWaitsForALateQueueAndNamesIt(t *testing.T) {
	w := newWorld(t)
	w.polled = []temporal.QueueID{jobs}
	w.deploy("v2")
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForPollers)
	require.Contains(t, w.plan.Report.Cause.Message, `"mail"`)
	require.LessOrEqual(t, w.plan.Recheck, 3*time.Second)

	w.polled = []temporal.QueueID{jobs, mail}
	w.run(3 * time.Second)
	require.Equal(t, "v2", w.Routing.Current)
}

// Its pod has long been ready, and the kubelet takes a moment to report its death.
func TestSlowStarterThatDiesAtItsFirstPollIsNotPromoted(t *testing.T) {
	w := newWorld(t)
	w.polled = nil
	w.deploy("v2")
	w.polled = []temporal.QueueID{jobs, mail}
	w.run(2 * time.Second)
	w.Builds[0].Pools[0].Pods[0] = Pod{Crash: "exited with code 1"}
	w.run(time.Minute)
	require.Empty(t, w.routes)
}

func TestOnlyLivePollersCount(t *testing.T) {
	for name, c := range map[string]struct {
		edit     func(now time.Time, s *Service)
		promoted bool
	}{
		"an idle poller, a minute old":  {func(now time.Time, s *Service) { s.Pollers[1].LastAccess = now.Add(-time.Minute) }, true},
		"polled once and died":          {func(_ time.Time, s *Service) { s.Pollers[1].LastAccess = epoch }, false},
		"unversioned":                   {func(_ time.Time, s *Service) { s.Pollers[1].BuildID = "" }, false},
		"another type of the same name": {func(_ time.Time, s *Service) { s.Pollers[1].Queue.Type = temporal.Workflow }, false},
		"its worker said that it stopped": {func(now time.Time, s *Service) {
			s.Heartbeats = []temporal.Heartbeat{{Origin: s.Pollers[1].Origin(), TaskQueue: "mail", SentAt: now, Stopped: true}}
		}, false},
		"too busy to poll": {func(now time.Time, s *Service) {
			s.Heartbeats = []temporal.Heartbeat{{Origin: s.Pollers[1].Origin(), TaskQueue: "mail", SentAt: now, Activity: temporal.Slots{Used: 1}}}
			s.Pollers = s.Pollers[:1]
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.editService = func(s *Service) { c.edit(w.now, s) }
			w.apply("v2")
			w.run(2 * time.Minute)
			require.Equal(t, c.promoted, w.Routing.Current == "v2")
		})
	}
}

func TestIgnoredQueuesNeverBlock(t *testing.T) {
	for glob, ignored := range map[string]bool{"mail": true, "m*": true, "ma?l": true, "ma": false, "m.il": false} {
		w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.IgnoredTaskQueues = []string{glob} })
		w.polled = []temporal.QueueID{jobs}
		w.deploy("v2")
		if ignored {
			require.Equal(t, []temporal.Route{{BuildID: "v2", SkipGuard: true}}, w.routes, glob)
		} else {
			require.Empty(t, w.routes, glob)
		}
	}
}

func TestEachFaultStallsWithItsOwnReason(t *testing.T) {
	for reason, fault := range map[v1alpha1.Reason]func(*world){
		v1alpha1.ReasonPodsCrashing:         func(w *world) { w.editPod = func(p *Pod) { *p = Pod{Crash: "exited with code 1"} } },
		v1alpha1.ReasonPodsNotReady:         func(w *world) { w.editPod = func(p *Pod) { *p = Pod{Problem: "ImagePullBackOff"} } },
		v1alpha1.ReasonInsufficientCapacity: func(w *world) { w.room = 0 },
		v1alpha1.ReasonNoPollers:            func(w *world) { w.polled = nil },
		v1alpha1.ReasonGateTimedOut:         func(w *world) { gated(&w.spec) },
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := newWorld(t)
			fault(w)
			w.apply("v2")
			w.run(599 * time.Second)
			require.Equal(t, Progressing, w.plan.Report.State)
			w.run(10 * time.Second)
			w.requireReport(Stalled, reason)
			require.Empty(t, w.routes)
			require.Zero(t, w.replicas("v2"))

			w.apply("v3")
			w.run(10 * time.Second)
			require.Nil(t, w.build("v2"), "a failed build that never served goes at once")
		})
	}
}

func TestRestartedPodMustStayUpBeforeItCounts(t *testing.T) {
	w := newWorld(t)
	w.editPod = func(p *Pod) { p.Restarts = 1 }
	w.deploy("v2")
	require.Empty(t, w.routes)
	w.run(time.Minute)
	require.Equal(t, "v2", w.Routing.Current)
}

func TestBuildThatKEDACouldNotWakeIsNotPromoted(t *testing.T) {
	w := newWorld(t)
	w.apply("v2")
	w.Builds[0].Pools[0].AwaitingKEDASince = w.now
	w.run(11 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForKEDA)
	require.Empty(t, w.routes)
}

func TestPromotionWaitsForEveryPool(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) {
		s.Pools = []v1alpha1.Pool{
			{Name: "flows", TaskQueues: []string{"jobs"}},
			{Name: "mail", TaskQueues: []string{"mail"}, Scaling: &v1alpha1.Scaling{MinCount: 3, MaxReplicas: 3}},
		}
	})
	w.room, w.polled = 2, []temporal.QueueID{jobs, mail, {Name: "stray", Type: temporal.Activity}}
	w.deploy("v2")
	require.Contains(t, w.plan.Report.Cause.Message, "v2-mail has 2 of the 3")

	w.room = 3
	w.run(10 * time.Second)
	w.requireReport(Progressing, v1alpha1.ReasonUnassignedTaskQueue)

	w.spec.IgnoredTaskQueues = []string{"stray"}
	w.run(3 * time.Second)
	require.Equal(t, "v2", w.Routing.Current)
}

func TestRefusedPromotionIsNotToldAsADrain(t *testing.T) {
	w := newWorld(t)
	w.apply("v2")
	w.Builds[0].Progress.Served = true // It is stored before the call that Temporal refuses.
	w.run(2 * time.Second)
	require.NotContains(t, w.events, v1alpha1.ReasonDrained)
}

func TestSupersededBuildIsNotReportedAsKeptWarm(t *testing.T) {
	w := newWorld(t, gated)
	w.deploy("v2")
	require.Equal(t, "RolloutTarget", w.plan.Report.Versions[0].Pools[0].Reason)

	w.apply("v3")
	w.run(time.Second)
	require.Equal(t, "Cooldown", w.plan.Report.Versions[1].Pools[0].Reason)
}

// The pods that are ready and polling are about to go, so they say nothing of the build.
func TestTargetIsNeitherGatedNorPromotedWhileItsPodsAreReplaced(t *testing.T) {
	w := newWorld(t, gated)
	w.apply("v2")
	replacing := func(on bool) {
		w.Builds[0].Pools[0].Outdated = on
		w.run(15 * time.Second)
	}
	replacing(true)
	w.requireReport(Progressing, v1alpha1.ReasonReplacingPods)
	require.Empty(t, w.gates)

	replacing(false)
	replacing(true)
	w.endGates(temporal.Completed)
	require.Empty(t, w.routes)

	replacing(false)
	require.Equal(t, "v2", w.Routing.Current)
}

func TestReplacementThatNeverEndsFailsTheTarget(t *testing.T) {
	w := newWorld(t)
	w.apply("v2")
	w.Builds[0].Pools[0].OldPods = 1
	w.run(11 * time.Minute)
	w.requireReport(Stalled, v1alpha1.ReasonPodsNotReady)
}

func TestEditedTemplateHoldsTheTraffic(t *testing.T) {
	w := newWorld(t)
	w.apply("v2")
	w.Builds[0].Pools[0].Edited = true
	w.run(time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonReplacingPods)
	require.Empty(t, w.routes)
}

func TestLaggingStatusCountsOnlyAfterANewTemplate(t *testing.T) {
	w := newWorld(t)
	report := func(outdated, lags bool) v1alpha1.Reason {
		w.Builds[0].Pools[0].Outdated, w.Builds[0].Pools[0].StatusLags = outdated, lags
		w.run(time.Second)
		return w.plan.Report.Cause.Reason
	}
	require.Equal(t, v1alpha1.ReasonLive, report(false, true))
	require.Equal(t, v1alpha1.ReasonReplacingPods, report(true, false))
	require.Equal(t, v1alpha1.ReasonReplacingPods, report(false, true))
	require.Equal(t, v1alpha1.ReasonLive, report(false, false))
}

func TestPodCountsAsCrashingUntilItHasRunForAWhile(t *testing.T) {
	w := newWorld(t)
	w.editPod = func(p *Pod) { *p = Pod{Crash: "exited with code 1", RunningAgainSince: w.now} }
	w.deploy("v2")
	w.requireReport(Progressing, v1alpha1.ReasonPodsCrashing)
	w.run(RecoveryTime)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForPods)
}
