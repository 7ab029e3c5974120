package observe

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// hang is a call that gets no answer.
func hang(ctx context.Context, _ int) { <-ctx.Done() }

func TestSlowReadsCostAPassOnlyItsAllowance(t *testing.T) {
	for hurry, want := range map[bool]time.Duration{true: time.Second, false: 20 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			require.False(t, new(Allowance).Spend(t.Context(), hurry, 12, hang))
			require.Equal(t, want, time.Since(start))
		})
	}
}

func TestHurriedPassesLeaveOutSlowBuildsForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a Allowance
		calls := func(hurry bool) (n int) {
			a.Spend(t.Context(), hurry, 12, func(context.Context, int) { n++ })
			return n
		}
		a.Spend(t.Context(), true, 12, hang)
		require.Zero(t, calls(true))
		require.Equal(t, 12, calls(false))
		time.Sleep(pauseAfterOverrun)
		require.Equal(t, 12, calls(true))
	})
}

func TestSlowBuildsStarveNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a Allowance
		var tried []int
		for range 6 {
			a.Spend(t.Context(), false, 12, func(ctx context.Context, i int) {
				if tried = append(tried, i); i%2 == 1 {
					hang(ctx, i)
				}
			})
		}
		require.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, tried)
	})
}

func TestInterruptEndsTheAllowanceWithoutAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a Allowance
		start := time.Now()
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, interrupt)
		require.False(t, a.Spend(ctx, false, 12, hang))
		require.Equal(t, time.Second, time.Since(start))
		require.True(t, a.Spend(t.Context(), true, 12, func(context.Context, int) {}))
	})
}
