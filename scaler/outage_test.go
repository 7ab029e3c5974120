package scaler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestFailingVisibilityIsNoSignThatAWorkerDied(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.worker(0, time.Hour)
		w.poll(time.Minute)
		w.set(func() { w.visibilityErr = errDown })
		requireNeverZero(t, w.poll(10*time.Minute))
		w.set(func() { w.visibilityErr = nil })
		requireNeverZero(t, w.poll(time.Minute))
		require.EqualValues(t, 1, w.pods("v1"))
	})
}

func TestWorkersGetTimeToReportAfterALongOutage(t *testing.T) {
	for _, outage := range []time.Duration{3 * time.Minute, 20 * time.Minute} {
		t.Run(outage.String(), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.worker(0, time.Hour)
				w.poll(time.Minute)
				w.set(func() { w.err, w.heartbeats = errDown, nil })
				requireNeverZero(t, w.poll(outage))
				w.set(func() { w.err = nil })
				requireNeverZero(t, w.poll(time.Minute))
				w.poll(3 * time.Minute)
				require.Zero(t, w.pods("v1"), "a worker that stays silent is dead after all")
			})
		})
	}
}

func TestWorkersWithoutHeartbeatsGetTimeToPollAfterARestart(t *testing.T) {
	for _, outage := range []time.Duration{0, 15 * time.Second, 20 * time.Minute} {
		t.Run(outage.String(), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.pollers, w.pinned, w.stats["v1"] = []string{"1@a", "1@b"}, 1, temporal.Stats{Backlog: 10}
				w.poll(20 * time.Second)
				w.set(func() { clear(w.stats) })
				w.poll(3 * time.Minute)
				require.EqualValues(t, 2, w.pods("v1"))

				w.set(func() { w.err, w.pollers = errDown, nil })
				w.poll(outage)
				w.set(func() { w.err = nil })
				for _, answer := range w.poll(time.Minute) {
					require.True(t, answer.Err != nil || answer.Decision.Pods == 2, "got %+v", answer.Decision)
				}
				w.poll(2 * time.Minute)
				require.Zero(t, w.pods("v1"), "workers that do not return are dead after all")
			})
		})
	}
}

func TestClockThatIsAheadCannotDateAHeartbeatAfterATask(t *testing.T) {
	for _, skew := range []time.Duration{40 * time.Second, time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.worker(skew, -time.Hour) // Heartbeats come at 30 s, 90 s and so on.
				w.poll(80 * time.Second)
				w.set(func() { w.visibilityErr = errDown })
				w.poll(11 * time.Second)
				w.set(func() { w.stats["v1"] = temporal.Stats{AddRate: 0.03, DispatchRate: 0.03} })
				w.poll(30 * time.Second)
				w.set(func() { clear(w.stats) })
				w.poll(10 * time.Second)
				w.set(func() { w.visibilityErr = nil })
				requireNeverZero(t, w.poll(18*time.Second))
				w.poll(10 * time.Second)
				require.Zero(t, w.pods("v1"))
			})
		})
	}
}

func TestClockThatIsBehindCannotMakeANewHeartbeatLookDead(t *testing.T) {
	for _, skew := range []time.Duration{-3 * time.Minute, -time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.set(func() { w.stats["v1"] = temporal.Stats{Backlog: 1} })
				w.worker(skew, time.Hour)
				w.poll(time.Minute)
				w.set(func() { clear(w.stats) })
				w.poll(time.Minute)
				w.set(func() { w.visibilityErr = errDown })
				w.poll(10 * time.Minute)
				w.set(func() { w.visibilityErr = nil })
				requireNeverZero(t, w.poll(3*time.Minute))
				require.EqualValues(t, 1, w.pods("v1"))
			})
		})
	}
}

// Its pods may still be there, and no queue's sum speaks for it.
func TestVersionWithoutQueuesIsUnknownWithinOneRoundOfAnOutage(t *testing.T) {
	for _, before := range []time.Duration{20 * time.Second, 25 * time.Second, 30 * time.Second} {
		t.Run(before.String(), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.status["v1"] = temporal.NotRegistered
				w.poll(before)
				require.Zero(t, w.pods("v1"))
				w.set(func() { w.err = errDown })
				w.poll(interval + time.Second)
				require.ErrorIs(t, w.scaler.Decide(t.Context(), request("v1")).Err, errDown)
			})
		})
	}
}
