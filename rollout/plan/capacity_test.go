package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestCapacityComesBeforeTraffic(t *testing.T) {
	w := newWorld(t)
	w.demand["v1"], w.room = 10, 6
	w.deploy("v2")
	w.requireReport(Progressing, v1alpha1.ReasonInsufficientCapacity)
	require.Contains(t, w.plan.Report.Cause.Message, "minCapacityPercent")
	require.Empty(t, w.routes)

	w.spec.Rollout.MinCapacityPercent = new(int32(60))
	w.run(time.Minute)
	require.Equal(t, "v2", w.Routing.Current)
	require.EqualValues(t, 10, w.replicas("v2"), "the pods stay until a heartbeat can show their load")
	w.run(time.Minute)
	require.Zero(t, w.replicas("v2"))
}

func TestEachStepIsWarmedForItsShare(t *testing.T) {
	for _, c := range []struct{ current, gang, percent, want int32 }{
		{10, 1, 50, 5}, {10, 1, 25, 3}, {10, 4, 10, 4}, {0, 1, 50, 1}, {20, 1, 99, 20},
	} {
		w := newWorld(t, ramp(c.percent), func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.MinCount = c.gang })
		w.demand["v1"] = c.current
		w.deploy("v2")
		require.EqualValues(t, c.percent, w.Routing.Percent)
		require.Equal(t, c.want, w.replicas("v2"), "%+v", c)
	}
}

func TestAbortGivesCurrentItsPodsBack(t *testing.T) {
	w := newWorld(t, ramp(50))
	w.demand["v1"] = 10
	w.deploy("v2")
	w.demand["v1"], w.demand["v2"] = 5, 5
	w.run(10 * time.Second)
	w.control(v1alpha1.ControlAbort, "v2")
	require.EqualValues(t, 10, w.replicas("v1"))
}

func TestOldBuildKeepsItsGangUnderNewSettings(t *testing.T) {
	stored := []v1alpha1.Pool{{Name: "default", Scaling: &v1alpha1.Scaling{MinCount: 8, MaxReplicas: 10, TargetQueueSize: 5}}}
	live := []v1alpha1.Pool{{Name: "renamed", Scaling: &v1alpha1.Scaling{MinCount: 1, MaxReplicas: 4, TargetQueueSize: 9}}}
	require.Equal(t, &v1alpha1.Scaling{MinCount: 8, MaxReplicas: 8, TargetQueueSize: 9}, WithLiveSettings(stored, live)[0].Scaling)
	require.EqualValues(t, 5, stored[0].Scaling.TargetQueueSize)
}
