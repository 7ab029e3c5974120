package scaler

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// numbered is a trigger with a worker deployment of its own.
func numbered(kubeNamespace string, n int) Request {
	r := request("v1")
	r.Ref, r.Trigger.DeploymentName = Ref{kubeNamespace, fmt.Sprint(n)}, fmt.Sprint(kubeNamespace, n)
	return r
}

func TestOneNamespaceCannotUseUpTheTriggers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for n := range 200 {
			w.scaler.Peek(numbered("greedy", n))
		}
		require.ErrorContains(t, w.scaler.Peek(numbered("greedy", 200)).Err, `namespace "greedy" has 100 of the 125`)
		require.NotErrorIs(t, w.scaler.Peek(request("v1")).Err, ErrTooManyTriggers)
	})
}

func TestLargeTriggerCountsAsSeveral(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for n := range 2 {
			r := numbered("shop", n)
			w.scaler.Peek(r)
			r.Trigger.AwaitTaskQueues = slices.Repeat([]string{strings.Repeat("q", 1000)}, 60)
			require.Equal(t, n == 1, strings.Contains(fmt.Sprint(w.scaler.Peek(r).Err), "--max-triggers"), "trigger %d", n)
		}
	})
}

func TestDeploymentHoldsNoGoroutineBetweenRounds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		before := runtime.NumGoroutine()
		for n := range 10 {
			w.scaler.Peek(numbered("shop", n))
		}
		time.Sleep(interval - time.Second)
		synctest.Wait()
		require.LessOrEqual(t, runtime.NumGoroutine(), before)
	})
}

func TestHungEndpointsDelayNobodyElse(t *testing.T) {
	for name, flood := range map[string]func(n int) (kubeNamespace, endpoint string){
		"one namespace, many endpoints": func(n int) (string, string) { return "greedy", fmt.Sprintf("hung-%d:7233", n) },
		"many namespaces, one endpoint": func(n int) (string, string) { return fmt.Sprint("tenant-", n%100), "hung:7233" },
		"its own namespace":             func(int) (string, string) { return "shop", "hung:7233" },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				var hanging, began atomic.Int64
				s := New(Options{
					Interval: interval, Log: slog.New(slog.DiscardHandler),
					Dial: func(ctx context.Context, _ string, source temporal.Source) (Temporal, error) {
						if !strings.HasPrefix(source.Endpoint, "hung") {
							return w, nil
						}
						began.Add(1)
						hanging.Add(1)
						defer hanging.Add(-1)
						<-ctx.Done()
						return nil, ctx.Err()
					},
				})
				defer s.Close()
				for n := range 2000 {
					kubeNamespace, endpoint := flood(n)
					r := numbered(kubeNamespace, n)
					r.Trigger.Endpoint = endpoint
					s.Peek(r)
				}
				synctest.Wait()
				require.Less(t, hanging.Load(), int64(maxRounds))
				require.NoError(t, s.Decide(t.Context(), request("v1")).Err)

				time.Sleep(2*stageTimeout + time.Second)
				require.GreaterOrEqual(t, began.Load(), int64(2000), "those that waited get their turn")
			})
		})
	}
}

func TestNamespacesTakeTurnsInAFullLine(t *testing.T) {
	l := newLine(1)
	var admitted []string
	for _, namespace := range []string{"a", "a", "a", "b", "b", "c"} {
		l.join(namespace, func() { admitted = append(admitted, namespace) })
	}
	for i := range 6 {
		l.leave(admitted[i])
	}
	require.Equal(t, []string{"a", "a", "b", "c", "a", "b"}, admitted)
	require.Empty(t, l.waiting)
}

func TestOnlySoManyCallsWaitForARead(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.hangs = true
		var answered atomic.Int64
		for range maxWaitingCalls {
			go func() { w.scaler.Decide(t.Context(), request("v1")); answered.Add(1) }()
		}
		synctest.Wait()
		require.EqualValues(t, maxWaitingCalls/5, answered.Load())
		time.Sleep(answerTimeout + time.Second)
	})
}

func TestReportsHoldUpNoCall(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pods("v1")
		// This would never return if a lock were held meanwhile.
		require.Len(t, w.scaler.Reports(func(r Request) bool { return w.scaler.Peek(r).Err == nil }), 1)
	})
}

func TestReportsChangeNoHistory(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stats["v1"] = temporal.Stats{Backlog: 25}
		w.poll(7 * time.Second)
		watch, err := w.scaler.watch(request("v1"))
		require.NoError(t, err)
		before := watch.group.copyWatches()
		time.Sleep(time.Second)
		w.scaler.Reports(func(Request) bool { return true })
		require.Equal(t, before, watch.group.copyWatches())
	})
}
