package render

import (
	"encoding/json"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// restartedAt is how kubectl rollout restart changes a template.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// Adopt makes another controller's Deployment the pool's. It changes only metadata, and so no pod.
func (p Pool) Adopt(live *appsv1.Deployment) {
	p.Name, p.Selector = live.Name, live.Spec.Selector
	ours := p.Deployment()
	live.Labels = labels.Merge(live.Labels, ours.Labels)
	live.Annotations = labels.Merge(live.Annotations, ours.Annotations)
	live.Annotations[AdoptedAnnotation] = "true"
	live.OwnerReferences = append(slices.DeleteFunc(live.OwnerReferences, func(ref metav1.OwnerReference) bool {
		return ptr.Deref(ref.Controller, false) || ref.Kind == "ControllerRevision"
	}), ours.OwnerReferences...)
}

// TemplateChanged reports whether the live Deployment was last given another pod template.
func TemplateChanged(live, desired *appsv1.Deployment) bool {
	return live.Annotations[templateHashAnnotation] != desired.Annotations[templateHashAnnotation]
}

// Carries reports whether a Deployment's template has all that was asked for. Its lists may have more, in any order.
func Carries(live, asked corev1.PodTemplateSpec) bool {
	return reflect.DeepEqual(live, asked) || contains(decode(live), decode(asked), false)
}

// Matches reports whether a live value is as asked for, but for the defaults that the API server has filled in.
func Matches[T any](live, asked T) bool {
	return reflect.DeepEqual(live, asked) || contains(decode(live), decode(asked), true)
}

func decode[T any](value T) (decoded any) {
	_ = json.Unmarshal(mustJSON(value), &decoded) // It has just been encoded.
	return decoded
}

// contains reports whether one JSON value has all that another has.
func contains(whole, part any, exactLists bool) bool {
	has := func(item, wanted any) bool { return contains(item, wanted, exactLists) }
	switch part := part.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for key, value := range part {
			if !has(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		if exactLists {
			return slices.EqualFunc(items, part, has)
		}
		return !slices.ContainsFunc(part, func(wanted any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return has(item, wanted) })
		})
	default:
		return whole == part
	}
}
