package doctor

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// defaultPollingInterval is KEDA's, in seconds.
const defaultPollingInterval = 30

// orderedKinds are the targets that remove their pods through a ReplicaSet, which heeds deletion costs. Rollout is Argo's.
var orderedKinds = []string{"Deployment", "ReplicaSet", "Rollout"}

func (e *examination) checkScaledObject(ctx context.Context, so *stored.ScaledObject) {
	if so.Unreadable != nil {
		// It counts whoever wrote it, since KEDA cannot decode it either.
		e.reportUnreadable("ScaledObject", so, so.Unreadable)
		return
	}
	ours := e.ours(so.Spec.Triggers)
	if len(ours) == 0 {
		return
	}
	subject, before := nameOf("ScaledObject", so), len(e.findings)
	unseen := len(so.Status.Conditions) == 0 // Asking for a condition creates them all.
	switch ready := so.Status.Conditions.GetReadyCondition(); {
	case ready.IsFalse():
		e.report(Problem, subject, "KEDA cannot scale it: "+ready.Message,
			fmt.Sprintf("Its events hold the cause: kubectl -n %s describe scaledobject %s", so.Namespace, so.Name))
	case so.Status.HpaName != "" && len(so.Status.ExternalMetricNames) == 0:
		e.report(Problem, subject, "Its HPA lacks Neaptide's metric, and scales on CPU. KEDA before 2.20 writes such an HPA while it cannot reach the scaler",
			"Change any field of its spec, so that KEDA writes the HPA again. Upgrade KEDA to 2.20 or later")
	case unseen && e.now.Sub(so.CreationTimestamp.Time) > firstLookTime:
		e.report(Problem, subject, "KEDA has never looked at it", "Check that KEDA's operator runs and watches this namespace")
	}
	if annotation := so.State().NoGrowth; annotation != "" {
		e.report(Warning, subject, "It is paused, so no work gets it more pods", "Remove its annotation "+annotation)
	}
	if so.Labels[v1alpha1.RolloutLabel] != "" {
		// The rollout loop keeps it in order, and writes no FromEnv key.
		if t, err := trigger.Parse(ours[0].Metadata); err == nil {
			e.uses = append(e.uses, use{t, so})
		}
		return
	}

	for _, t := range ours {
		e.checkTrigger(ctx, subject, so, t)
	}
	if kind := targetOf(so).Kind; !slices.Contains(orderedKinds, kind) {
		e.report(Warning, subject, fmt.Sprintf("Its target is a %.100q, whose pods cannot be ordered by deletion cost. So its count does not fall while any pod is busy", kind),
			"Run the worker as a Deployment. If it finishes its tasks when stopped, set allowPacking instead")
	}
	if so.Spec.Advanced != nil && so.Spec.Advanced.ScalingModifiers.Formula != "" {
		e.report(Warning, subject, "Its formula gets a number of pods from Neaptide, and a smaller result can stop busy ones",
			"Remove spec.advanced.scalingModifiers, or have the formula give at least Neaptide's number, against a target of 1")
	}
	if so.Spec.Fallback != nil {
		e.report(Problem, subject, "It has a fallback, which wakes every sleeping version when Temporal is down, and can stop busy pods",
			"Remove spec.fallback. An error from the scaler already holds the count")
	}
	poll, cooldown := ptr.Deref(so.Spec.PollingInterval, defaultPollingInterval), ptr.Deref(so.Spec.CooldownPeriod, view.DefaultCooldownSeconds)
	if !isPaced(so) && int64(cooldown) < 2*int64(poll) {
		e.report(Problem, subject, fmt.Sprintf("Its cooldown of %ds is under two polls of %ds, so an edit can take a busy version to zero", cooldown, poll),
			fmt.Sprintf("Set spec.cooldownPeriod to %d or more, or lower spec.pollingInterval", 3*int64(poll)))
	}
	if len(e.findings) == before {
		e.report(OK, subject, "Its settings are sound", "")
	}
}

// isPaced reports whether Neaptide's pacer sets the object's minReplicaCount and cooldown.
// It keeps the cooldown at ten years, and shortens it to let a pool sleep.
func isPaced(so *stored.ScaledObject) bool { return so.Annotations[v1alpha1.CooldownAnnotation] != "" }
