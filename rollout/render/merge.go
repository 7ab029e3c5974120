package render

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// restartedAt is how kubectl rollout restart changes a template.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// MergeMeta gives a live object the labels, annotations and owners of a rendered one. It keeps those of others.
func MergeMeta(live, desired metav1.Object) {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, live.GetLabels())
	maps.Copy(annotations, live.GetAnnotations())
	for key := range strings.SplitSeq(annotations[userLabelsAnnotation], ",") {
		delete(labels, key)
	}
	delete(annotations, userLabelsAnnotation)
	maps.Copy(labels, desired.GetLabels())
	maps.Copy(annotations, desired.GetAnnotations())
	live.SetLabels(labels)
	live.SetAnnotations(annotations)

	others := slices.DeleteFunc(slices.Clone(live.GetOwnerReferences()), func(ref metav1.OwnerReference) bool {
		return ref.Kind == "WorkerRollout" || ref.Kind == "ControllerRevision"
	})
	live.SetOwnerReferences(append(others, desired.GetOwnerReferences()...))
}

// MergeDeployment brings a live Deployment's spec in line with a rendered one.
// It never touches replicas, and leaves the pods alone unless their template has
// changed or something that we set in it was edited. Call it before MergeMeta.
func MergeDeployment(live, desired *appsv1.Deployment) {
	spec := &live.Spec
	spec.Strategy, spec.MinReadySeconds = desired.Spec.Strategy, desired.Spec.MinReadySeconds
	spec.ProgressDeadlineSeconds, spec.RevisionHistoryLimit = desired.Spec.ProgressDeadlineSeconds, desired.Spec.RevisionHistoryLimit
	if !TemplateChanged(live, desired) && (live.Annotations[adoptedAnnotation] != "" || Carries(spec.Template, desired.Spec.Template)) {
		return
	}
	delete(live.Annotations, adoptedAnnotation)
	restart, restarted := spec.Template.Annotations[restartedAt]
	spec.Template = *desired.Spec.Template.DeepCopy()
	if restarted {
		metav1.SetMetaDataAnnotation(&spec.Template.ObjectMeta, restartedAt, restart)
	}
}

// Adopt makes another controller's Deployment the pool's. It changes only metadata, and so no pod.
func (p Pool) Adopt(live *appsv1.Deployment) {
	p.Name, p.Selector = live.Name, live.Spec.Selector
	live.OwnerReferences = slices.DeleteFunc(live.OwnerReferences, func(ref metav1.OwnerReference) bool { return ptr.Deref(ref.Controller, false) })
	MergeMeta(live, p.Deployment())
	live.Annotations[adoptedAnnotation] = "true"
}

// Carries reports whether a Deployment's template has all that was asked for.
func Carries(live, asked corev1.PodTemplateSpec) bool {
	return reflect.DeepEqual(live, asked) || contains(decode(live), decode(asked))
}

// TemplateChanged reports whether the live Deployment was last given another pod template.
func TemplateChanged(live, desired *appsv1.Deployment) bool {
	return live.Annotations[templateHashAnnotation] != desired.Annotations[templateHashAnnotation]
}

func decode[T any](value T) (decoded any) {
	_ = json.Unmarshal(mustJSON(value), &decoded) // It has just been encoded.
	return decoded
}

// contains reports whether one JSON value has all that another has. The API
// server's defaults, and what other tools add, make no difference.
func contains(whole, part any) bool {
	switch part := part.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for key, value := range part {
			if !contains(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return !slices.ContainsFunc(part, func(wanted any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return contains(item, wanted) })
		})
	default:
		return whole == part
	}
}
