package doctor

import (
	"fmt"
	"slices"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// KEDA's defaults, in seconds.
const (
	defaultPollingInterval = 30
	defaultCooldownPeriod  = 300
)

func (e *examination) checkScaledObject(so *stored.ScaledObject) {
	if so.Unreadable != nil {
		// It counts whoever wrote it, since KEDA cannot decode it either.
		e.reportUnreadable("ScaledObject", so, so.Unreadable)
		return
	}
	ours := slices.DeleteFunc(slices.Clone(so.Spec.Triggers), func(t kedav1alpha1.ScaleTriggers) bool { return !trigger.IsOurs(t.Type, t.Metadata) })
	if len(ours) == 0 {
		return
	}
	subject, before := nameOf("ScaledObject", so), len(e.findings)
	unseen := len(so.Status.Conditions) == 0 // Asking for a condition creates them all.
	switch ready := so.Status.Conditions.GetReadyCondition(); {
	case ready.IsFalse():
		e.report(Problem, subject, "KEDA cannot scale it: "+ready.Message,
			fmt.Sprintf("Its events hold the cause: kubectl -n %s describe scaledobject %s", so.Namespace, so.Name))
	case unseen && e.now.Sub(so.CreationTimestamp.Time) > firstLookTime:
		e.report(Problem, subject, "KEDA has never looked at it", "Check that KEDA's operator runs and watches this namespace")
	}
	if so.Labels[v1alpha1.RolloutLabel] != "" {
		return // The rollout loop keeps it in order.
	}

	for _, t := range ours {
		e.checkTrigger(subject, so, t)
	}
	if so.Spec.Fallback != nil {
		e.report(Problem, subject, "It has a fallback, which wakes every sleeping version when Temporal is down, and can stop busy pods",
			"Remove spec.fallback. An error from the scaler already holds the count")
	}
	poll, cooldown := ptr.Deref(so.Spec.PollingInterval, defaultPollingInterval), ptr.Deref(so.Spec.CooldownPeriod, defaultCooldownPeriod)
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

func (e *examination) checkTrigger(subject string, so *stored.ScaledObject, written kedav1alpha1.ScaleTriggers) {
	t, err := trigger.ParseWritten(written.Metadata)
	if err != nil {
		e.report(Problem, subject, "The scaler refuses its trigger", "Correct "+err.Error())
		return
	}
	isGang := t.MinCount > 1 && !isPaced(so)
	if isGang && (ptr.Deref(so.Spec.MinReplicaCount, 0) < t.MinCount || ptr.Deref(so.Spec.IdleReplicaCount, 0) != 0) {
		e.report(Problem, subject, fmt.Sprintf("Its minCount is %d, but KEDA can give it fewer pods", t.MinCount),
			fmt.Sprintf("Set spec.idleReplicaCount to 0 and spec.minReplicaCount to %d", t.MinCount))
	} else if isGang && so.Spec.IdleReplicaCount == nil {
		e.report(Warning, subject, "Its gang never sleeps, as it has a minReplicaCount and no idleReplicaCount", "Set spec.idleReplicaCount to 0")
	}
	if t.Connection != "" && !slices.ContainsFunc(e.connections.Items, func(c stored.WorkerConnection) bool {
		return c.Namespace == so.Namespace && c.Name == t.Connection
	}) {
		e.report(Problem, subject, fmt.Sprintf("Its trigger names WorkerConnection %q, which does not exist", t.Connection), "Create it in namespace "+so.Namespace)
	}
}
