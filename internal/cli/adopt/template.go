package adopt

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/rollout/render"
)

// templateHashAnnotation on a pod is the SHA-256 of the template as its owner wrote it.
const templateHashAnnotation = "temporal.io/pod-template-spec-hash"

// originalTemplate returns the template of an old build, of which only the Deployment is left.
//
// That has gained the API server's defaults, so applying the old manifest again
// would not match it. But most builds differ from the present one only in their
// images, and the controller's hash can prove that.
func originalTemplate(d *appsv1.Deployment, present corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	live, guess := render.WithoutInjection(d.Spec.Template), present.DeepCopy()
	copyImages(guess.Spec.Containers, live.Spec.Containers)
	copyImages(guess.Spec.InitContainers, live.Spec.InitContainers)
	if text, err := json.Marshal(guess); err == nil && fmt.Sprintf("%x", sha256.Sum256(text)) == live.Annotations[templateHashAnnotation] {
		return *guess
	}
	maps.DeleteFunc(live.Labels, func(key, _ string) bool { return key == workerLabel || key == buildIDLabel || key == groupLabel })
	maps.DeleteFunc(live.Annotations, func(key, _ string) bool {
		return key == templateHashAnnotation || key == "temporal.io/connection-spec-hash"
	})
	return live
}

func copyImages(to, from []corev1.Container) {
	for i := range min(len(to), len(from)) {
		to[i].Image = from[i].Image
	}
}
