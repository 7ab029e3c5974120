package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wr,categories=neaptide
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name=Current,type=string,JSONPath=`.status.currentBuildID`
// +kubebuilder:printcolumn:name=Target,type=string,JSONPath=`.status.targetBuildID`
// +kubebuilder:printcolumn:name=Ramp,type=integer,JSONPath=`.status.rampPercentage`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="!self.metadata.name.contains('.') || (has(self.spec.temporal.deploymentName) && self.spec.temporal.deploymentName != '')",message="Temporal allows no '.' in a deployment name: set spec.temporal.deploymentName, or take the dot out of metadata.name"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.versions) || self.spec.temporal.__namespace__ == oldSelf.spec.temporal.__namespace__",fieldPath=".spec.temporal.namespace",message="is immutable once the rollout has reached Temporal: create another WorkerRollout"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.versions) || (has(self.spec.temporal.deploymentName) ? self.spec.temporal.deploymentName : '') == (has(oldSelf.spec.temporal.deploymentName) ? oldSelf.spec.temporal.deploymentName : '')",fieldPath=".spec.temporal",message="deploymentName is immutable once the rollout has reached Temporal: create another WorkerRollout"

// WorkerRollout runs a versioned Temporal worker: one Deployment for each build, each able to sleep at zero pods.
type WorkerRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec WorkerRolloutSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status WorkerRolloutStatus `json:"status,omitzero"`
}

// +kubebuilder:validation:XValidation:rule="has(self.template) != has(self.pools)",message="set either template or pools"
// +kubebuilder:validation:XValidation:rule="!has(self.pools) || !has(self.taskQueues) || size(self.taskQueues) == 0",message="with pools, list taskQueues in each pool"
// +kubebuilder:validation:XValidation:rule="!has(self.sidecar) || !has(self.sidecar.enabled) || !self.sidecar.enabled || !has(self.template) || !has(self.template.spec) || !self.template.spec.containers.exists(c, has(c.lifecycle) && has(c.lifecycle.preStop))",fieldPath=".template.spec.containers",message="the sidecar needs each container's lifecycle.preStop to wait for its drain: remove the hook and do its work on SIGTERM, or turn off sidecar.enabled"

