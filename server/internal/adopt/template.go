package adopt

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// templateHashAnnotation on a pod is the SHA-256 of the template as its owner wrote it.
const templateHashAnnotation = "temporal.io/pod-template-spec-hash"

// originalTemplate returns the template of an old build, of which only the Deployment is left.
//
// That has gained the API server's defaults, so applying the old manifest again
// would not match it. But most builds differ from the present one only in their
// images, and the controller's hash can prove that.
func originalTemplate(d *appsv1.Deployment, present corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	live, guess := d.Spec.Template.DeepCopy(), present.DeepCopy()
	copyImages(guess.Spec.Containers, live.Spec.Containers)
	copyImages(guess.Spec.InitContainers, live.Spec.InitContainers)
	if text, err := json.Marshal(guess); err == nil && fmt.Sprintf("%x", sha256.Sum256(text)) == live.Annotations[templateHashAnnotation] {
		return *guess
	}
	removeInjection(live)
	return *live
}

func copyImages(to, from []corev1.Container) {
	for i := range min(len(to), len(from)) {
		to[i].Image = from[i].Image
	}
}

// removeInjection takes out what the controller has added. Left in, an old
// credential would outlive the next change to the connection.
func removeInjection(template *corev1.PodTemplateSpec) {
	maps.DeleteFunc(template.Labels, func(key, _ string) bool { return key == workerLabel || key == buildIDLabel || key == groupLabel })
	maps.DeleteFunc(template.Annotations, func(key, _ string) bool {
		return key == templateHashAnnotation || key == "temporal.io/connection-spec-hash" || key == "kubectl.kubernetes.io/restartedAt"
	})
	injected := func(volume string) bool { return volume == "temporal-tls" || volume == "temporal-tls-ca" }
	template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return injected(v.Name) })
	for i := range template.Spec.Containers {
		c := &template.Spec.Containers[i]
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return injected(m.Name) })
		// Its variables follow the user's, and begin with this one.
		for j, variable := range slices.Backward(c.Env) {
			if variable.Name == "TEMPORAL_ADDRESS" {
				c.Env = append(c.Env[:j], slices.DeleteFunc(c.Env[j:], func(e corev1.EnvVar) bool { return strings.HasPrefix(e.Name, "TEMPORAL_") })...)
				break
			}
		}
	}
}
