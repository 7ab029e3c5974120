package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// appliedAnnotation identifies what was last applied. The live object alone cannot show that a field is no longer wanted.
const appliedAnnotation = "neaptide.dev/applied-hash"

// Answers remembers what the API server made of an apply, where that was not what we sent, and
// what needs none. Otherwise a webhook's change would look like an edit to undo, in every pass.
type Answers map[types.UID]answer

type answer struct {
	// whole and template are hashes: of the object, and of a Deployment's pod template.
	whole, template string
	// inOrder names the live and the desired object that were last found to agree. At rest that saves comparing them.
	inOrder string
}

// TemplateEdited reports whether someone has changed a Deployment's pod template, so that an apply would change it back.
func (a Answers) TemplateEdited(live, desired *appsv1.Deployment) bool {
	return !render.TemplateChanged(live, desired) && !keepsTemplate(live, desired) &&
		(editedByOthers(live, kindOf(live)) || (!render.Matches(live.Spec.Template, desired.Spec.Template) && a[live.UID].template != hash(live.Spec.Template)))
}

// keepsTemplate reports whether a Deployment's pods must stay as they are although they may differ from ours:
// it was adopted, or the first release has let an addition stand. Neither an adoption nor an upgrade may restart a pod.
func keepsTemplate(live, desired *appsv1.Deployment) bool {
	switch {
	case render.TemplateChanged(live, desired):
		return false
	case live.Annotations[render.AdoptedAnnotation] == "true":
		return true
	default:
		return live.Annotations[appliedAnnotation] == "" && (editedByOthers(live, kindOf(live)) || !render.Matches(live.Spec.Template, desired.Spec.Template))
	}
}

// rulesFor returns the kind of an object, with the ceded fields as they are for this one now. It may annotate desired.
func rulesFor(live, desired client.Object) kind {
	k := kindOf(desired)
	switch live := live.(type) {
	case *appsv1.Deployment:
		want, _ := desired.(*appsv1.Deployment)
		keep := keepsTemplate(live, want)
		if keep {
			k.ceded = append(slices.Clone(k.ceded), templatePath)
		}
		if keep || live.Annotations[render.AdoptedAnnotation] != "" {
			want.Annotations[render.AdoptedAnnotation] = strconv.FormatBool(keep)
		}
	case *stored.ScaledObject:
		// KEDA refuses a maximum below the minimum, so this once both come down together.
		if want, _ := desired.(*stored.ScaledObject); ptr.Deref(live.Spec.MinReplicaCount, 0) > *want.Spec.MaxReplicaCount {
			k.ceded = slices.DeleteFunc(slices.Clone(k.ceded), func(p path) bool { return slices.Equal(p, minimumPath) })
		}
	}
	return k
}

// body returns the part of an object that an apply may set.
func body(o client.Object, k kind) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: map[string]any{"spec": content["spec"]}}
	u.SetGroupVersionKind(k.gvk)
	u.SetNamespace(o.GetNamespace())
	u.SetName(o.GetName())
	u.SetLabels(o.GetLabels())
	u.SetAnnotations(o.GetAnnotations())
	u.SetOwnerReferences(o.GetOwnerReferences())
	for _, field := range k.ceded {
		unstructured.RemoveNestedField(u.Object, field...)
	}
	return u, nil
}

// stamp annotates desired with the hash of its body, and returns that body.
func stamp(desired client.Object, k kind) (*unstructured.Unstructured, error) {
	u, err := body(desired, k)
	if err != nil {
		return nil, err
	}
	desired.GetAnnotations()[appliedAnnotation] = hash(u.Object)
	u.SetAnnotations(desired.GetAnnotations())
	return u, nil
}

// inOrder reports whether applying wanted would change nothing.
func (a Answers) inOrder(live client.Object, wanted *unstructured.Unstructured, k kind) bool {
	if live.GetAnnotations()[appliedAnnotation] != wanted.GetAnnotations()[appliedAnnotation] || editedByOthers(live, k) {
		return false
	}
	is, err := body(live, k)
	return err == nil && (render.Matches(is.Object, wanted.Object) || a[live.GetUID()].whole == hash(is.Object))
}

func (a Answers) remember(applied client.Object, is, wanted *unstructured.Unstructured) {
	if render.Matches(is.Object, wanted.Object) {
		delete(a, applied.GetUID())
		return
	}
	noted := answer{whole: hash(is.Object)}
	if d, ok := applied.(*appsv1.Deployment); ok {
		noted.template = hash(d.Spec.Template)
	}
	a[applied.GetUID()] = noted
}

func hash[T any](value T) string {
	text, _ := json.Marshal(value) // API objects always encode.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
