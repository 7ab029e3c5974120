package scaler

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func TestUnreachableTemporalGivesABoundedError(t *testing.T) {
	for name, set := range map[string]func(*world, bool){
		"down":    func(w *world, broken bool) { w.err = map[bool]error{true: errDown}[broken] },
		"hanging": func(w *world, broken bool) { w.hangs = broken },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				require.Zero(t, w.pods("v1"))
				w.set(func() { set(w, true) })
				w.poll(30 * time.Second)
				for _, buildID := range []string{"v1", "never-asked"} {
					ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
					require.Error(t, w.scaler.Decide(ctx, request(buildID)).Err)
					require.NoError(t, ctx.Err(), "the answer must not wait for the caller's deadline")
					cancel()
				}
				w.set(func() { set(w, false) })
				w.poll(45 * time.Second)
				require.Zero(t, w.pods("v1"))
			})
		})
	}
}

func TestUnaskedTriggersExpireAndFreeTheirPlace(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		numbered := func(n int) error {
			r := request("v1")
			r.Ref.Name = fmt.Sprint(n)
			return w.scaler.Decide(t.Context(), r).Err
		}
		for n := range 100 {
			require.NoError(t, numbered(n))
		}
		require.ErrorIs(t, numbered(100), ErrTooManyTriggers)
		require.NoError(t, numbered(0), "known triggers are still served")

		time.Sleep(3 * time.Minute)
		require.Empty(t, w.scaler.Reports(func(Request) bool { return true }))
		w.takeCalls()
		time.Sleep(time.Hour)
		require.Empty(t, w.takeCalls())
		require.NoError(t, numbered(100))
	})
}

func TestFollowKeepsItsTriggerAndHearsAWake(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute+interval+time.Second)
		defer cancel()
		time.AfterFunc(10*time.Minute, func() {
			w.set(func() { w.stats["v1"] = temporal.Stats{Backlog: 1, BacklogAge: 2 * time.Second} })
		})
		var last Report
		require.NoError(t, w.scaler.Follow(ctx,
			func() (Request, error) { return request("v1"), nil },
			func(r Report) error { last = r; return nil }))
		require.EqualValues(t, 1, last.Decision.Pods)
		require.Equal(t, w.start, last.Sample.WatchedSince)
		w.set(func() {
			require.Len(t, w.changes, 2, "idle, then awake")
			require.Equal(t, []time.Duration{2 * time.Second}, w.wakes)
		})
	})
}

func TestEditedFloorActsAtOnceAndKeepsTheWindow(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stats["v1"] = temporal.Stats{Backlog: 25}
		w.poll(10 * time.Second)
		w.set(func() { w.stats["v1"] = temporal.Stats{Backlog: 1} })
		w.poll(10 * time.Second)
		edited := request("v1")
		edited.Trigger.Floor = 8
		require.EqualValues(t, 8, w.scaler.Peek(edited).Decision.Pods)
		require.EqualValues(t, 5, w.pods("v1"))
	})
}

func TestConnectionsOfOneNameAreNotSharedAcrossNamespaces(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, namespace := range []string{"shop", "bank"} {
			r := request("v1")
			r.Ref.Namespace, r.Trigger.Endpoint, r.Trigger.Connection = namespace, "", "temporal"
			require.NoError(t, w.scaler.Decide(t.Context(), r).Err)
		}
		w.set(func() { require.Equal(t, map[string]bool{"shop": true, "bank": true}, w.dialed) })
	})
}

// Each change costs the rollout loop a read, and a start brings a first answer for every old build.
func TestSleepOfADrainedVersionIsNoNewsButItsWakeIs(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.status = map[string]temporal.Status{"v1": temporal.Drained}
		w.poll(time.Minute)
		require.Zero(t, w.pods("v1"))
		w.set(func() {
			require.Empty(t, w.changes)
			w.stats["v1"] = temporal.Stats{Backlog: 1}
		})
		w.poll(2 * interval)
		w.set(func() { w.stats["v1"] = temporal.Stats{} })
		w.poll(time.Minute)
		w.set(func() {
			require.NotEmpty(t, w.changes)
			require.EqualValues(t, 1, w.changes[0].Decision.Pods)
			require.Equal(t, policy.ReasonIdle, w.changes[len(w.changes)-1].Decision.Reason)
		})
	})
}

func TestChangeOfWorkUnderAFloorIsNews(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		floored := request("v1")
		floored.Trigger.Floor = 8
		var last Report
		// Each needs one pod, so only Load and the reason of Work differ.
		for _, stats := range []temporal.Stats{{AddRate: 1}, {Backlog: 1}} {
			w.set(func() { w.stats["v1"] = stats })
			w.scaler.Peek(floored)
			time.Sleep(2 * interval)
			w.set(func() { last = w.changes[len(w.changes)-1] })
		}
		require.EqualValues(t, 1, last.Decision.Load)
		require.Equal(t, policy.Work{Pods: 1, Reason: policy.ReasonBacklog}, last.Decision.Work)
	})
}
