package contract

import (
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// apply: with the managed fields that package workload sets, an apply removes what we no longer want and what
// others have added. It keeps the replicas, and never brings back an object that has gone.
func apply(r Rig) {
	writer := workload.Writer{Client: r.Kube, Reader: r.Kube, Answers: workload.Answers{}}
	desired := func(replicas int32, labels map[string]string) *appsv1.Deployment {
		d := r.worker("worker", replicas, "--no-poll")
		d.Labels, d.Annotations = labels, map[string]string{}
		return d
	}
	requireApply := func(live client.Object, d *appsv1.Deployment, want workload.Outcome) {
		r.Helper()
		// The Deployment controller's writes can get in the way.
		require.Equal(r, want, must(r, func() (workload.Outcome, error) { return writer.Apply(r.Context(), live, d.DeepCopy()) }))
	}
	requireApply(nil, desired(2, map[string]string{"dropped": "later"}), workload.Created)
	created := r.deployment("worker")

	requireApply(created, desired(0, nil), workload.Routine)
	require.Empty(r, r.deployment("worker").Labels, "a field from the creation is removed")
	require.EqualValues(r, 2, *r.deployment("worker").Spec.Replicas)

	edit(r, "worker", &appsv1.Deployment{}, func(d *appsv1.Deployment) {
		c := &d.Spec.Template.Spec.Containers[0]
		c.Args, c.Env = append(c.Args, "--slots=1"), append(c.Env, corev1.EnvVar{Name: "ADDED", Value: "by hand"})
		d.Spec.Replicas = new(int32(0))
	})
	requireApply(r.deployment("worker"), desired(2, nil), workload.EditUndone)
	undone := r.deployment("worker")
	require.Equal(r, created.Spec.Template, undone.Spec.Template)
	require.Zero(r, *undone.Spec.Replicas)

	require.NoError(r, r.Kube.Delete(r.Context(), undone))
	body := &unstructured.Unstructured{}
	body.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	body.SetNamespace(undone.Namespace)
	body.SetName(undone.Name)
	body.SetUID(undone.UID)
	err := r.Kube.Apply(r.Context(), client.ApplyConfigurationFromUnstructured(body), client.FieldOwner("test"))
	require.True(r, apierrors.IsConflict(err), "an apply with the UID of a deleted object gave %v", err)
}
