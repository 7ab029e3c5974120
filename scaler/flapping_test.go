package scaler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestOccasionalFailuresDoNotKeepADeadWorkerAlive(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.worker(0, time.Hour)
		w.poll(time.Minute)
		w.set(func() { last := w.heartbeats(); w.heartbeats = func() []temporal.Heartbeat { return last } })
		for range 15 {
			w.set(func() { w.visibilityErr = errDown })
			w.poll(6 * time.Second)
			w.set(func() { w.visibilityErr = nil })
			w.poll(54 * time.Second)
		}
		require.Zero(t, w.pods("v1"))
	})
}
