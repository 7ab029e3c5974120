package scaler

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Temporal has restarted just before, and the worker is too full to poll.
func TestNewScalerFindsAWorkerByItsNextHeartbeat(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.poll(time.Minute)
		w.worker(0, time.Hour)
		w.poll(30 * time.Second)
		require.EqualValues(t, 1, w.pods("v1"))
	})
}

// KEDA's cooldown runs on through errors, so one idle answer after a long outage takes every pod.
func TestWorkersThatWereNeverSeenGetTimeToReportAfterAnOutage(t *testing.T) {
	for name, before := range map[string]func(*world){
		"at the start": func(*world) {},
		"just after a wake": func(w *world) {
			w.poll(5 * time.Minute)
			w.set(func() { w.stats["v1"] = temporal.Stats{Backlog: 1} })
			w.poll(10 * time.Second)
		},
		"just after another": func(w *world) {
			w.outage(time.Minute)
			w.poll(10 * time.Second)
		},
	} {
		for pods := range int32(2) {
			t.Run(fmt.Sprintf("%s, with %d pods", name, pods), func(t *testing.T) {
				inWorld(t, func(t *testing.T, w *world) {
					before(w)
					w.outage(10 * time.Minute)
					requireNeverZero(t, w.poll(time.Minute))
					if pods > 0 {
						w.worker(0, time.Hour)
					}
					w.poll(30 * time.Second)
					require.Equal(t, pods, w.pods("v1"))
				})
			})
		}
	}
}

// outage is a restart, which loses the rates.
func (w *world) outage(span time.Duration) {
	w.set(func() { w.err = temporal.Errorf(temporal.Unreachable, "no answer") })
	w.poll(span)
	w.set(func() { w.err, w.stats = nil, map[string]temporal.Stats{} })
}

func TestSleeperIsIdleAsSoonAsAnOutageEnds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.poll(5 * time.Minute)
		w.outage(10 * time.Minute)
		w.poll(interval + time.Second)
		require.Zero(t, w.pods("v1"))
	})
}

func TestShortOutagesDoNotRenewTheWaitForWorkers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for range 5 {
			w.outage(10 * time.Second)
			w.poll(20 * time.Second)
		}
		require.Zero(t, w.pods("v1"))
	})
}

func TestWaitForWorkersDelaysNoWake(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.outage(time.Minute)
		w.set(func() { w.stats["v1"] = temporal.Stats{Backlog: 1} })
		w.poll(interval + time.Second)
		require.EqualValues(t, 1, w.pods("v1"))
	})
}

func TestRefusalAtTheStartIsNoSignOfARestart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.err = errors.New("too many calls")
		w.poll(time.Minute)
		w.set(func() { w.err = nil })
		w.poll(interval + time.Second)
		require.Zero(t, w.pods("v1"))
	})
}
