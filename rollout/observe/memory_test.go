package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

func TestObservationStartsAfreshAfterAGap(t *testing.T) {
	start, m := time.Unix(1000, 0), NewMemory()
	m.noteLook(start, temporal.Deployment{})
	m.noteLook(start.Add(time.Minute), temporal.Deployment{})
	require.Equal(t, start, m.observingSince)
	require.Equal(t, start, m.absentSince)

	later := start.Add(time.Hour)
	m.noteLook(later, temporal.Deployment{Exists: true})
	require.Equal(t, later, m.observingSince)
	require.Zero(t, m.absentSince)
}

func TestHeldPodsChangeOnlyWithTheSizeOrAfterAMinute(t *testing.T) {
	m, start := &poolMemory{}, time.Now()
	for _, c := range []struct {
		seconds               time.Duration
		replicas, count, want int32
	}{{0, 8, 0, 0}, {5, 8, 6, 6}, {10, 8, 5, 6}, {15, 8, 0, 6}, {65, 8, 5, 5}, {70, 7, 4, 4}, {75, 2, 0, 0}} {
		require.Equal(t, c.want, m.steadyHeld(start.Add(c.seconds*time.Second), c.replicas, c.count), "at %d s", c.seconds)
	}
}

func TestPodsInACrashLoopStayUnreadyBetweenCrashes(t *testing.T) {
	m, start := &poolMemory{}, time.Now()
	unreadyAt := func(seconds time.Duration, ready int32) time.Time {
		return m.note(start.Add(seconds*time.Second), plan.Pool{Replicas: 1, ReadyPods: ready}, 1, false).Unready
	}
	require.Equal(t, start, unreadyAt(0, 0))
	require.Equal(t, start, unreadyAt(10, 1))
	require.Equal(t, start, unreadyAt(12, 0))
	require.Equal(t, start, unreadyAt(40, 1))
	require.Zero(t, unreadyAt(70, 1))
}

func TestEachStepOfGrowthRestartsTheWaitForIt(t *testing.T) {
	m, start := &poolMemory{}, time.Now()
	require.Equal(t, start, m.note(start, plan.Pool{Replicas: 1}, 5, false).Unscaled)
	later := start.Add(time.Minute)
	require.Equal(t, start, m.note(later, plan.Pool{Replicas: 1}, 6, false).Unscaled)
	require.Equal(t, later, m.note(later, plan.Pool{Replicas: 3}, 6, false).Unscaled)
	require.Zero(t, m.note(later, plan.Pool{Replicas: 3}, 3, false).Unscaled)
}
