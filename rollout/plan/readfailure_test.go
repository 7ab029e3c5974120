package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestFailedReadsDoNotCountTowardTheDeadline(t *testing.T) {
	w := newWorld(t, gated)
	w.serviceErr = errDown
	w.apply("v2")
	w.run(11 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonReadFailed)

	w.serviceErr = nil
	w.run(5 * time.Second)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForGate)
}

func TestFailedReadDoesNotShrinkAWarmingTarget(t *testing.T) {
	w := newWorld(t)
	w.demand["v1"], w.room = 10, 6
	w.deploy("v2")
	require.EqualValues(t, 10, w.replicas("v2"))

	w.serviceErr = errDown
	w.run(30 * time.Second)
	require.EqualValues(t, 10, w.replicas("v2"))
}

func unreachable(w *world) { w.Unread = Because(v1alpha1.Reason(temporal.Unreachable), "no answer") }

func TestNothingChangesWhileTemporalIsUnread(t *testing.T) {
	w := ramping(t)
	before := slices.Clone(w.Builds)
	unreachable(w)
	w.run(time.Hour)
	w.requireReport(Progressing, w.Unread.Reason)
	require.Equal(t, before, w.Builds)
	require.Nil(t, w.plan.Report.Routing)
	require.Equal(t, []Action{Leave, Leave}, []Action{w.plan.Builds[0].Action, w.plan.Builds[1].Action})
	require.Equal(t, afterAWait, w.plan.Recheck)
}

func TestAbortIsKeptUntilTemporalAnswers(t *testing.T) {
	w := ramping(t)
	unreachable(w)
	require.True(t, w.control(v1alpha1.ControlAbort, "v2").Accepted)
	w.requireReport(Stalled, v1alpha1.ReasonAborted)
	require.Contains(t, w.plan.Report.Cause.Message, "no answer")

	w.Unread = Cause{}
	w.run(time.Second)
	require.Empty(t, w.Routing.Ramping)
}

func TestReturningTargetKeepsItsPodsWhileTemporalIsUnread(t *testing.T) {
	w := replaced(t)
	unreachable(w)
	w.deploy("v1")
	require.True(t, w.build("v1").Pools[0].MarkedTarget)

	w.deploy("v3")
	require.False(t, w.build("v3").HasObjects, "a new build waits")
}

func TestDeploymentWithACurrentBuildMustStayAwayToCountAsGone(t *testing.T) {
	w := newWorld(t)
	w.AbsentSince, w.Routing, w.Builds[0].Version, w.polled = w.now, temporal.Routing{}, temporal.Version{Status: temporal.NotRegistered}, nil
	w.run(absencePatience - time.Second)
	w.requireReport(Progressing, v1alpha1.ReasonReadFailed)
	require.True(t, w.Builds[0].Progress.IsCurrent)
	w.run(time.Second)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForPods)
}
