package scaler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func (w *world) addSleepers(n int) {
	for i := range n {
		w.status[fmt.Sprintf("old-%d", i)] = temporal.Drained
	}
}

func TestCallsDoNotDependOnHowOftenKEDAAsks(t *testing.T) {
	calls := func(asksPerSecond int) (calls map[string]int) {
		inWorld(t, func(t *testing.T, w *world) {
			w.stats["v1"] = temporal.Stats{Backlog: 7}
			w.pods("v1")
			time.Sleep(time.Second)
			for range 60 {
				for range asksPerSecond {
					require.EqualValues(t, 2, w.pods("v1"))
				}
				time.Sleep(time.Second)
			}
			calls = w.takeCalls()
		})
		return calls
	}
	few := calls(1)
	require.LessOrEqual(t, few["version"], 13)
	require.Equal(t, few, calls(50))
}

func TestSumsVouchForSleepingVersions(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addSleepers(49)
		w.poll(2 * time.Minute)
		require.Equal(t, 2, w.takeCalls()["heartbeats"], "the first list, and one when every worker has had time to report")
		w.poll(time.Minute)
		calls := w.takeCalls()
		require.LessOrEqual(t, calls["queue"], 12)
		require.LessOrEqual(t, calls["version"], 50, "at most one slow sweep")
		require.Zero(t, calls["heartbeats"]+calls["count"])
		require.Zero(t, w.pods("old-7"))
	})
}

func TestSleeperWakesInOneRound(t *testing.T) {
	busy := temporal.Stats{Backlog: 40, BacklogAge: 3 * time.Second, AddRate: 9, DispatchRate: 9}
	for name, c := range map[string]struct{ current, sleeper temporal.Stats }{
		"a task":                        {sleeper: temporal.Stats{Backlog: 1}},
		"an age alone":                  {sleeper: temporal.Stats{BacklogAge: time.Second}},
		"a query":                       {sleeper: temporal.Stats{AddRate: 0.03}},
		"a task beside a busy Current":  {busy, temporal.Stats{Backlog: 1}},
		"a query beside a busy Current": {busy, temporal.Stats{AddRate: 0.03}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.addSleepers(3)
				w.stats["v1"] = c.current
				w.poll(20 * time.Second)
				require.Zero(t, w.pods("old-1"))
				w.set(func() { w.stats["old-1"] = c.sleeper })
				w.poll(interval + time.Second)
				require.EqualValues(t, 1, w.pods("old-1"))
				require.Zero(t, w.pods("old-2"))
			})
		})
	}
}

func TestQueryHiddenAmongManySleepersWakesBeforeItsRateFades(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addSleepers(20)
		w.stats["v1"] = temporal.Stats{AddRate: 9, DispatchRate: 9}
		w.poll(20 * time.Second)
		w.set(func() { w.stats["old-9"] = temporal.Stats{AddRate: 0.03} })
		w.poll(29 * time.Second)
		require.EqualValues(t, 1, w.pods("old-9"))
	})
}

func TestReadsLandJustAfterTemporalsCacheExpires(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stats["v1"] = temporal.Stats{Backlog: 1}
		w.poll(time.Minute)
		w.set(func() {
			reads := w.versionReadsAt[1:] // The first serves a new trigger, outside the rounds.
			require.Greater(t, len(reads), 5)
			for i := 1; i < len(reads); i++ {
				require.Greater(t, reads[i]-reads[i-1], 5*time.Second)
				require.Less(t, reads[i]-reads[i-1], 5500*time.Millisecond)
			}
		})
	})
}

func TestTargetSleepsOnceSomeoneMakesItCurrent(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.status["v2"] = temporal.Inactive
		auto := request("v2")
		auto.Trigger.RolloutTarget = policy.TargetAuto
		require.Equal(t, policy.ReasonRolloutTarget, w.scaler.Decide(t.Context(), auto).Decision.Reason)
		for _, status := range []temporal.Status{temporal.Current, temporal.Draining} {
			w.set(func() { w.status["v2"], w.routedAt = status, time.Now() })
			time.Sleep(interval + time.Second)
			report := w.scaler.Decide(t.Context(), auto)
			require.Equal(t, status, report.Sample.Version.Status)
			require.Equal(t, policy.ReasonIdle, report.Decision.Reason)
		}
	})
}

func TestBuildThatWasCurrentBeforeOurStartIsNoTarget(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.status["v2"], w.everCurrent = temporal.Draining, []string{"v1", "v2"}
		auto := request("v2")
		auto.Trigger.RolloutTarget = policy.TargetAuto
		for range 20 {
			require.Equal(t, policy.ReasonIdle, w.scaler.Decide(t.Context(), auto).Decision.Reason)
			time.Sleep(interval)
		}
		require.Equal(t, 1, w.takeCalls()["deployment"], "that cannot change, and so is asked once")
	})
}

func TestDeletedRecordWakesForPinnedWorkflows(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addSleepers(1)
		w.pinned = 1
		w.poll(20 * time.Second)
		require.Zero(t, w.pods("old-0"))
		w.set(func() { w.status["old-0"] = temporal.NotRegistered })
		w.poll(70 * time.Second)
		require.EqualValues(t, 1, w.pods("old-0"))
	})
}
