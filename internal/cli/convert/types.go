// Package convert converts the resources of temporal-worker-controller, and KEDA's temporal triggers, to Neaptide's.
//
// Its types for the controller hold only what Neaptide carries over or knows to be moot.
// Strict decoding then names every other field, those of later releases too.
package convert

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

type resource[Spec any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec                 `json:"spec"`
	Status runtime.RawExtension `json:"status"`
}

type nameRef struct {
	Name string `json:"name"`
}

type workerSpec struct {
	// The fields of deploymentSpec may also stand here, where they count unless Deployment is set.
	deploymentSpec `json:",inline"`

	Deployment   *deploymentSpec `json:"deployment"`
	WorkerGroups []struct {
		Name       string         `json:"name"`
		Deployment deploymentSpec `json:"deployment"`
	} `json:"workerGroups"`
	DeploymentLabels map[string]string `json:"deploymentLabels"`

	WorkerOptions struct {
		ConnectionRef struct {
			nameRef   `json:",inline"`
			ObjectRef *corev1.TypedLocalObjectReference `json:"objectRef"`
		} `json:"connectionRef"`
		TemporalNamespace   string `json:"temporalNamespace"`
		UnsafeCustomBuildID string `json:"unsafeCustomBuildID"`
	} `json:"workerOptions"`
	Rollout rolloutSpec `json:"rollout"`
	Sunset  struct {
		ScaledownDelay string `json:"scaledownDelay"`
		DeleteDelay    string `json:"deleteDelay"`
	} `json:"sunset"`
}

type deploymentSpec struct {
	Replicas                *int32                    `json:"replicas"`
	Template                corev1.PodTemplateSpec    `json:"template"`
	MinReadySeconds         int32                     `json:"minReadySeconds"`
	ProgressDeadlineSeconds int32                     `json:"progressDeadlineSeconds"`
	Strategy                appsv1.DeploymentStrategy `json:"strategy"`
}

type rolloutSpec struct {
	Strategy v1alpha1.Strategy `json:"strategy"`
	Steps    []struct {
		RampPercentage int32  `json:"rampPercentage"`
		PauseDuration  string `json:"pauseDuration"`
	} `json:"steps"`
	// Gate has the same fields as Neaptide's, which has more.
	Gate *v1alpha1.Gate `json:"gate"`
}

type connectionSpec struct {
	HostPort           string                 `json:"hostPort"`
	MutualTLSSecretRef *v1alpha1.SecretRef    `json:"mutualTLSSecretRef"`
	APIKeySecretRef    *v1alpha1.SecretKeyRef `json:"apiKeySecretRef"`
	TLS                struct {
		ServerName      string              `json:"serverName"`
		CACertSecretRef *v1alpha1.SecretRef `json:"caCertSecretRef"`
	} `json:"tls"`
}

type templateSpec struct {
	WorkerDeploymentRef         nameRef              `json:"workerDeploymentRef"`
	TemporalWorkerDeploymentRef nameRef              `json:"temporalWorkerDeploymentRef"`
	WorkerGroup                 string               `json:"workerGroup"`
	VersionStatuses             []string             `json:"versionStatuses"`
	Template                    runtime.RawExtension `json:"template"`
}
