package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// A deletion with --cascade=orphan shows as a finalizer, which the garbage collector removes within moments.
// What lasts is that it strips the owner from all that the rollout owns. The workers' objects lose that owner in
// other deletions too, so each rollout owns one empty ConfigMap, the marker, and nothing else owns that.

func marker(rollout *v1alpha1.WorkerRollout) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: rollout.Namespace, Name: "neaptide-" + string(rollout.UID)}}
}

// Mark creates a rollout's marker, unless it exists.
func (w Writer) Mark(ctx context.Context, rollout *v1alpha1.WorkerRollout) error {
	m := marker(rollout)
	if err := w.Reader.Get(ctx, client.ObjectKeyFromObject(m), m); !apierrors.IsNotFound(err) {
		return err
	}
	m.Labels = render.RolloutLabels(rollout.Name)
	m.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "WorkerRollout", Name: rollout.Name, UID: rollout.UID}}
	return w.Client.Create(ctx, m)
}

// Unmark deletes a rollout's marker.
func (w Writer) Unmark(ctx context.Context, rollout *v1alpha1.WorkerRollout) error {
	return client.IgnoreNotFound(w.Client.Delete(ctx, marker(rollout)))
}

// Orphaned reports whether a rollout was deleted with --cascade=orphan.
func Orphaned(ctx context.Context, reader client.Reader, rollout *v1alpha1.WorkerRollout) (bool, error) {
	if controllerutil.ContainsFinalizer(rollout, metav1.FinalizerOrphanDependents) {
		return true, nil
	}
	m := marker(rollout)
	err := reader.Get(ctx, client.ObjectKeyFromObject(m), m)
	return err == nil && len(m.OwnerReferences) == 0, client.IgnoreNotFound(err)
}
