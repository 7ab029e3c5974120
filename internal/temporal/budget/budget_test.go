package budget

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// admitted counts the calls that one eager caller gets in a span of time.
func admitted(ctx context.Context, b *Budget, class Class, priority Priority, span time.Duration) int {
	ctx, cancel := context.WithTimeout(WithPriority(ctx, priority), span)
	defer cancel()
	n := 0
	for b.Wait(ctx, class) == nil {
		n++
	}
	return n
}

func TestEachClassKeepsToItsLimit(t *testing.T) {
	for class, perSecond := range map[Class]float64{DeploymentRead: 10, QueueRead: 100, Visibility: 2.5, Write: 2.5} {
		synctest.Test(t, func(t *testing.T) {
			b := New(DefaultLimits().Share(2))
			require.InEpsilon(t, 60*perSecond, admitted(t.Context(), b, class, Urgent, time.Minute), 0.02, class)
		})
	}
}

func TestUrgentPassesWaitingRoutineCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(DefaultLimits())
		for range 200 {
			go func() { _ = b.Wait(t.Context(), Visibility) }()
		}
		synctest.Wait()
		require.Zero(t, admitted(t.Context(), b, Visibility, Routine, 10*time.Second))
		require.Positive(t, admitted(t.Context(), b, Visibility, Urgent, 500*time.Millisecond))
		require.Positive(t, admitted(t.Context(), b, Write, Routine, time.Millisecond), "classes are independent")
	})
}

func TestFloodOfBulkCallsLeavesRoutineOnesAShortLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(DefaultLimits())
		for range 500 {
			go func() { _ = b.Wait(WithPriority(t.Context(), Bulk), DeploymentRead) }()
		}
		synctest.Wait()
		require.Positive(t, admitted(t.Context(), b, DeploymentRead, Routine, time.Second))
		time.Sleep(2 * time.Second)
	})
}

func TestSpareCallsNeverWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := New(DefaultLimits()), time.Now()
		require.Positive(t, admitted(t.Context(), b, DeploymentRead, Spare, time.Hour))
		require.ErrorIs(t, b.Wait(WithPriority(t.Context(), Spare), DeploymentRead), ErrSpent)
		require.Equal(t, start, time.Now())
	})
}

func TestThrottlingHalvesTheRateUntilItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(DefaultLimits())
		second := func() int { return admitted(t.Context(), b, QueueRead, Urgent, time.Second) }
		second() // Spends the burst.
		for range 4 {
			b.Throttled(QueueRead) // Calls that were in flight together count once.
		}
		require.InDelta(t, 100, second(), 5)
		for range 20 {
			time.Sleep(time.Second)
			b.Throttled(QueueRead)
		}
		second()
		require.InDelta(t, 15, second(), 5, "it slows down, but never stops")
		time.Sleep(time.Minute)
		second()
		require.InDelta(t, 200, second(), 5)
	})
}

func TestCancelledCallIsNotBlamedOnTheBudget(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, New(DefaultLimits()).Wait(ctx, Write), context.Canceled)
}
