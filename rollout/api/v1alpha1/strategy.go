package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// +kubebuilder:validation:Enum=AllAtOnce;Progressive;Manual

// Strategy says how traffic moves to a new build.
type Strategy string

const (
	// AllAtOnce makes a build Current as soon as it can serve.
	AllAtOnce Strategy = "AllAtOnce"
	// Progressive ramps a build through steps first.
	Progressive Strategy = "Progressive"
	// Manual keeps a build warm, and moves no traffic until it is promoted.
	Manual Strategy = "Manual"
)

// +kubebuilder:validation:XValidation:rule="!has(self.strategy) || self.strategy != 'Progressive' || (has(self.steps) && size(self.steps) > 0)",message="the Progressive strategy needs at least one entry in steps"

// Rollout says how a new build becomes Current. No change to it makes a new build.
type Rollout struct {
	// Strategy is AllAtOnce by default, or Progressive if there are steps. Manual moves no traffic until a promote.
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// Steps are the ramp of the Progressive strategy.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.map(s, s.rampPercentage).isSorted() && self.all(a, self.exists_one(b, b.rampPercentage == a.rampPercentage))",message="each rampPercentage must be above the one before"
	Steps []Step `json:"steps,omitempty"`

	// Gate is a workflow that a build must pass before it gets traffic.
	// +optional
	Gate *Gate `json:"gate,omitempty"`

	// Analysis rolls a bad build back.
	// +optional
	// +kubebuilder:default={}
	Analysis Analysis `json:"analysis,omitzero"`

	// ProgressDeadline is how long a build may wait for pods, pollers or the gate, before each move of traffic. Then it fails.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	ProgressDeadline *Duration `json:"progressDeadline,omitempty"`

	// RollbackWindow is how long after it was Current a build may return without steps or gate.
	// +optional
	// +kubebuilder:default="1h"
	RollbackWindow *Duration `json:"rollbackWindow,omitempty"`

	// MinCapacityPercent is how many of the pods for its share a build must have
	// ready before it gets that share. Lower it if the cluster cannot fit two versions.
	// +optional
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MinCapacityPercent *int32 `json:"minCapacityPercent,omitempty"`
}

// FollowsSteps reports whether a new build goes through Steps.
func (r Rollout) FollowsSteps() bool {
	return len(r.Steps) > 0 && (r.Strategy == Progressive || r.Strategy == "")
}

// Step is one stage of a ramp.
type Step struct {
	// RampPercentage is the build's share of new workflows. It rises from step to step.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=99
	RampPercentage int32 `json:"rampPercentage"`

	// PauseDuration is how long the step lasts. Without it, the step waits for a promote.
	// +optional
	PauseDuration *Duration `json:"pauseDuration,omitempty"`
}

// +kubebuilder:validation:Enum=json/plain;json/protobuf;binary/plain;binary/protobuf

// Encoding is the encoding of a Temporal payload.
type Encoding string

// +kubebuilder:validation:XValidation:rule="!self.encoding.startsWith('binary/') || has(self.inputFrom)",message="a binary encoding needs inputFrom"
// +kubebuilder:validation:XValidation:rule="self.encoding != 'binary/protobuf' || has(self.messageType)",message="binary/protobuf needs messageType"
// +kubebuilder:validation:XValidation:rule="!has(self.messageType) || self.encoding.endsWith('/protobuf')",message="messageType needs the encoding json/protobuf or binary/protobuf"

// Gate is a workflow that is run pinned to the target.
type Gate struct {
	// WorkflowType is the workflow to run. The build passes if it completes.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=250
	WorkflowType string `json:"workflowType"`

	// TaskQueue is where the gate runs. By default it runs on each workflow queue of the build.
	// +optional
	// +kubebuilder:validation:MaxLength=250
	TaskQueue string `json:"taskQueue,omitempty"`

	// Input is any JSON value. It becomes the workflow's first argument.
	// +optional
	Input *apiextensionsv1.JSON `json:"input,omitempty"`

	// InputFrom takes the place of input.
	// +optional
	InputFrom *InputSource `json:"inputFrom,omitempty"`

	// Encoding is that of the input's payload. A binary one needs inputFrom.
	// +optional
	// +kubebuilder:default="json/plain"
	Encoding Encoding `json:"encoding,omitempty"`

	// MessageType is the full name of the input's protobuf message. binary/protobuf needs it.
	// +optional
	// +kubebuilder:validation:MaxLength=250
	MessageType string `json:"messageType,omitempty"`

	// Timeout bounds one run.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Timeout *Duration `json:"timeout,omitempty"`

	// Retries is how many times a failed gate is run again before the build fails.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Retries int32 `json:"retries,omitempty"`

	// EachStep runs the gate before every move of traffic, not only the first.
	// +optional
	EachStep bool `json:"eachStep,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="has(self.configMapKeyRef) != has(self.secretKeyRef)",message="set either configMapKeyRef or secretKeyRef"

// InputSource names one key of a ConfigMap or Secret in the same namespace.
type InputSource struct {
	// +optional
	ConfigMapKeyRef *ConfigMapKeyRef `json:"configMapKeyRef,omitempty"`
	// +optional
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`
}

// ConfigMapKeyRef names one key of a ConfigMap, in its data or binaryData.
type ConfigMapKeyRef struct {
	// Name is the ConfigMap's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name"`
	// Key is that of the value.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
}

// Sunset says when an old build goes. Both delays count from the moment it is drained.
type Sunset struct {
	// ScaledownDelay keeps an old build at scaling.minReplicas, for a quick rollback.
	// +optional
	// +kubebuilder:default="0s"
	ScaledownDelay *Duration `json:"scaledownDelay,omitempty"`

	// DeleteDelay is how long an old build is kept, asleep, for queries and rollbacks.
	// +optional
	// +kubebuilder:default="24h"
	DeleteDelay *Duration `json:"deleteDelay,omitempty"`

	// Keep is how many of the latest drained builds that were Current stay beyond deleteDelay.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=90
	Keep int32 `json:"keep,omitempty"`
}
