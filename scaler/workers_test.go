package scaler

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func TestLongActivityKeepsItsPodAndThenSleeps(t *testing.T) {
	for name, skew := range map[string]time.Duration{"clocks agree": 0, "worker ahead": time.Hour, "worker behind": -30 * time.Second} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.worker(skew, 10*time.Minute)
				requireNeverZero(t, w.poll(10*time.Minute))
				w.poll(70 * time.Second)
				require.Zero(t, w.pods("v1"))
			})
		})
	}
}

func TestIdleHeartbeatFromBeforeATaskIsNotBelieved(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.worker(time.Hour, -time.Hour) // Heartbeats come at 30 s, 90 s and so on.
		w.poll(91 * time.Second)
		require.Zero(t, w.pods("v1"))
		w.set(func() { w.stats["v1"] = temporal.Stats{AddRate: 0.03, DispatchRate: 0.03} })
		w.poll(30 * time.Second)
		w.set(func() { clear(w.stats) })
		requireNeverZero(t, w.poll(28*time.Second))
		w.poll(10 * time.Second)
		require.Zero(t, w.pods("v1"))
	})
}

func TestKilledWorkerStopsCountingWhileStillListed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.worker(time.Hour, time.Hour)
		w.poll(time.Minute)
		w.set(func() { last := w.heartbeats(); w.heartbeats = func() []temporal.Heartbeat { return last } })
		w.poll(3 * time.Minute)
		require.Zero(t, w.pods("v1"))
	})
}

func TestQuickRestartOfTemporalKeepsBusyPods(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.worker(0, time.Hour)
		w.poll(time.Minute)
		heartbeats := w.heartbeats
		w.set(func() { w.err, w.heartbeats = errDown, nil })
		requireNeverZero(t, w.poll(15*time.Second))
		w.set(func() { w.err = nil })
		requireNeverZero(t, w.poll(time.Minute))
		w.set(func() { w.heartbeats = heartbeats })
		requireNeverZero(t, w.poll(3*time.Minute))
		require.EqualValues(t, 1, w.pods("v1"))
	})
}

func TestBacklogWakesWhileVisibilityFails(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.visibilityErr = errDown
		require.ErrorIs(t, w.scaler.Decide(t.Context(), request("v1")).Err, errDown)
		w.set(func() { w.stats["v1"] = temporal.Stats{Backlog: 11} })
		w.poll(interval + time.Second)
		require.EqualValues(t, 3, w.pods("v1"))
	})
}

// After a start, every deployment is in line for its first list of workers.
func TestWorkThatTurnsUpLeavesTheLineForWorkers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for range 100 {
			go func() { _ = w.budget.Wait(t.Context(), budget.Visibility) }()
		}
		w.poll(2 * time.Second)
		w.set(func() { w.stats["v1"] = temporal.Stats{Backlog: 1} })
		answers := w.poll(interval + time.Second)
		for _, a := range answers {
			require.True(t, a.Err == nil || errors.Is(a.Err, evidence.ErrPending), "leaving the line is no failure: %v", a.Err)
		}
		last := answers[len(answers)-1]
		require.NoError(t, last.Err)
		require.EqualValues(t, 1, last.Decision.Pods)
	})
}
