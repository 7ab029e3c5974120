package plan

// Reason is the reason of a condition or an event. docs/rollouts.md explains each.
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
	ReasonWaitingForGate       Reason = "WaitingForGate"
	ReasonWaitingForPromotion  Reason = "WaitingForPromotion"
	ReasonPaused               Reason = "Paused"
	ReasonMovingTraffic        Reason = "MovingTraffic"
	ReasonRamping              Reason = "Ramping"
	ReasonReadFailed           Reason = "ReadFailed"
	ReasonDeleting             Reason = "Deleting"
)

// Reasons for a failed build, beside PodsCrashing, InsufficientCapacity and UnassignedTaskQueue.
const (
	ReasonPodsNotReady   Reason = "PodsNotReady"
	ReasonNoPollers      Reason = "NoPollers"
	ReasonPollersLost    Reason = "PollersLost"
	ReasonGateFailed     Reason = "GateFailed"
	ReasonGateTimedOut   Reason = "GateTimedOut"
	ReasonWorkflowsFail  Reason = "WorkflowsFailing"
	ReasonWorkflowsStuck Reason = "WorkflowTasksFailing"
	ReasonAborted        Reason = "Aborted"
)

// Reasons for which the routing is left alone, and for which a record stays.
const (
	ReasonManagedElsewhere Reason = "ManagedElsewhere"
	ReasonChangedByHand    Reason = "ChangedByHand"
	ReasonReleased         Reason = "Released"
	ReasonDeleteRefused    Reason = "DeleteRefused"
)

// Reasons of events only.
const (
	ReasonGatePassed      Reason = "GatePassed"
	ReasonGateRetried     Reason = "GateRetried"
	ReasonStepPassed      Reason = "StepPassed"
	ReasonDraining        Reason = "Draining"
	ReasonDrained         Reason = "Drained"
	ReasonControlAccepted Reason = "ControlAccepted"
	ReasonControlRefused  Reason = "ControlRefused"
)
