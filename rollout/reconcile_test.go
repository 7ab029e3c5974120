package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestAtRestThereAreNoWrites(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		require.Zero(t, *f.deployment("v1").Spec.Replicas)
		f.reconcile(1)
		f.restart()
		f.reconcile(1)
		require.Empty(t, f.writes)
	})
}

func TestBuildIsRampedPromotedAndItsPredecessorDeleted(t *testing.T) {
	withRamp(t, func(t *testing.T, f *fixture) {
		require.EqualValues(t, 3, *f.deployment("v2").Spec.Replicas, "a target is born as a whole gang")
		require.Equal(t, v1alpha1.ControlPromote, f.rollout.Status.AwaitedControls[0].Control)
		f.control(v1alpha1.ControlPromote, "v2")
		f.reconcile(4)
		require.Equal(t, []temporal.Route{{BuildID: "v2"}}, f.temporal.routes)
		require.Equal(t, v1alpha1.ReasonLive, f.reason())

		f.temporal.Versions["v1"] = temporal.Version{Status: temporal.Drained, EverRouted: true}
		f.reconcile(3)
		require.Empty(t, f.objects("v1"))
		require.NotContains(t, f.temporal.Versions, "v1")
	})
}

func TestDeploymentThatTemporalLosesIsFirstDoubted(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		known := f.temporal.Deployment
		for range 2 {
			time.Sleep(time.Minute)
			f.temporal.Deployment, f.writes = temporal.Deployment{}, nil
			f.reconcile(1)
			require.Equal(t, v1alpha1.ReasonReadFailed, f.reason())
			require.Equal(t, []string{"status"}, f.writes)
			f.temporal.Deployment = known
			f.reconcile(1)
			require.Equal(t, v1alpha1.ReasonLive, f.reason())
		}

		f.temporal.Deployment = temporal.Deployment{}
		f.reconcile(16)
		require.Equal(t, v1alpha1.ReasonWaitingForPods, f.reason(), "a server that has lost its data gets the build again")
	})
}

func TestQuietRolloutsShareOnePaceOfReads(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		pauseBeside := func(others int, temporalNamespace string) time.Duration {
			for i := range others {
				other := newRollout(fmt.Sprint(temporalNamespace, i))
				other.Spec.Temporal.Namespace = temporalNamespace
				f.reconciler.memories.of(other)
			}
			result, err := f.pass()
			require.NoError(t, err)
			return result.RequeueAfter
		}
		require.Equal(t, 30*time.Second, pauseBeside(999, "elsewhere"))
		require.Equal(t, 30*time.Second, pauseBeside(99, "default"))
		require.Equal(t, 5*time.Minute, pauseBeside(999, "default"))
	})
}

func TestNoTrafficIsGivenUntilTheTargetIsWritten(t *testing.T) {
	for _, write := range []string{"ControllerRevision v2", "ScaledObject v2"} {
		withRamp(t, func(t *testing.T, f *fixture) {
			f.control(v1alpha1.ControlPromote, "v2")
			f.reconcile(2)
			f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.DeploymentLabels = map[string]string{"team": "shop"} })
			f.refuse(write)
			f.reconcile(5)
			require.Empty(t, f.temporal.routes, write)
			require.Equal(t, v1alpha1.ReasonReconcileFailed, f.reason())

			f.refuse()
			f.reconcile(1)
			require.Equal(t, "v2", f.temporal.Routing.Current)
		})
	}
}

func TestPassThatReplacesTheTargetsPodsMovesNoTraffic(t *testing.T) {
	withRamp(t, func(t *testing.T, f *fixture) {
		f.control(v1alpha1.ControlPromote, "v2")
		f.reconcile(2)
		edited := f.deployment("v2")
		edited.Spec.Template.Spec.Containers[0].Image = "edited"
		f.update(edited)
		f.reconcile(1)
		require.Equal(t, v1alpha1.ReasonReplacingPods, f.reason())
		require.Empty(t, f.temporal.routes)
		f.reconcile(3)
		require.Len(t, f.temporal.routes, 1)
	})
}
