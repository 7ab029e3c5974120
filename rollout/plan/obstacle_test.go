package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// underEachObstacle runs a test for each. The world's invariants check that no traffic is given, and no object created or deleted.
func underEachObstacle(t *testing.T, test func(t *testing.T, obstruct func(*world))) {
	for name, obstruct := range map[string]func(*world){
		"invalid spec":        func(w *world) { w.Obstacle = CheckSpec(&w.spec, errDown) },
		"connection fallback": func(w *world) { w.Obstacle.Cause = Because(v1alpha1.ReasonConnectionNotFound, "%v", errDown) },
		"objects unread": func(w *world) {
			w.ObjectsUnread, w.Obstacle.Cause = errDown, Because(v1alpha1.ReasonReconcileFailed, "%v", errDown)
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, obstruct) })
	}
}

func TestAbortWorksUnderAnObstacle(t *testing.T) {
	underEachObstacle(t, func(t *testing.T, obstruct func(*world)) {
		w := ramping(t)
		obstruct(w)
		require.True(t, w.control(v1alpha1.ControlAbort, "v2").Accepted)
		require.Equal(t, []temporal.Route{{Ramp: true}}, w.routes)
		w.requireReport(Stalled, v1alpha1.ReasonAborted)
		require.Contains(t, w.plan.Report.Cause.Message, errDown.Error())
	})
}

func TestRollbackWorksUnderAnObstacle(t *testing.T) {
	underEachObstacle(t, func(t *testing.T, obstruct func(*world)) {
		w := ramping(t)
		obstruct(w)
		w.health = failing(50, 100, 0, 100)
		w.run(time.Second)
		require.Equal(t, []temporal.Route{{Ramp: true}}, w.routes)
		w.requireReport(Stalled, v1alpha1.ReasonWorkflowsFailing)
	})
}

func TestObstacleHoldsAHealthyRampWithoutFailingIt(t *testing.T) {
	underEachObstacle(t, func(t *testing.T, obstruct func(*world)) {
		w := ramping(t)
		obstruct(w)
		w.run(15 * time.Minute)
		require.Equal(t, w.Obstacle.Reason, w.plan.Report.Cause.Reason)
		require.Equal(t, w.Obstacle.Stalls, w.plan.Report.State == Stalled)
		require.Zero(t, w.attempt().PassedPercent)
		w.control(v1alpha1.ControlPromoteFull, "v2")
		require.Empty(t, w.routes)

		w.Obstacle, w.ObjectsUnread = Obstacle{}, nil
		w.run(10 * time.Second)
		require.Equal(t, "v2", w.Routing.Current)
	})
}

func TestObstacleCreatesAndDeletesNothing(t *testing.T) {
	underEachObstacle(t, func(t *testing.T, obstruct func(*world)) {
		w := replaced(t)
		obstruct(w)
		w.apply("v3")
		w.run(15 * time.Minute)
		require.False(t, w.build("v3").HasObjects)
		require.Equal(t, Preparing, w.attempt().Phase, "the deadline does not run")
		require.Empty(t, w.removal)
	})
}

func TestGateWithTwoInputsIsInvalid(t *testing.T) {
	gate := &v1alpha1.Gate{Input: &apiextensionsv1.JSON{}}
	spec := &v1alpha1.WorkerRolloutSpec{Rollout: v1alpha1.Rollout{Gate: gate}}
	require.Zero(t, CheckSpec(spec, nil))
	gate.InputFrom = &v1alpha1.InputSource{}
	require.Equal(t, v1alpha1.ReasonInvalidSpec, CheckSpec(spec, nil).Reason)
}
