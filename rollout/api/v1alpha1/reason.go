package v1alpha1

// Reason is the reason of a condition or an event. docs/troubleshooting.md explains each.
// A failed call to Temporal has a reason of its own, such as TemporalUnreachable.
type Reason string

// Reasons for a rollout that is done or goes on.
const (
	ReasonLive                 Reason = "Live"
	ReasonReplacingPods        Reason = "ReplacingPods"
	ReasonWaitingForKEDA       Reason = "WaitingForKEDA"
	ReasonWaitingForPods       Reason = "WaitingForPods"
	ReasonPodsCrashing         Reason = "PodsCrashing"
	ReasonInsufficientCapacity Reason = "InsufficientCapacity"
	ReasonWaitingForPollers    Reason = "WaitingForPollers"
	ReasonUnassignedTaskQueue  Reason = "UnassignedTaskQueue"
	ReasonSidecarBypassed      Reason = "SidecarBypassed"
	ReasonWaitingForGate       Reason = "WaitingForGate"
	ReasonWaitingForPromotion  Reason = "WaitingForPromotion"
	ReasonPaused               Reason = "Paused"
	ReasonMovingTraffic        Reason = "MovingTraffic"
	ReasonRamping              Reason = "Ramping"
	ReasonReadFailed           Reason = "ReadFailed"
	ReasonDeleting             Reason = "Deleting"
	ReasonConfigSettling       Reason = "ConfigSettling"
)

// Reasons for a failed build, beside PodsCrashing, InsufficientCapacity, UnassignedTaskQueue and SidecarBypassed.
const (
	ReasonPodsNotReady          Reason = "PodsNotReady"
	ReasonNoPollers             Reason = "NoPollers"
	ReasonPollersLost           Reason = "PollersLost"
	ReasonGateFailed            Reason = "GateFailed"
	ReasonGateTimedOut          Reason = "GateTimedOut"
	ReasonWorkflowsFailing      Reason = "WorkflowsFailing"
	ReasonWorkflowTasksFailing  Reason = "WorkflowTasksFailing"
	ReasonActivitiesFailing     Reason = "ActivitiesFailing"
	ReasonWorkflowsNotFinishing Reason = "WorkflowsNotFinishing"
	ReasonCheckFailed           Reason = "CheckFailed"
	ReasonSharedFailure         Reason = "SharedFailure"
	ReasonAborted               Reason = "Aborted"
	ReasonRolledBack            Reason = "RolledBack"
)

// Reasons that lie outside the build. The first five stall the rollout.
const (
	ReasonInvalidSpec         Reason = "InvalidSpec"
	ReasonDeploymentNameTaken Reason = "DeploymentNameTaken"
	ReasonTaskQueueTaken      Reason = "TaskQueueTaken"
	ReasonRevisionUnreadable  Reason = "RevisionUnreadable"
	ReasonNoSidecarImage      Reason = "NoSidecarImage"
	ReasonConnectionNotFound  Reason = "ConnectionNotFound"
	ReasonKEDANotInstalled    Reason = "KEDANotInstalled"
	ReasonGateInputInvalid    Reason = "GateInputInvalid"
	ReasonReconcileFailed     Reason = "ReconcileFailed"
)

// Reasons for which work cannot run, beside PodsCrashing, InsufficientCapacity and PodsNotReady.
// A new build also waits with ConfigMissing.
const (
	ReasonConfigMissing     Reason = "ConfigMissing"
	ReasonPodsRefused       Reason = "PodsRefused"
	ReasonPodsCannotStart   Reason = "PodsCannotStart"
	ReasonScalingPaused     Reason = "ScalingPaused"
	ReasonKEDANotScaling    Reason = "KEDANotScaling"
	ReasonHPANotScaling     Reason = "HPANotScaling"
	ReasonScalerFailing     Reason = "ScalerFailing"
	ReasonWorkersNotPolling Reason = "WorkersNotPolling"
	ReasonNoWorkers         Reason = "NoWorkers"
	ReasonTaskQueueUnserved Reason = "TaskQueueUnserved"
)

// ReasonConnected is that of a WorkerConnection that works.
const ReasonConnected Reason = "Connected"

