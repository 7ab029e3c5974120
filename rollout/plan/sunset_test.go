package plan

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// replaced is a world in which v2 is Current, and v1 has just drained.
func replaced(t *testing.T, edits ...func(*v1alpha1.WorkerRolloutSpec)) *world {
	w := newWorld(t, edits...)
	w.deploy("v2")
	w.drain("v1")
	return w
}

func TestNothingWithWorkIsDeleted(t *testing.T) {
	for why, keep := range map[string]func(*world){
		"pinned workflows":  func(w *world) { w.work["v1"] = Work{PinnedWorkflows: 1} },
		"tasks waiting":     func(w *world) { w.work["v1"] = Work{Backlog: true} },
		"still has pods":    func(w *world) { w.demand["v1"] = 1 },
		"cannot be read":    func(w *world) { w.workErr = errDown },
		"report it drained": func(w *world) { w.build("v1").Version.Status = temporal.Draining },
	} {
		t.Run(why, func(t *testing.T) {
			w := replaced(t)
			keep(w)
			w.run(5 * time.Minute)
			require.Empty(t, w.removal)
			require.Contains(t, w.plan.Report.Versions[1].Message, why)
			require.Equal(t, w.demand["v1"], w.replicas("v1"), "being kept is no reason for pods")
			w.requireReport(Ready, v1alpha1.ReasonLive)
		})
	}
}

func TestDelaysCountFromTheDrain(t *testing.T) {
	w := replaced(t, func(s *v1alpha1.WorkerRolloutSpec) {
		s.Scaling.MinReplicas, s.Sunset.ScaledownDelay = 2, v1alpha1.NewDuration(30*time.Second)
	})
	w.run(29 * time.Second)
	require.EqualValues(t, 2, w.replicas("v1"))
	w.run(30 * time.Second)
	require.Zero(t, w.replicas("v1"))
	require.Empty(t, w.removal)
	w.run(time.Second)
	require.Equal(t, []Action{DeleteObjects}, w.removal)
}

func TestHalfDeletedBuildComesBack(t *testing.T) {
	for steps := range 3 {
		w := replaced(t)
		w.run(time.Duration(59+steps) * time.Second)
		require.Len(t, w.removal, steps)
		w.deploy("v1")
		require.Equal(t, "v1", w.Routing.Current)
	}

	w := replaced(t)
	w.run(time.Minute)
	w.work["v1"] = Work{PinnedWorkflows: 1}
	w.run(time.Second)
	require.True(t, w.build("v1").HasObjects, "work turned up after its objects had gone")
}

func TestKeepHoldsTheLatestBuildsAsleep(t *testing.T) {
	w := replaced(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Sunset.Keep = 2 })
	for _, next := range []string{"v3", "v4"} {
		old := w.Routing.Current
		w.deploy(next)
		w.drain(old)
	}
	w.run(5 * time.Minute)
	require.Nil(t, w.build("v1"))
	require.Zero(t, w.replicas("v2")+w.replicas("v3"))
}

func TestRefusedDeleteBacksOffAndHoldsUpNothing(t *testing.T) {
	var refusal Refusal
	for _, seconds := range []time.Duration{2, 4, 8, 16, 32, 64, 128, 128} {
		refusal = refusal.Again(epoch, "it has pollers")
		require.Equal(t, seconds*time.Second, refusal.RetryAt.Sub(epoch))
	}
	w := replaced(t)
	w.run(time.Minute)
	w.build("v1").Progress.Refusal = refusal.Again(w.now, "it has pollers")
	w.deploy("v3")
	require.Equal(t, "v3", w.Routing.Current)
	require.Equal(t, v1alpha1.ReasonDeleteRefused, w.plan.Report.CleanupBlocked.Reason)
	require.Equal(t, []Action{DeleteObjects}, w.removal)
	w.run(2 * time.Minute)
	require.Nil(t, w.build("v1"))
}

func TestAVersionsOwnWordBeatsItsSummary(t *testing.T) {
	drainedAt := epoch.Add(-time.Minute)
	drained, draining := Read(temporal.Version{Status: temporal.Drained, DrainedAt: drainedAt}, nil), Read(temporal.Version{Status: temporal.Draining}, nil)
	failed, gone := Read(temporal.Version{}, errDown), Read(temporal.Version{Status: temporal.NotRegistered}, nil)
	for name, c := range map[string]struct {
		summary                    temporal.Status
		wasDrained, sampledDrained bool
		own                        Reading[temporal.Version]
		want                       temporal.Status
	}{
		"one that drains costs no read":             {want: temporal.Draining},
		"the scaler has seen it drained":            {sampledDrained: true, own: drained, want: temporal.Drained},
		"the summary has stuck even earlier":        {summary: temporal.Ramping, sampledDrained: true, own: drained, want: temporal.Drained},
		"the scaler's sample is out of date":        {sampledDrained: true, own: draining, want: temporal.Draining},
		"a doubt that cannot be settled":            {sampledDrained: true, own: failed, want: temporal.Draining},
		"the scaler has no sample any more":         {wasDrained: true, own: drained, want: temporal.Drained},
		"it has had traffic again":                  {wasDrained: true, own: draining, want: temporal.Draining},
		"a failed read does not restart its clock":  {wasDrained: true, own: failed, want: temporal.Drained},
		"only the summary is left of a half delete": {wasDrained: true, own: gone, want: temporal.Drained},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Sunset.DeleteDelay = v1alpha1.NewDuration(time.Hour) })
			w.deploy("v2")
			v1 := w.build("v1")
			v1.Version.Status, v1.Pools[0].Scale = cmp.Or(c.summary, temporal.Draining), Read(Scale{Drained: c.sampledDrained}, nil)
			if c.wasDrained {
				v1.Progress.DrainedAt = drainedAt
			}
			w.own = map[string]Reading[temporal.Version]{"v1": c.own}
			require.Equal(t, c.own.taken, slices.Contains(NeedsVersion(w.Snapshot), "v1"))

			w.run(time.Second)
			status := w.plan.Report.Versions[1]
			require.EqualValues(t, c.want, status.Status)
			if c.want == temporal.Drained {
				require.Equal(t, drainedAt.Add(time.Hour), status.DeleteAfter.Time)
			}
		})
	}
}
