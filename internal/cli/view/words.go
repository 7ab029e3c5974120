package view

import (
	"cmp"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

var poolReasons = map[v1alpha1.PoolReason]string{
	v1alpha1.PoolAsleep:             "asleep, with no work",
	v1alpha1.PoolWork:               "it has or just had work",
	v1alpha1.PoolCooldown:           "idle, and in its cooldown",
	v1alpha1.PoolFloor:              "kept by scaling.minReplicas",
	v1alpha1.PoolRolloutTarget:      "kept warm until it is Current",
	v1alpha1.PoolCapacityForTraffic: "kept for its share of the traffic",
	v1alpha1.PoolScaledownDelay:     "kept by sunset.scaledownDelay",
	v1alpha1.PoolWakeRequest:        "woken on request",
	v1alpha1.PoolOtherTriggers:      "kept by scaling.triggers, or in its cooldown",
	v1alpha1.PoolRegisteringQueues:  "it has yet to poll all its task queues",
	v1alpha1.PoolNoHeartbeats:       "it has open workflows, and its workers send no heartbeats",
	v1alpha1.PoolPinnedWorkflows:    "it has open workflows, and Temporal has lost its record",
	v1alpha1.PoolPartialEvidence:    "held, as the work of its pods cannot be read",
	v1alpha1.PoolMaxTotalReplicas:   "it needs more, but scaling.maxTotalReplicas leaves no room",
	v1alpha1.PoolUnknown:            "held, as its backlog cannot be read",
	v1alpha1.PoolAwaitingEvidence:   "held, until its workers have been heard from",
	v1alpha1.PoolNoAnswer:           "held, as Neaptide has reached its limit on triggers",
	v1alpha1.PoolPaused:             "its ScaledObject is paused",
	v1alpha1.PoolAwaitingKEDA:       "idle, but KEDA does not put it to sleep",
}

var findings = map[v1alpha1.Finding]string{
	v1alpha1.FindingHealthy:       "no worse than Current",
	v1alpha1.FindingSuspect:       "held, as it looks worse than Current",
	v1alpha1.FindingNothingLearnt: "too few workflows to judge",
	v1alpha1.FindingUnreadable:    "held, as its workflows or a check cannot be read",
	v1alpha1.FindingDisabled:      "analysis is off",
	v1alpha1.FindingUnsupported:   "no more failed workflows than Current, but this Temporal server cannot report failing workflow tasks",
}

// controlAdvice holds, for each control that a condition can await, its command and the words that lead up to it.
var controlAdvice = map[v1alpha1.Control]struct{ lead, verb string }{
	v1alpha1.ControlRetry:   {"Apply a new build, or run", "retry"},
	v1alpha1.ControlPromote: {"To go on, run", "promote"},
	v1alpha1.ControlResume:  {"To go on, run", "resume"},
	v1alpha1.ControlReclaim: {"To hand the routing back, run", "reclaim"},
}

// FreeHeldPods names the line that lets a version's held pods go. The sidecar comes only with a new build.
func FreeHeldPods(r *stored.WorkerRollout, v v1alpha1.VersionStatus) string {
	const packing = "spec.scaling.allowPacking if the workers finish their tasks when stopped"
	if r.Spec.HasSidecar() || v.BuildID != r.Status.TargetBuildID {
		return "To free them, set " + packing
	}
	return "To free them, set spec.sidecar.enabled, or " + packing
}

// inWords looks up a value of the status. One that a later Neaptide adds is shown as it is.
func inWords[Key ~string](table map[Key]string, value Key) string {
	return cmp.Or(table[value], string(value))
}
