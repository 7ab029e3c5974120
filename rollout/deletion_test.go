package rollout

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func (f *fixture) deleteRollout(how v1alpha1.DeletionPolicy) {
	f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.DeletionPolicy = how })
	f.delete(f.rollout)
}

func (f *fixture) gone() bool {
	return apierrors.IsNotFound(f.cluster.Get(f.t.Context(), client.ObjectKeyFromObject(f.rollout), &stored.WorkerRollout{}))
}

func (f *fixture) requireOrphaned(buildID string) {
	f.t.Helper()
	revision := f.revision(buildID)
	require.NotNil(f.t, revision)
	require.Equal(f.t, []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ControllerRevision", Name: revision.Name, UID: revision.UID}}, f.deployment(buildID).OwnerReferences)
	require.Equal(f.t, policy.TargetNever, f.trigger(buildID).RolloutTarget)
}

func TestDrainWaitsForWorkAndThenLeavesNothing(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.temporal.pinnedWorkflows = 1
		f.deleteRollout(v1alpha1.DeletionDrain)
		f.reconcile(6)
		require.Contains(t, f.ready().Message, "pinned workflows")
		require.Equal(t, "v1", f.temporal.Routing.Current)

		f.temporal.pinnedWorkflows = 0
		f.reconcile(6)
		require.True(t, f.gone())
		require.Empty(t, f.objects("v1"))
		require.False(t, f.temporal.Exists)
	})
}

func TestForceWaitsForNoWork(t *testing.T) {
	withRamp(t, func(t *testing.T, f *fixture) {
		f.temporal.pinnedWorkflows = 1
		f.deleteRollout(v1alpha1.DeletionForce)
		f.reconcile(1)
		require.True(t, f.gone())
		require.Empty(t, append(f.objects("v1"), f.objects("v2")...))
		require.False(t, f.temporal.Exists)
	})
}

func TestForceEndsWithoutTemporal(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.temporal.readErr = errDown
		f.deleteRollout(v1alpha1.DeletionForce)
		f.reconcile(20)
		require.False(t, f.gone())
		f.reconcile(1)
		require.True(t, f.gone())
		require.Empty(t, f.objects("v1"))
	})
}

func TestOrphanedWorkersOutliveTheRollout(t *testing.T) {
	for name, orphan := range map[string]func(*fixture){
		"by policy":            func(f *fixture) { f.deleteRollout(v1alpha1.DeletionOrphan) },
		"with a lost revision": func(f *fixture) { f.delete(f.revision("v1")); f.deleteRollout(v1alpha1.DeletionOrphan) },
		"by --cascade=orphan while no process ran": func(f *fixture) {
			marker := &corev1.ConfigMap{ObjectMeta: named("neaptide-" + string(f.rollout.UID))}
			f.update(marker) // It loses its owner.
			f.deleteRollout(v1alpha1.DeletionForce)
			f.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRamp(t, func(t *testing.T, f *fixture) {
				orphan(f)
				f.reconcile(1)
				require.True(t, f.gone())
				f.requireOrphaned("v1")
				f.requireOrphaned("v2")
				require.Empty(t, f.temporal.routes)
				require.Empty(t, f.temporal.Routing.Manager)
			})
		})
	}
}

// After a crash between the two, a finalizer with no marker would turn --cascade=orphan into a drain.
func TestMarkerIsMadeBeforeTheFinalizer(t *testing.T) {
	withNewRollout(t, func(t *testing.T, f *fixture) {
		f.reconcile(1)
		require.Equal(t, []string{"ConfigMap neaptide-" + string(f.rollout.UID), "WorkerRollout " + f.rollout.Name}, f.writes[:2])
	})
}
