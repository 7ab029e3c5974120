package rig

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/test/cluster"
)

// WorkerImage is the repository of the example worker.
const WorkerImage = cluster.RegistryHost + "/worker"

// neaptideImage is the chart's default repository, from which sidecars come too.
const neaptideImage = "neaptide"

// Template returns a pod of the example worker. It is the same program
// under every tag, so the tag only names the build.
func Template(tag string, args ...string) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "worker", Image: WorkerImage + ":" + tag, Args: args}},
	}}
}

// Version says where a hand-written Deployment's workers connect, and as what. With no
// DeploymentName they are unversioned, and BuildID is not needed.
type Version struct {
	Address, TemporalNamespace, DeploymentName, BuildID string
}

// Deployment returns the example worker as a user without a WorkerRollout would write it.
func Deployment(namespace, name string, v Version, args ...string) *appsv1.Deployment {
	template := Template(cmp.Or(v.BuildID, "unversioned"), args...)
	template.Labels = map[string]string{"app": name}
	env := []corev1.EnvVar{{Name: "TEMPORAL_ADDRESS", Value: v.Address}, {Name: "TEMPORAL_NAMESPACE", Value: v.TemporalNamespace}}
	if v.DeploymentName != "" {
		env = append(env, corev1.EnvVar{Name: "TEMPORAL_DEPLOYMENT_NAME", Value: v.DeploymentName}, corev1.EnvVar{Name: "TEMPORAL_WORKER_BUILD_ID", Value: v.BuildID})
	}
	template.Spec.Containers[0].Env = env
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: *template},
	}
}
