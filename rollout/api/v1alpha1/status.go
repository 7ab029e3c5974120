package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The condition types. All but Ready are present only while they are true.
const (
	// ConditionReady is true when the build in the spec is Current, awake or asleep, and new work can run.
	ConditionReady = "Ready"
	// ConditionReconciling means that the rollout goes on without a change to the spec.
	ConditionReconciling = "Reconciling"
	// ConditionStalled means that it needs a new spec or a retry.
	ConditionStalled = "Stalled"
	// ConditionDegraded means that some build has work that cannot run.
	ConditionDegraded = "Degraded"
	// ConditionRoutingHeld means that Neaptide leaves Temporal's routing to someone else.
	ConditionRoutingHeld = "RoutingHeld"
	// ConditionCleanupBlocked means that an old build cannot go: Temporal refuses to delete its record, or its revision cannot be read.
	ConditionCleanupBlocked = "CleanupBlocked"
)

// WorkerRolloutStatus describes the builds and their traffic. It holds no live counters, so a quiet system never writes it.
type WorkerRolloutStatus struct {
	// ObservedGeneration is that of the spec which the status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions holds Ready, Reconciling and Stalled as kstatus defines them, and Degraded,
	// RoutingHeld and CleanupBlocked while they are true. A rollout that is asleep is Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// TargetBuildID is the build that the spec describes.
	// +optional
	TargetBuildID string `json:"targetBuildID,omitempty"`
	// CurrentBuildID is Temporal's Current version.
	// +optional
	CurrentBuildID string `json:"currentBuildID,omitempty"`
	// RampingBuildID is Temporal's Ramping version.
	// +optional
	RampingBuildID string `json:"rampingBuildID,omitempty"`
	// RampPercentage is the Ramping version's share of new workflows.
	// +optional
	RampPercentage int32 `json:"rampPercentage,omitempty"`

	// Paused is true between a pause and a resume.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Step is set while the target is at a step of its ramp.
	// +optional
	Step *StepStatus `json:"step,omitempty"`

	// Watch is set while Current is compared with the record of the last good build.
	// +optional
	Watch *WatchStatus `json:"watch,omitempty"`

	// LastGoodBuildID is the build to which a rollback would return.
	// +optional
	LastGoodBuildID string `json:"lastGoodBuildID,omitempty"`

	// Move describes the latest move of workflows.
	// +optional
	Move *MoveStatus `json:"move,omitempty"`

	// History lists the latest 20 attempts to make a build Current, newest first.
	// +optional
	// +listType=atomic
	History []HistoryEntry `json:"history,omitempty"`

	// AwaitedControls names, for each condition that a control would end, that control.
	// +optional
	// +listType=map
	// +listMapKey=condition
	AwaitedControls []AwaitedControl `json:"awaitedControls,omitempty"`
	// Answers holds the latest answer to each kind of control. It is written before the control's annotation is removed.
	// +optional
	// +listType=map
	// +listMapKey=control
	Answers []ControlAnswer `json:"answers,omitempty"`

	// ManagerIdentity is who manages the routing in Temporal.
	// +optional
	ManagerIdentity string `json:"managerIdentity,omitempty"`

	// Versions lists the builds that this rollout runs, newest first, then others that get traffic or have work with no workers.
	// +optional
	// +listType=atomic
	Versions []VersionStatus `json:"versions,omitempty"`
}

// AwaitedControl is a control that a condition waits for.
type AwaitedControl struct {
	// Condition is the condition's type: Ready or RoutingHeld.
	Condition string `json:"condition"`
	// Control is the annotation to set.
	Control Control `json:"control"`
	// Because is the condition's message, without the advice on how to send the control.
	Because string `json:"because"`
}

// ControlAnswer says what became of a control.
type ControlAnswer struct {
	// Control is the annotation that was set.
	Control Control `json:"control"`
	// Value is what it was set to.
	Value string `json:"value"`
	// Accepted means that it has happened, or will as soon as Temporal can be reached.
	Accepted bool `json:"accepted"`
	// Message says so in words, or why it was refused.
	Message string `json:"message"`
	// At differs from one answer to the next.
	At metav1.MicroTime `json:"at"`
}