// Reasons for which the routing is left alone, and for which a record stays.
const (
	ReasonManagedElsewhere Reason = "ManagedElsewhere"
	ReasonChangedByHand    Reason = "ChangedByHand"
	ReasonReleased         Reason = "Released"
	ReasonDeleteRefused    Reason = "DeleteRefused"
)

// Reasons of events only.
const (
	ReasonNewTarget          Reason = "NewTarget"
	ReasonDeploymentCreated  Reason = "DeploymentCreated"
	ReasonDeploymentRepaired Reason = "DeploymentRepaired"
	ReasonDeploymentDeleted  Reason = "DeploymentDeleted"
	ReasonEditUndone         Reason = "EditUndone"
	ReasonRevisionRestored   Reason = "RevisionRestored"
	ReasonBuildDeleted       Reason = "BuildDeleted"
	ReasonManagerClaimed     Reason = "ManagerClaimed"
	ReasonManagerReleased    Reason = "ManagerReleased"
	ReasonRamped             Reason = "Ramped"
	ReasonRampCleared        Reason = "RampCleared"
	ReasonPromoted           Reason = "Promoted"
	ReasonPromotionUndone    Reason = "PromotionUndone"
	ReasonRoutingCleared     Reason = "RoutingCleared"
	ReasonTemporalNotCleaned Reason = "TemporalNotCleaned"
	ReasonGateStarted        Reason = "GateStarted"
	ReasonGatePassed         Reason = "GatePassed"
	ReasonGateRetried        Reason = "GateRetried"
	ReasonStepPassed         Reason = "StepPassed"
	ReasonStepsSkipped       Reason = "StepsSkipped"
	ReasonWatchEnded         Reason = "WatchEnded"
	ReasonWorkflowsMoved     Reason = "WorkflowsMoved"
	ReasonDraining           Reason = "Draining"
	ReasonDrained            Reason = "Drained"
	ReasonTriggerLeftOut     Reason = "TriggerLeftOut"
	ReasonRecovered          Reason = "Recovered"
	ReasonControlAccepted    Reason = "ControlAccepted"
	ReasonControlRefused     Reason = "ControlRefused"
)

// PoolReason is a value of PoolStatus.Reason: why a pool has its pods.
type PoolReason string

// The reasons for a pool's pods.
const (
	PoolAsleep             PoolReason = "Asleep"
	PoolWork               PoolReason = "Work"
	PoolCooldown           PoolReason = "Cooldown"
	PoolFloor              PoolReason = "Floor"
	PoolRolloutTarget      PoolReason = "RolloutTarget"
	PoolCapacityForTraffic PoolReason = "CapacityForTraffic"
	PoolScaledownDelay     PoolReason = "ScaledownDelay"
	PoolWakeRequest        PoolReason = "WakeRequest"
	PoolMaxTotalReplicas   PoolReason = "MaxTotalReplicas"
	PoolOtherTriggers      PoolReason = "OtherTriggers"
	PoolRegisteringQueues  PoolReason = "RegisteringQueues"
	PoolNoHeartbeats       PoolReason = "NoHeartbeats"
	PoolPinnedWorkflows    PoolReason = "PinnedWorkflows"
	PoolPartialEvidence    PoolReason = "PartialEvidence"
	PoolPaused             PoolReason = "Paused"
	PoolAwaitingKEDA       PoolReason = "AwaitingKEDA"
	PoolAwaitingEvidence   PoolReason = "AwaitingEvidence"
	PoolNoAnswer           PoolReason = "NoAnswer"
	PoolUnknown            PoolReason = "Unknown"
)

// Finding is a value of StepStatus.Analysis and WatchStatus.Analysis: how the target compares with the last good build.
type Finding string

// The findings.
const (
	FindingHealthy       Finding = "Healthy"
	FindingSuspect       Finding = "Suspect"
	FindingNothingLearnt Finding = "NothingLearnt"
	FindingUnreadable    Finding = "Unreadable"
	FindingDisabled      Finding = "Disabled"
	// FindingUnsupported means that no more workflows fail than on Current, and that the server cannot tell whether their tasks do.
	FindingUnsupported Finding = "Unsupported"
)
