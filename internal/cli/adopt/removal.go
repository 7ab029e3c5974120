package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func (a *adoption) backupKey() client.ObjectKey {
	return client.ObjectKey{Namespace: a.Worker.Namespace, Name: a.Worker.Name + "-before-neaptide"}
}

// planBackup saves what will be deleted, for the way back. It also marks the adoption as begun.
func (a *adoption) planBackup() {
	if a.backedUp {
		return
	}
	objects := []client.Object{a.worker}
	for _, template := range a.templates {
		objects = append(objects, template)
	}
	objects = append(objects, slices.DeleteFunc(slices.Clone(a.autoscalers), a.madeByTemplate)...)
	key := a.backupKey()
	a.addStep(func(ctx context.Context) error {
		text, err := manifestOf(objects)
		if err != nil {
			return err
		}
		return a.cluster.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Data: map[string]string{"manifests": text},
		})
	}, "Save the old manifests in ConfigMap %s", key.Name)
}

func manifestOf(objects []client.Object) (string, error) {
	var out strings.Builder
	for _, o := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.DeepCopyObject())
		if err != nil {
			return "", fmt.Errorf("encode %s: %w", o.GetName(), err)
		}
		delete(fields, "status")
		delete(fields, "metadata")
		saved := &unstructured.Unstructured{Object: fields}
		saved.SetNamespace(o.GetNamespace())
		saved.SetName(o.GetName())
		saved.SetLabels(o.GetLabels())
		saved.SetAnnotations(o.GetAnnotations())
		text, err := yaml.Marshal(saved)
		if err != nil {
			return "", fmt.Errorf("encode %s: %w", o.GetName(), err)
		}
		out.WriteString("---\n" + string(text))
	}
	return out.String(), nil
}

// planRemoval removes the controller's resources without it. Its finalizer would reset the routing and delete every version.
// The worker goes last, since it is how a later run finds the rest.
func (a *adoption) planRemoval() {
	if hasTWCFinalizers(a.worker) {
		a.addStep(a.removeFinalizers(a.worker), "Remove the finalizer of %s", document(a.worker))
	}
	if c := a.oldConnection; c != nil && !a.connectionShared && hasTWCFinalizers(c) {
		a.addStep(a.removeFinalizers(c), "Remove the finalizer of %s, which you can then delete", document(c))
	}
	// Whatever else they own stays.
	for _, o := range append(slices.Clone(a.templates), a.worker) {
		if o.GetDeletionTimestamp() == nil {
			a.addStep(a.delete(o, metav1.DeletePropagationOrphan), "Delete %s", document(o))
		}
	}
}

func isTWCFinalizer(finalizer string) bool { return strings.HasPrefix(finalizer, "temporal.io/") }

func hasTWCFinalizers(o client.Object) bool {
	return slices.ContainsFunc(o.GetFinalizers(), isTWCFinalizer)
}

func (a *adoption) removeFinalizers(o *unstructured.Unstructured) func(context.Context) error {
	return func(ctx context.Context) error {
		before := o.DeepCopy()
		o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), isTWCFinalizer))
		return a.cluster.Patch(ctx, o, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
}

func (a *adoption) delete(o client.Object, dependents metav1.DeletionPropagation) func(context.Context) error {
	return func(ctx context.Context) error {
		return client.IgnoreNotFound(a.cluster.Delete(ctx, o, client.PropagationPolicy(dependents), client.Preconditions{UID: new(o.GetUID())}))
	}
}