// WorkerRolloutSpec describes the build that should be Current, and how to get there.
type WorkerRolloutSpec struct {
	// Temporal names the worker deployment in Temporal.
	Temporal TemporalRef `json:"temporal"`

	// UnsafeBuildID replaces the default build ID, which is the image tag and a
	// hash of the templates and their config. While it stays the same, edits to those replace
	// pods in place, under the workflows that are pinned to them.
	// +optional
	// +kubebuilder:validation:MaxLength=120
	// +kubebuilder:validation:XValidation:rule="self.matches('^([^[:space:][:cntrl:]]([^[:cntrl:]]*[^[:space:][:cntrl:]])?)?$') && !self.startsWith('__')",message="must be one line, with no space at either end and no leading '__'"
	// +kubebuilder:validation:XValidation:rule="!self.matches('[\\\\x22\\\\x5c]')",message="must hold no double quote or backslash: Temporal could not find the build's workflows"
	UnsafeBuildID string `json:"unsafeBuildID,omitempty"`

	// Template describes the worker's pods, as in a Deployment. A change makes a new build. Set this or pools.
	// +optional
	// +kubebuilder:validation:XValidation:rule="has(self.spec) && size(self.spec.containers) > 0",message="needs at least one container in spec.containers"
	Template *corev1.PodTemplateSpec `json:"template,omitempty"`

	// Pools take the place of template where one build runs as several Deployments.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="size(self) == 1 || self.all(p, has(p.taskQueues) && size(p.taskQueues) > 0)",message="each pool must list its taskQueues, so that work wakes the right pool"
	Pools []Pool `json:"pools,omitempty"`

	// TaskQueues are queues that a build must poll before it is promoted or sleeps.
	// +optional
	TaskQueues TaskQueues `json:"taskQueues,omitempty"`

	// IgnoredTaskQueues, such as retired or per-host ones, never block a promotion. In a name, * stands for any text and ? for one character.
	// +optional
	IgnoredTaskQueues TaskQueues `json:"ignoredTaskQueues,omitempty"`

	// TakeOverTaskQueues may be taken from another worker deployment. In a name, * stands for any text and ? for one character.
	// +optional
	TakeOverTaskQueues TaskQueues `json:"takeOverTaskQueues,omitempty"`

	// Config says which ConfigMaps and Secrets belong to a build. By default each build gets its own copy of every ConfigMap, and no Secret.
	// +optional
	Config Config `json:"config,omitzero"`

	// Scaling sizes each version. A change applies to old builds too, and makes no new one.
	// +optional
	// +kubebuilder:default={}
	Scaling Scaling `json:"scaling,omitzero"`

	// Sidecar lets every pod finish its tasks before it stops. It is off unless set.
	// +optional
	Sidecar *Sidecar `json:"sidecar,omitempty"`

	// Rollout says how traffic moves to a new build.
	// +optional
	// +kubebuilder:default={}
	Rollout Rollout `json:"rollout,omitzero"`

	// Sunset says when an old build goes. Both of its delays count from when the build's last workflow has ended.
	// +optional
	// +kubebuilder:default={}
	Sunset Sunset `json:"sunset,omitzero"`

	// PodReplacement governs the replacement of pods within one version.
	// +optional
	// +kubebuilder:default={}
	PodReplacement PodReplacement `json:"podReplacement,omitzero"`

	// DeploymentLabels go on the Deployments, ScaledObjects and disruption budgets. A change restarts no pod.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('neaptide.dev/'))",message="keys under neaptide.dev/ are Neaptide's own"
	DeploymentLabels map[string]string `json:"deploymentLabels,omitempty"`

	// DeletionPolicy says what deleting this resource does to its workers. Drain waits until
	// no version has work, Force removes them at once, and Orphan leaves them running.
	// +optional
	// +kubebuilder:default=Drain
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// TemporalRef locates a worker deployment.
type TemporalRef struct {
	// Connection names a WorkerConnection in the same Kubernetes namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Connection string `json:"connection"`

	// Namespace is the Temporal namespace. It cannot be changed once the rollout has reached Temporal.
	// +optional
	// +kubebuilder:default=default
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[!-~]([ -~]*[!-~])?$`
	Namespace string `json:"namespace,omitempty"`

	// DeploymentName is the worker deployment's name. The default is "<Kubernetes namespace>/<name>".
	// It is required if that has a dot, and cannot be changed once the rollout has reached Temporal.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	// +kubebuilder:validation:XValidation:rule="!self.contains('.') && !self.contains(':') && !self.startsWith('__')",message="Temporal allows no '.', ':' or leading '__' in a deployment name"
	// +kubebuilder:validation:XValidation:rule="self.matches('^([^[:space:][:cntrl:]]([^[:cntrl:]]*[^[:space:][:cntrl:]])?)?$')",message="must be one line, with no space at either end"
	// +kubebuilder:validation:XValidation:rule="!self.matches('[\\\\x22\\\\x5c]')",message="must hold no double quote or backslash: Temporal could not find the build's workflows"
	DeploymentName string `json:"deploymentName,omitempty"`
}

// +listType=set
// +kubebuilder:validation:MaxItems=100
// +kubebuilder:validation:items:MaxLength=250
// +kubebuilder:validation:items:Pattern=`^[^[:space:][:cntrl:]]([^[:cntrl:]]*[^[:space:][:cntrl:]])?$`

// TaskQueues is a list of task queue names.
type TaskQueues []string

// +kubebuilder:validation:Enum=Drain;Force;Orphan

// DeletionPolicy says what deleting a WorkerRollout does.
type DeletionPolicy string

const (
	// DeletionDrain waits until no version has work, then removes workers, routing and records.
	DeletionDrain DeletionPolicy = "Drain"
	// DeletionForce removes them at once.
	DeletionForce DeletionPolicy = "Force"
	// DeletionOrphan leaves workers and routing in place.
	DeletionOrphan DeletionPolicy = "Orphan"
)

// DeploymentName returns the name of the worker deployment in Temporal.
func (r *WorkerRollout) DeploymentName() string {
	if name := r.Spec.Temporal.DeploymentName; name != "" {
		return name
	}
	return r.Namespace + "/" + r.Name
}

// +kubebuilder:object:root=true

// WorkerRolloutList is a list of WorkerRollouts.
type WorkerRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []WorkerRollout `json:"items"`
}
