package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// readAutoscalers finds what Neaptide's objects would collide with: two
// autoscalers on one Deployment both stop, and two budgets on one pod block its eviction.
func (a *adoption) readAutoscalers(ctx context.Context) error {
	var scaledObjects stored.ScaledObjectList
	var hpas autoscalingv2.HorizontalPodAutoscalerList
	var budgets policyv1.PodDisruptionBudgetList
	for _, list := range []client.ObjectList{&scaledObjects, &hpas, &budgets} {
		if err := a.cluster.List(ctx, list, client.InNamespace(a.Worker.Namespace)); meta.IsNoMatchError(err) {
			return fmt.Errorf("the cluster has no KEDA: install it first (%w)", err)
		} else if err != nil {
			return fmt.Errorf("list autoscalers: %w", err)
		}
	}
	for i := range scaledObjects.Items {
		so := &scaledObjects.Items[i]
		if ref := so.Spec.ScaleTargetRef; ref == nil || !a.isDeployment(ref.Kind, ref.Name) {
			continue
		}
		if so.Unreadable != nil && !a.backedUp && !a.madeByTemplate(so) {
			return unreadable("ScaledObject", so, so.Unreadable) // The backup would lack that field.
		}
		a.markForDeletion(so)
	}
	for i, hpa := range hpas.Items {
		if owner := metav1.GetControllerOf(&hpa); a.isDeployment(hpa.Spec.ScaleTargetRef.Kind, hpa.Spec.ScaleTargetRef.Name) && (owner == nil || owner.Kind != "ScaledObject") {
			a.markForDeletion(&hpas.Items[i])
		}
	}
	for i := range budgets.Items {
		if a.madeByTemplate(&budgets.Items[i]) {
			a.markForDeletion(&budgets.Items[i])
		}
	}
	return nil
}

func (a *adoption) isDeployment(kind, name string) bool {
	return cmp.Or(kind, "Deployment") == "Deployment" && slices.ContainsFunc(a.builds, func(b *build) bool {
		return slices.ContainsFunc(b.deployments, func(d *appsv1.Deployment) bool { return d.Name == name })
	})
}

// madeByTemplate reports whether one of the worker's templates has made the object.
func (a *adoption) madeByTemplate(o client.Object) bool {
	for _, template := range a.templates {
		if metav1.IsControlledBy(o, template) {
			return true
		}
	}
	return false
}

func (a *adoption) markForDeletion(o client.Object) {
	if o.GetDeletionTimestamp() == nil && o.GetLabels()[v1alpha1.RolloutLabel] == "" {
		kind, _ := a.cluster.GroupVersionKindFor(o) // It has just been listed by that kind.
		o.GetObjectKind().SetGroupVersionKind(kind)
		a.autoscalers = append(a.autoscalers, o)
	}
}

func (a *adoption) planAutoscalers() {
	for _, o := range a.autoscalers {
		if so, ok := o.(*stored.ScaledObject); ok && so.Spec.Advanced != nil && so.Spec.Advanced.RestoreToOriginalReplicaCount {
			a.addStep(func(ctx context.Context) error {
				before := so.DeepCopy()
				so.Spec.Advanced.RestoreToOriginalReplicaCount = false
				return a.cluster.Patch(ctx, so, client.MergeFrom(before))
			}, "Keep ScaledObject %s from resetting the number of pods", so.Name)
		}
		whose := ""
		if !a.madeByTemplate(o) {
			whose = ". No template made it, so its settings are not carried over"
		}
		a.addStep(a.delete(o, metav1.DeletePropagationBackground), "Delete %s %s%s", o.GetObjectKind().GroupVersionKind().Kind, o.GetName(), whose)
	}
}