// StepStatus describes the step that the target is at.
type StepStatus struct {
	// Number counts from 1.
	Number int32 `json:"number"`
	// Of is the number of steps.
	Of int32 `json:"of"`
	// EndsAt is the earliest end of the step. It is unset if the step waits for a promote.
	// +optional
	EndsAt *metav1.Time `json:"endsAt,omitempty"`
	// Analysis is Healthy, Suspect, NothingLearnt, Unsupported, Unreadable or Disabled.
	// +optional
	Analysis string `json:"analysis,omitempty"`
}

// WatchStatus describes the watch after a promotion.
type WatchStatus struct {
	// BuildID is the target, or after an automatic rollback the build that has taken over.
	BuildID string `json:"buildID"`
	// EndsAt is its earliest end.
	EndsAt metav1.Time `json:"endsAt"`
	// Analysis is Healthy, Suspect, NothingLearnt, Unsupported or Unreadable.
	Analysis string `json:"analysis"`
	// Message says so in words.
	Message string `json:"message"`
}

// VersionStatus describes one build.
type VersionStatus struct {
	// BuildID names the build in Temporal.
	BuildID string `json:"buildID"`
	// Status is Temporal's: NotRegistered, Inactive, Ramping, Current, Draining or Drained.
	Status string `json:"status"`
	// Message says why an old build is still here.
	// +optional
	Message string `json:"message,omitempty"`
	// Degraded is set while the build has work that cannot run.
	// +optional
	Degraded *Trouble `json:"degraded,omitempty"`
	// PinnedWorkflows is how many open workflows keep an old build. It is unset until they have been counted.
	// +optional
	PinnedWorkflows *int64 `json:"pinnedWorkflows,omitempty"`
	// DeleteAfter is the earliest time at which the build is deleted.
	// +optional
	DeleteAfter *metav1.Time `json:"deleteAfter,omitempty"`
	// AwakeUntil is the end of a wake that someone asked for.
	// +optional
	AwakeUntil *metav1.Time `json:"awakeUntil,omitempty"`
	// Pools lists the build's Deployments.
	// +optional
	// +listType=atomic
	Pools []PoolStatus `json:"pools,omitempty"`
}

// Trouble says why work cannot run.
type Trouble struct {
	// Reason is the cause in one word, as in a condition.
	Reason string `json:"reason"`
	// Message says what is wrong, and what to do.
	Message string `json:"message"`
}

// PoolStatus describes one Deployment.
type PoolStatus struct {
	// Name is default, unless the spec has pools.
	Name string `json:"name"`
	// Deployment is the name of the Deployment, and of its ScaledObject.
	Deployment string `json:"deployment"`
	// Replicas is how many pods the Deployment asks for.
	Replicas int32 `json:"replicas"`
	// ReadyReplicas is how many of them are ready.
	ReadyReplicas int32 `json:"readyReplicas"`
	// Reason says why the pool has these pods: Asleep, Cooldown, Work, CapacityForTraffic, ScaledownDelay, WakeRequest,
	// OtherTriggers, MaxTotalReplicas, Paused, AwaitingKEDA, AwaitingEvidence (its workers have yet to be heard from),
	// Unknown (its backlog cannot be read), NoAnswer (the scaler is at its limit on triggers), or a rule of the scaler.
	Reason string `json:"reason"`
	// HeldReplicas is how many pods the load does not need, but which are not known
	// to be safe to stop. The sidecar or allowPacking frees them. A count stands for a minute, unless the pool's size changes.
	// +optional
	HeldReplicas int32 `json:"heldReplicas,omitempty"`
	// LeftOutTriggers has a sentence for each of scaling.triggers that KEDA cannot build.
	// +optional
	// +listType=atomic
	LeftOutTriggers []string `json:"leftOutTriggers,omitempty"`
}
