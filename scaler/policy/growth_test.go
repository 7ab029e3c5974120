package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func TestMaxScaleUpAddsOneStepInEachPeriod(t *testing.T) {
	s := newScene()
	s.MaxScaleUp = Step{2, time.Minute}
	require.Zero(t, s.wanted(t))
	s.jobs().Backlog = 100
	for second := 0; second < 180; second += 5 {
		d, err := s.decide()
		require.NoError(t, err)
		require.EqualValues(t, 2+second/60*2, d.Pods, "after %d s", second)
		require.Equal(t, d.Pods, d.Load, "a burst obeys it too")
		require.Contains(t, d.Message, "that needs 20 pods, but maxScaleUp adds only 2 in 1m0s")
		s.pass(5 * time.Second)
	}
	s.jobs().Backlog = 1
	s.pass(time.Minute)
	require.EqualValues(t, 6, s.wanted(t), "the window keeps the size, and does not grow to a need that has passed")
}

func TestMaxScaleUpBeginsAPeriodWhenThePodsHaveCome(t *testing.T) {
	s := newScene()
	s.MaxScaleUp, s.jobs().Backlog, s.Pool.State = Step{2, time.Minute}, 100, evidence.PoolRead
	for range 30 { // KEDA is down.
		require.EqualValues(t, 2, s.wanted(t))
		s.pass(5 * time.Second)
	}
	s.Pool.Replicas = 2
	require.EqualValues(t, 2, s.wanted(t))
	s.pass(time.Minute)
	require.EqualValues(t, 4, s.wanted(t))
}

func TestMaxScaleUpCountsFromZeroWhileAStoppedPodIsStillListed(t *testing.T) {
	s := newScene()
	s.MaxScaleUp = Step{2, time.Minute}
	s.pods(1, 0, 10)
	require.Zero(t, s.wanted(t))
	s.pass(2 * time.Minute)
	require.Zero(t, s.wanted(t))
	s.jobs().Backlog = 100
	require.EqualValues(t, 2, s.wanted(t))
}

func TestMaxScaleUpTakesNothing(t *testing.T) {
	limited := func(change func(*scene)) func(*scene) {
		return func(s *scene) { s.MaxScaleUp, s.jobs().Backlog = Step{2, time.Minute}, 100; change(s) }
	}
	checkRules(t, []rule{
		{"after a start it counts from the pods there are", limited(func(s *scene) { s.pods(7, 1, 10) }), 9, ReasonBacklog},
		{"but not from pods that may be new", limited(func(s *scene) { s.pollers(7, 0) }), 7, ReasonBacklog},
		{"nor from pods that have gone", limited(func(s *scene) { s.pollers(7, 0); s.Pool = evidence.Pool{State: evidence.PoolRead, Replicas: 5} }), 5, ReasonBacklog},
		{"a gang is whole", limited(func(s *scene) { s.MinCount = 8 }), 8, ReasonBacklog},
		{"so is a floor", limited(func(s *scene) { s.Floor = 4 }), 4, ReasonFloor},
	})
}
