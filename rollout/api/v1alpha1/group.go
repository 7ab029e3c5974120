// Package v1alpha1 holds the resources of the neaptide.dev API group.
//
// +kubebuilder:object:generate=true
// +groupName=neaptide.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these resources.
var GroupVersion = schema.GroupVersion{Group: "neaptide.dev", Version: "v1alpha1"}

// AddToScheme registers the resources with a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &WorkerRollout{}, &WorkerRolloutList{}, &WorkerConnection{}, &WorkerConnectionList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Labels on the objects of a build, and on its pods. A value that is not a
// valid label value is cleaned and ends in a hash.
const (
	RolloutLabel = "neaptide.dev/rollout"
	BuildIDLabel = "neaptide.dev/build-id"
	PoolLabel    = "neaptide.dev/pool"
)

// Annotations on the objects of a build, with the exact texts behind the labels.
const (
	RolloutAnnotation = "neaptide.dev/rollout"
	BuildIDAnnotation = "neaptide.dev/build-id"
)

// Finalizer holds a WorkerRollout until its deletion policy is carried out, and
// a WorkerConnection while a WorkerRollout names it.
const Finalizer = "neaptide.dev/finalizer"

// Control is a request to a WorkerRollout, made by setting the annotation of
// this name to the target's build ID. Neaptide records the request with the
// build and removes the annotation.
type Control string

// The controls. Release and Reclaim concern the whole rollout, and take any
// value. Wake names any build, and then how long to keep it awake: "v1-5d8f 10m".
// Rollback names the build to return to, or Unversioned, Move takes a Move, and Explain a Question.
const (
	ControlWake        Control = "neaptide.dev/wake"
	ControlRelease     Control = "neaptide.dev/release"
	ControlReclaim     Control = "neaptide.dev/reclaim"
	ControlRetry       Control = "neaptide.dev/retry"
	ControlResume      Control = "neaptide.dev/resume"
	ControlPromote     Control = "neaptide.dev/promote"
	ControlPromoteFull Control = "neaptide.dev/promote-full"
	ControlPause       Control = "neaptide.dev/pause"
	ControlAbort       Control = "neaptide.dev/abort"
	ControlRollback    Control = "neaptide.dev/rollback"
	ControlMove        Control = "neaptide.dev/move"
	ControlExplain     Control = "neaptide.dev/explain"
)

// ChangeCauseAnnotation on a WorkerRollout says why its build was made, for the history.
const ChangeCauseAnnotation = "kubernetes.io/change-cause"

// CooldownAnnotation on a ScaledObject holds how long its pool must be idle before it
// sleeps, such as 5m0s. It hands minReplicaCount and both cooldown periods to Neaptide's pacer.
const CooldownAnnotation = "neaptide.dev/cooldown"

// HeldCooldownSeconds is the cooldown of such a ScaledObject until the pacer lets it sleep: ten years.
const HeldCooldownSeconds int32 = 10 * 365 * 24 * 60 * 60

// TriggerName is the name of Neaptide's own trigger in such a ScaledObject.
const TriggerName = "neaptide"
