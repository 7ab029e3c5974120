package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func TestSizeFallsOnlyOnceKubernetesWouldSpareTheBusyPod(t *testing.T) {
	five := func(change func(*scene)) func(*scene) {
		return func(s *scene) { s.pods(4, 0, 10); s.pods(1, 1, 10); s.mark(); change(s) }
	}
	checkRules(t, []rule{
		{"it is marked", five(func(*scene) {}), 1, ReasonBusyPods},
		{"it is not marked yet", five(func(s *scene) { s.Pool.Pods[4].Cost = 0 }), 5, ReasonUnorderedScaleIn},
		{"another has a user's higher cost", five(func(s *scene) { s.Pool.Pods[0].Cost = 5000 }), 5, ReasonUnorderedScaleIn},
		{"it is not ready", five(func(s *scene) { s.Pool.Pods[4].Ready = false }), 5, ReasonUnorderedScaleIn},
		{"it is newer than the list of pods", five(func(s *scene) { s.Pool.Pods = s.Pool.Pods[:4] }), 5, ReasonUnorderedScaleIn},
		{"its worker names no pod", five(func(s *scene) { s.Workers[4].Origin = temporal.Origin{Identity: "billing"} }), 5, ReasonUnorderedScaleIn},
		{"a rolling update, whose surge must not count", five(func(s *scene) { s.Pool.Ordered, s.Pool.Replicas = false, 4 }), 4, ReasonUnorderedScaleIn},
		{"there is no cluster", five(func(s *scene) { s.Pool = evidence.Pool{} }), 5, ReasonUnorderedScaleIn},
		{"workers finish their tasks when stopped", five(func(s *scene) { s.Pool, s.AllowPacking = evidence.Pool{}, true }), 1, ReasonBusyPods},
		{"the others were not ready, but may be now", five(func(s *scene) {
			s.Pool.Pods = []evidence.Pod{{Name: podName(0)}, {Name: podName(1)}, {Name: podName(4), Ready: true}}
		}), 5, ReasonUnorderedScaleIn},
	})
}

func TestWithoutAClusterSizeFallsOnceNoPodIsBusy(t *testing.T) {
	s := newScene()
	s.ScaleDownWindow, s.jobs().Backlog = 0, 25
	require.EqualValues(t, 5, s.wanted(t))
	s.pods(1, 1, 10)
	s.jobs().Backlog = 1
	d, err := s.decide()
	require.NoError(t, err)
	require.Equal(t, []int32{5, 1, 1}, []int32{d.Pods, d.Wanted, d.Work.Pods})
	require.Equal(t, []temporal.Origin{s.Workers[0].Origin}, d.Keep)
	require.Contains(t, d.Message, "cannot mark pods")

	s.Workers[0].Activity.Used = 0
	require.EqualValues(t, 1, s.wanted(t))
}

func TestWithoutAClusterAReplacedPodAddsNone(t *testing.T) {
	s := newScene()
	s.pods(1, 1, 10)
	require.EqualValues(t, 1, s.wanted(t))
	s.pods(1, 1, 10)
	s.Workers[0].Activity.Used, s.Workers[0].HeartbeatAt, s.Workers[1].UpSince = 0, s.ago(30*time.Second), s.ago(20*time.Second)
	require.EqualValues(t, 1, s.wanted(t))
}

// Temporal has restarted too, so the pods return to its lists one by one, some by a poll and some by a heartbeat.
func TestWithoutAClusterANewScalerCountsEachPodThatReturns(t *testing.T) {
	s := newScene()
	s.WatchedSince, s.Seen.Workers.From = s.now, s.now
	s.pods(2, 1, 10)
	require.EqualValues(t, 2, s.wanted(t))

	s.pass(time.Second)
	s.Seen.Workers.From, s.Workers[0].HeartbeatAt, s.Workers[1].HeartbeatAt = s.WatchedSince, s.ago(5*time.Second), s.ago(5*time.Second)
	s.pods(2, 0, 10)
	s.pollers(6, time.Second)
	require.EqualValues(t, 6, s.wanted(t))
}

func TestFullPodWithoutHeartbeatsCountsBesideOneThatTemporalDoesNotList(t *testing.T) {
	s := newScene()
	s.readyPods(2)
	s.pollers(1, 4*time.Minute)
	s.runsActivity(0)
	s.runsActivity(1)
	require.EqualValues(t, 2, s.wanted(t))
}

func TestScaleInLeavesAPodThatTemporalDoesNotList(t *testing.T) {
	s := newScene()
	s.readyPods(1)
	s.runsActivity(0)
	require.EqualValues(t, 1, s.wanted(t))
	s.readyPods(3)
	s.pollers(3, 0)
	s.jobs().Pollers = s.jobs().Pollers[1:]
	d, err := s.decide()
	require.NoError(t, err)
	require.Equal(t, []int32{3, 1}, []int32{d.Pods, d.Wanted})
	require.Len(t, d.Keep, 1)
	require.True(t, d.Keep[0].RunsIn(podName(0)))
}

func TestWithoutAClusterPodsWithoutHeartbeatsStayAboveTheLastAnswer(t *testing.T) {
	s := newScene()
	s.pollers(3, time.Second) // The ScaledObject's minimum has kept them.
	s.jobs().Pollers[2].LastAccess = s.ago(4 * time.Minute)
	require.Zero(t, s.wanted(t))
	s.jobs().DispatchRate, s.jobs().LastDispatch, s.jobs().LastSurge = 0.1, s.now, s.now
	require.EqualValues(t, 2, s.wanted(t))
}
