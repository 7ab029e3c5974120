package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func (w *world) damage(id string, whole bool) {
	b := w.build(id)
	b.Progress, b.Damage = Progress{}, Damage{Because(v1alpha1.ReasonRevisionUnreadable, "it is damaged"), whole}
}

func TestDamagedOldRevisionHoldsUpOnlyItsOwnDeletion(t *testing.T) {
	for _, whole := range []bool{false, true} {
		w := replaced(t)
		w.damage("v1", whole)
		w.deploy("v3")
		w.run(5 * time.Minute)
		w.requireReport(Ready, v1alpha1.ReasonLive)
		require.Equal(t, v1alpha1.ReasonRevisionUnreadable, w.plan.Report.CleanupBlocked.Reason)
		require.Equal(t, "it is damaged", w.plan.Report.Versions[2].Message)
		require.Equal(t, Update, w.plan.Builds[2].Action)
		require.Equal(t, whole, w.plan.Builds[2].OnlyScaling)
		require.False(t, w.plan.Builds[2].Store)
	}
}

func TestDamagedCurrentBuildKeepsItsFloor(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.MinReplicas = 2 })
	w.damage("v1", false)
	w.run(time.Minute)
	w.requireReport(Stalled, v1alpha1.ReasonRevisionUnreadable)
	require.EqualValues(t, 2, w.replicas("v1"))
	require.Empty(t, w.routes)
}

func TestDamagedTargetLosesItsRampAndTakesOnlyAnAbort(t *testing.T) {
	w := ramping(t)
	w.damage("v2", false)
	w.run(5 * time.Minute)
	w.requireReport(Stalled, v1alpha1.ReasonRevisionUnreadable)
	require.Equal(t, []temporal.Route{{Ramp: true}}, w.routes)
	require.False(t, w.control(v1alpha1.ControlPromoteFull, "v2").Accepted)
	require.Zero(t, w.Builds[0].Progress, "the revision is left for a person to mend")

	require.True(t, w.control(v1alpha1.ControlAbort, "v2").Accepted)
	require.Equal(t, Failed, w.attempt().Phase)
}

func TestLostRevisionIsMadeAgainAndItsBuildGetsAWholeDelay(t *testing.T) {
	w := replaced(t)
	w.run(time.Second)
	w.build("v1").Progress, w.build("v1").Lost, w.events = Progress{}, true, nil
	w.run(50 * time.Second)
	require.Equal(t, []v1alpha1.Reason{v1alpha1.ReasonDrained, v1alpha1.ReasonRevisionRestored}, w.events)
	require.Empty(t, w.removal)
	w.run(time.Minute)
	require.Nil(t, w.build("v1"))
}

func TestLostBuildWithoutADeploymentIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.Builds = append(w.Builds, Build{ID: "v0", Lost: true, HasObjects: true})
	w.run(time.Second)
	require.Equal(t, DeleteObjects, w.plan.Builds[1].Action)
	require.False(t, w.plan.Builds[1].Store)
}
