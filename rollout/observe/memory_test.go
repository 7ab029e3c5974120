package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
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
	m, start := NewMemory(), time.Now()
	for _, c := range []struct {
		seconds               time.Duration
		replicas, count, want int32
	}{{0, 8, 0, 0}, {5, 8, 6, 6}, {10, 8, 5, 6}, {15, 8, 0, 6}, {65, 8, 5, 5}, {70, 7, 4, 4}, {75, 2, 0, 0}} {
		require.Equal(t, c.want, m.steadyHeld(start.Add(c.seconds*time.Second), "orders", c.replicas, c.count), "at %d s", c.seconds)
	}
	require.Empty(t, m.held)
}
