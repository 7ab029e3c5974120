package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func seconds(t *rapid.T, label string, most int) time.Duration {
	return time.Duration(rapid.IntRange(0, most).Draw(t, label)) * time.Second
}

// anyScene draws settings and a load, after an earlier decision on another load.
func anyScene(t *rapid.T) *scene {
	s := newScene()
	s.MinCount = rapid.Int32Range(1, 8).Draw(t, "minCount")
	s.Floor = rapid.SampledFrom([]int32{0, 0, 0, 1, 4}).Draw(t, "floor")
	s.TargetQueueSize = rapid.Int64Range(1, 20).Draw(t, "targetQueueSize")
	s.ActivationTargetQueueSize = rapid.Int64Range(0, 2).Draw(t, "activation")
	s.TargetSlotUtilization = rapid.Int64Range(1, 100).Draw(t, "utilization")
	s.AllowPacking = rapid.Bool().Draw(t, "packing")
	s.Version.Status = rapid.SampledFrom([]temporal.Status{temporal.Current, temporal.Ramping, temporal.Inactive, temporal.Draining, temporal.Drained}).Draw(t, "status")
	if rapid.Bool().Draw(t, "has history") {
		s.jobs().Backlog = rapid.Int64Range(0, 50).Draw(t, "earlier backlog")
		s.wanted(t)
		s.pass(seconds(t, "since", 200))
	}
	s.jobs().Stats = temporal.Stats{
		Backlog: rapid.Int64Range(0, 200).Draw(t, "backlog"), BacklogAge: seconds(t, "age", 30),
		AddRate: float64(rapid.IntRange(0, 3).Draw(t, "added")), DispatchRate: float64(rapid.IntRange(0, 3).Draw(t, "dispatched")),
	}
	for i := range rapid.IntRange(0, 8).Draw(t, "pods") {
		s.pods(1, rapid.Int64Range(0, 4).Draw(t, "used"), rapid.SampledFrom([]int64{0, 4, 1000}).Draw(t, "slots"))
		s.Workers[i].HeartbeatAt = s.ago(seconds(t, "heartbeat", 60))
	}
	s.pollers(rapid.IntRange(0, 8).Draw(t, "pollers"), 0)
	s.jobs().LastDispatch = s.ago(seconds(t, "dispatch", 200))
	s.jobs().LastSurge = s.jobs().LastDispatch.Add(-seconds(t, "surge", 200))
	return s
}

func TestAnswerIsZeroOrAGang(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		pods := s.wanted(t)
		require.True(t, pods == 0 || pods >= s.MinCount, "%d pods", pods)
		require.GreaterOrEqual(t, pods, s.Floor)
	})
}

func TestNeverFewerPodsThanAreBusy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		var busy int32
		for _, w := range s.Workers {
			if w.Activity.Used > 0 {
				busy++
			}
		}
		if s.AllowPacking {
			busy = min(busy, 1)
		}
		require.GreaterOrEqual(t, s.wanted(t), busy)
	})
}

func TestMoreBacklogNeverGivesFewerPods(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		history := s.history
		before := s.wanted(t)
		s.history = history
		s.jobs().Backlog += rapid.Int64Range(1, 100).Draw(t, "more")
		require.GreaterOrEqual(t, s.wanted(t), before)
	})
}

func TestSteadyInputGivesASteadyAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		next := func() int32 {
			s.pass(5 * time.Second)
			s.jobs().LastDispatch = s.jobs().LastDispatch.Add(5 * time.Second)
			s.jobs().LastSurge = s.jobs().LastSurge.Add(5 * time.Second)
			s.jobs().Pollers = nil
			return s.wanted(t)
		}
		for range s.ScaleDownWindow/(5*time.Second) + 1 {
			next()
		}
		settled := next()
		for range 30 {
			require.Equal(t, settled, next())
		}
	})
}

func TestFailedHeartbeatsNeverShrink(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyScene(t)
		s.pods(1, 0, 10)
		before := s.wanted(t)
		s.pass(seconds(t, "later", 600))
		s.Seen.Workers.Err = errDown
		s.jobs().Stats = temporal.Stats{Backlog: rapid.Int64Range(0, 10).Draw(t, "later backlog")}
		if d, err := s.decide(); err == nil {
			require.GreaterOrEqual(t, d.Pods, max(before, 1))
		}
	})
}
