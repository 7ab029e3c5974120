package rollout

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

func TestDeletedDeploymentReturnsWithItsOwnTemplate(t *testing.T) {
	withRamp(t, func(t *testing.T, f *fixture) {
		f.delete(f.deployment("v1"))
		f.restart()
		f.reconcile(1)
		require.Equal(t, "example.com/orders:v1", f.deployment("v1").Spec.Template.Spec.Containers[0].Image)
	})
}

func TestEditsNeverWriteReplicas(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		d := f.deployment("v1")
		d.Spec.Replicas = new(int32(7))
		f.update(d)
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) {
			s.Scaling.MinReplicas, s.Template.Spec.Containers[0].Image = 9, "example.com/orders:patched"
		})
		f.reconcile(2)
		d = f.deployment("v1")
		require.Equal(t, "example.com/orders:patched", d.Spec.Template.Spec.Containers[0].Image)
		require.EqualValues(t, 7, *d.Spec.Replicas)
		require.Len(t, f.objects("v1"), 3, "the earlier revision has gone")
	})
}

func TestObjectThatIsNoLongerWantedIsPruned(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		for _, budget := range []*v1alpha1.DisruptionBudget{{MaxUnavailable: new(intstr.FromInt32(1))}, nil} {
			f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.PodReplacement.DisruptionBudget = budget })
			f.reconcile(1)
			err := f.cluster.Get(t.Context(), client.ObjectKeyFromObject(f.deployment("v1")), &policyv1.PodDisruptionBudget{})
			require.Equal(t, budget == nil, apierrors.IsNotFound(err))
		}
	})
}

func TestOnlyAStuckDeploymentIsRepaired(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*appsv1.DeploymentStatus, *appsv1.ReplicaSet)
		want string
	}{
		"stuck":                {func(*appsv1.DeploymentStatus, *appsv1.ReplicaSet) {}, "2"},
		"replacing its pods":   {func(s *appsv1.DeploymentStatus, _ *appsv1.ReplicaSet) { s.UpdatedReplicas = 1 }, "3"},
		"not yet observed":     {func(s *appsv1.DeploymentStatus, _ *appsv1.ReplicaSet) { s.ObservedGeneration-- }, "3"},
		"another's ReplicaSet": {func(_ *appsv1.DeploymentStatus, rs *appsv1.ReplicaSet) { rs.OwnerReferences = nil }, "3"},
	} {
		t.Run(name, func(t *testing.T) {
			withLiveRollout(t, func(t *testing.T, f *fixture) {
				d := f.deployment("v1")
				d.Spec.Replicas = new(int32(2))
				f.update(d)
				d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: 2}
				rs := &appsv1.ReplicaSet{ObjectMeta: named("old"), Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas}}
				rs.Labels, rs.Annotations = d.Spec.Template.Labels, map[string]string{workload.DesiredReplicasAnnotation: "3"}
				rs.OwnerReferences = []metav1.OwnerReference{{UID: d.UID, Controller: new(true)}}
				c.edit(&d.Status, rs)
				f.create(rs)
				require.NoError(t, f.cluster.Status().Update(t.Context(), d))

				f.reconcile(1)
				require.NoError(t, f.cluster.Get(t.Context(), client.ObjectKeyFromObject(rs), rs))
				require.Equal(t, c.want, rs.Annotations[workload.DesiredReplicasAnnotation])
			})
		})
	}
}
