package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestDeletingARolloutWaitsForItsWork(t *testing.T) {
	w := ramping(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.MinReplicas = 2 })
	w.delete(v1alpha1.DeletionDrain)
	w.work["v1"] = Work{PinnedWorkflows: 3}
	w.run(5 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonDeleting)
	require.Contains(t, w.plan.Report.Cause.Message, "build v1, because it has open pinned workflows (3)")
	require.Equal(t, temporal.Routing{Current: "v1", Manager: identity, LastModifier: identity}, w.Routing)
	require.Equal(t, PoolDecision{Cooldown: deletionCooldown}, w.plan.Builds[1].Pools[0])
	require.Nil(t, w.plan.Departure)

	clear(w.work)
	w.run(time.Minute)
	require.Empty(t, w.Routing.Current)
	require.Empty(t, w.Builds)
	require.Equal(t, &Departure{Release: true, DeleteDeployment: true}, w.plan.Departure)
}

func TestDrainNeverGivesUpOnTemporalWhileItHasBuilds(t *testing.T) {
	w := newWorld(t)
	w.delete(v1alpha1.DeletionDrain)
	unreachable(w)
	w.DepartureFailingSince = epoch
	w.run(time.Hour)
	require.Nil(t, w.plan.Departure)
	require.Empty(t, w.removal)
}

func TestDrainWaitsForAHeldRouting(t *testing.T) {
	w := newWorld(t)
	w.Routing.Manager = "alice"
	w.delete(v1alpha1.DeletionDrain)
	w.run(time.Minute)
	require.Equal(t, v1alpha1.ControlReclaim, w.plan.Report.Cause.Awaits)
	require.Empty(t, w.routes)
	w.control(v1alpha1.ControlReclaim, "true")
	require.Empty(t, w.Builds)
}

func TestForcePurgesAndTidiesWhatIsOurs(t *testing.T) {
	routes, records := []temporal.Route{{Ramp: true}, {SkipGuard: true}}, []string{"v2", "v1"}
	for name, c := range map[string]struct {
		edit func(*world)
		want Departure
	}{
		"all is ours":               {func(*world) {}, Departure{Routes: routes, Records: records, Release: true, DeleteDeployment: true}},
		"another version is left":   {func(w *world) { w.Records++ }, Departure{Routes: routes, Records: records, Release: true}},
		"another build is Current":  {func(w *world) { w.Records, w.Routing.Current = 3, "hotfix" }, Departure{Routes: routes[:1], Records: records, Release: true}},
		"someone else is in charge": {func(w *world) { w.Routing.Manager = "alice" }, Departure{}},
	} {
		t.Run(name, func(t *testing.T) {
			w := ramping(t)
			w.Records, w.work["v1"] = 2, Work{PinnedWorkflows: 1}
			c.edit(w)
			w.delete(v1alpha1.DeletionForce)
			w.run(time.Second)
			require.Equal(t, &c.want, w.plan.Departure)
			require.Equal(t, []Action{Purge, Purge}, w.removal)
		})
	}
}

func TestOrphanLeavesNoFloorThatWasMeantToEnd(t *testing.T) {
	for name, raise := range map[string]func(*world){
		"a wake":    func(w *world) { w.deploy("v2"); w.control(v1alpha1.ControlWake, "v1 1h") },
		"a reserve": func(w *world) { w.demand["v1"] = 10; w.deploy("v2") },
		"capacity":  func(w *world) { w.demand["v1"], w.room = 10, 6; w.deploy("v2") },
		"a standby": func(w *world) { w.spec.Sunset.ScaledownDelay = v1alpha1.NewDuration(time.Hour); w.deploy("v2") },
		"a target":  func(w *world) { gated(&w.spec); w.deploy("v2") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.MinReplicas = 2 })
			raise(w)
			clear(w.demand)
			lasting := map[string]int32{"v1": 0, "v2": 0, w.Routing.Current: 2}
			sizes := func() map[string]int32 { return map[string]int32{"v1": w.replicas("v1"), "v2": w.replicas("v2")} }
			require.NotEqual(t, lasting, sizes())

			w.delete(v1alpha1.DeletionOrphan)
			w.run(time.Second)
			require.Equal(t, lasting, sizes())
			require.Equal(t, &Departure{Release: true}, w.plan.Departure)
		})
	}
}

func TestDepartureGivesUpOnTemporalAfterAWhile(t *testing.T) {
	w := newWorld(t)
	w.delete(v1alpha1.DeletionForce)
	unreachable(w)
	w.DepartureFailingSince = w.now
	w.run(departurePatience - time.Second)
	require.Equal(t, &Departure{Waits: true}, w.plan.Departure)
	require.Empty(t, w.removal)

	w.run(time.Second)
	require.False(t, w.plan.Departure.Waits)
	require.Equal(t, v1alpha1.ReasonTemporalNotCleaned, w.plan.Departure.Events[0].Reason)
	require.Equal(t, []Action{Purge}, w.removal)
}

func TestDepartureStopsRepeatingCallsThatFail(t *testing.T) {
	w := newWorld(t)
	w.delete(v1alpha1.DeletionOrphan)
	w.DepartureFailingSince = w.now.Add(-departurePatience)
	w.run(time.Second)
	require.False(t, w.plan.Departure.Release)
	require.Equal(t, v1alpha1.ReasonTemporalNotCleaned, w.plan.Departure.Events[0].Reason)
}
