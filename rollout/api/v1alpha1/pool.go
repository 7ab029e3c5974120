package v1alpha1

import (
	"cmp"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DefaultPool is the name of the pool that a lone template makes.
const DefaultPool = "default"

// Pool is one Deployment of a build.
type Pool struct {
	// Name goes into the name of the pool's Deployments, and the label neaptide.dev/pool.
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Name string `json:"name"`

	// Template describes the pool's pods. A change makes a new build.
	// +kubebuilder:validation:XValidation:rule="has(self.spec) && size(self.spec.containers) > 0",message="needs at least one container in spec.containers"
	Template corev1.PodTemplateSpec `json:"template"`

	// TaskQueues are the queues that this pool polls. They are required if there are several pools.
	// +optional
	TaskQueues TaskQueues `json:"taskQueues,omitempty"`

	// Scaling replaces spec.scaling as a whole.
	// +optional
	Scaling *Scaling `json:"scaling,omitempty"`

	// PodReplacement replaces spec.podReplacement as a whole.
	// +optional
	PodReplacement *PodReplacement `json:"podReplacement,omitempty"`
}

// ResolvedPools returns the pools in order of name, each with Scaling and PodReplacement set.
func (s *WorkerRolloutSpec) ResolvedPools() []Pool {
	s = s.DeepCopy()
	pools := s.Pools
	if s.Template != nil {
		pools = []Pool{{Name: DefaultPool, Template: *s.Template, TaskQueues: s.TaskQueues}}
	}
	for i := range pools {
		pools[i].Scaling = cmp.Or(pools[i].Scaling, &s.Scaling)
		pools[i].PodReplacement = cmp.Or(pools[i].PodReplacement, &s.PodReplacement)
	}
	slices.SortFunc(pools, func(a, b Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}

// PoolNamed returns one of ResolvedPools, or else a pool of that name with the spec's own settings and no template.
func (s *WorkerRolloutSpec) PoolNamed(name string) Pool {
	for _, pool := range s.ResolvedPools() {
		if pool.Name == name {
			return pool
		}
	}
	return Pool{Name: name, Scaling: s.Scaling.DeepCopy(), PodReplacement: s.PodReplacement.DeepCopy()}
}

// +kubebuilder:validation:XValidation:rule="!has(self.minCount) || self.minCount <= self.maxReplicas",fieldPath=".minCount",message="must not be above maxReplicas: raise maxReplicas or lower minCount"
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || self.minReplicas <= self.maxReplicas",fieldPath=".minReplicas",message="must not be above maxReplicas: raise maxReplicas or lower minReplicas"
// +kubebuilder:validation:XValidation:rule="!has(self.maxTotalReplicas) || !has(self.minCount) || self.minCount <= self.maxTotalReplicas",fieldPath=".maxTotalReplicas",message="must not be below minCount: raise maxTotalReplicas or lower minCount"
// +kubebuilder:validation:XValidation:rule="!has(self.maxTotalReplicas) || !has(self.minReplicas) || self.minReplicas <= self.maxTotalReplicas",fieldPath=".maxTotalReplicas",message="must not be below minReplicas: raise maxTotalReplicas or lower minReplicas"

// Scaling sizes one pool of each version. No change to it makes a new build.
type Scaling struct {
	// MinReplicas is the number of pods that Current keeps while idle. Old builds sleep all the same.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	MinReplicas int32 `json:"minReplicas,omitempty"`

	// MinCount is for workers that are useful only as a group, called a gang: a version has
	// no pods, or at least this many. Each build keeps the value that it began with.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	MinCount int32 `json:"minCount,omitempty"`

	// MaxReplicas is the most pods that one version gets.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxReplicas int32 `json:"maxReplicas,omitempty"`

	// MaxTotalReplicas is the most pods that all versions get together. A version with work
	// still gets its minCount. There is no such limit unless it is set.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxTotalReplicas int32 `json:"maxTotalReplicas,omitempty"`

	// MaxScaleUp limits how fast one version grows. There is no such limit unless it is set.
	// +optional
	MaxScaleUp *ScaleUpLimit `json:"maxScaleUp,omitempty"`

	// TargetQueueSize is the number of waiting tasks for each pod. At the default, a worker that has more activity slots gets that many.
	// +optional
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	TargetQueueSize int32 `json:"targetQueueSize,omitempty"`

	// TargetSlotUtilization is the percentage of a worker's slots that should be in use. At the default, the spare slots follow from the load instead.
	// +optional
	// +kubebuilder:default=80
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	TargetSlotUtilization int32 `json:"targetSlotUtilization,omitempty"`

	// TargetBacklogAge is how long a task may wait before pods are added for it. 0s turns this off.
	// +optional
	// +kubebuilder:default="10s"
	TargetBacklogAge *Duration `json:"targetBacklogAge,omitempty"`

	// ScaleDownWindow is how long a peak in demand keeps its pods. It does not delay zero.
	// At the default, it is 5s for workers that have filled their slots and can be stopped safely.
	// +optional
	// +kubebuilder:default="2m"
	ScaleDownWindow *Duration `json:"scaleDownWindow,omitempty"`

	// AllowPacking lets a version shrink below the number of pods that run
	// tasks. Set it only if workers finish their tasks when they are stopped.
	// +optional
	AllowPacking bool `json:"allowPacking,omitempty"`

	// Cooldown is how long an idle version keeps its last pods. It is at least 5s.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('5s') && duration(self) <= duration('8760h')",message="must be from 5s to 8760h"
	Cooldown *Duration `json:"cooldown,omitempty"`

	// Triggers are further KEDA triggers, such as cron or cpu, for the Current version only.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Triggers []Trigger `json:"triggers,omitempty"`
}

// ScaleUpLimit is the most pods that a version gains in any period.
type ScaleUpLimit struct {
	// Pods is how many pods may be added.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	Pods int32 `json:"pods"`

	// Period is the time in which they may be added, from 1s to 30m.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('30m')",message="must be from 1s to 30m, the longest period that an HPA allows"
	Period *Duration `json:"period,omitempty"`
}

// Trigger is a KEDA trigger, as in a ScaledObject.
type Trigger struct {
	// Type is one of KEDA's scalers, such as cron or cpu.
	// +kubebuilder:validation:MinLength=1
	Type string `json:"type"`
	// Name tells the trigger from the others, in KEDA's metrics and in the status.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self != 'neaptide'",message="'neaptide' is the name of Neaptide's own trigger: choose another"
	Name string `json:"name,omitempty"`
	// Metadata holds the scaler's keys.
	Metadata map[string]string `json:"metadata"`
	// MetricType says how the HPA compares the metric with its target.
	// +optional
	// +kubebuilder:validation:Enum=AverageValue;Value;Utilization
	MetricType autoscalingv2.MetricTargetType `json:"metricType,omitempty"`
	// UseCachedMetrics has KEDA answer the HPA from its latest poll.
	// +optional
	UseCachedMetrics bool `json:"useCachedMetrics,omitempty"`
	// +optional
	AuthenticationRef *AuthenticationRef `json:"authenticationRef,omitempty"`
}

// AuthenticationRef names one of KEDA's authentication objects.
type AuthenticationRef struct {
	// Name is the object's.
	Name string `json:"name"`
	// Kind is TriggerAuthentication unless it is set.
	// +optional
	// +kubebuilder:validation:Enum=TriggerAuthentication;ClusterTriggerAuthentication
	Kind string `json:"kind,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="!has(self.maxSurge) || !(string(self.maxSurge) in ['0', '0%'] && string(self.maxUnavailable) in ['0', '0%'])",message="maxSurge and maxUnavailable must not both be 0"

// PodReplacement governs restarts and evictions within one version. No change to it makes a new build.
type PodReplacement struct {
	// MaxSurge is how many extra pods a restart may add, as a number or a percentage.
	// +optional
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(0|[1-9][0-9]*)%$')",message="must be a number of pods, or a percentage such as 25%"
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// MaxUnavailable is how many pods a restart may take at a time, as a number or a percentage.
	// +optional
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number of pods, or a percentage from 0% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MinReadySeconds is how long a pod must have been ready to count, in a restart and for a promotion.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	// DisruptionBudget gives each version a PodDisruptionBudget. Set one of its fields.
	// +optional
	DisruptionBudget *DisruptionBudget `json:"disruptionBudget,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="has(self.minAvailable) != has(self.maxUnavailable)",message="set either minAvailable or maxUnavailable"

// DisruptionBudget is as in a PodDisruptionBudget.
type DisruptionBudget struct {
	// MinAvailable is how many of a version's pods an eviction must leave, as a number or a percentage.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number of pods, or a percentage from 0% to 100%"
	MinAvailable *intstr.IntOrString `json:"minAvailable,omitempty"`
	// MaxUnavailable is how many of a version's pods may be evicted at a time, as a number or a percentage.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number of pods, or a percentage from 0% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}
