package scaler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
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
