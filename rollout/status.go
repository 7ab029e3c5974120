package rollout

import (
	"context"
	"fmt"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// maxMessage is within the API server's limit on the note of an event.
const maxMessage = 1000

// writeStatus reports on the pass, however far it came. It writes only a change.
func (p *pass) writeStatus(ctx context.Context, passErr error) error {
	before := p.rollout.DeepCopy()
	status := &p.rollout.Status
	status.ObservedGeneration = p.rollout.Generation
	if len(p.builds) > 0 {
		status.TargetBuildID, status.Paused = p.builds[0].id, p.builds[0].progress.Attempt.Paused
	}
	conditions := conditions{&status.Conditions, p.rollout.Generation}

	var phase plan.Phase
	var cause plan.Cause
	if r := p.report; r != nil {
		routing := p.snapshot.Routing
		status.CurrentBuildID, status.RampingBuildID = routing.Current, routing.Ramping
		status.RampPercentage, status.ManagerIdentity = int32(math.Round(float64(routing.Percent))), routing.Manager
		status.Step, status.Versions = r.Step, r.Versions
		conditions.setIf(r.RoutingHeld.Reason != "", v1alpha1.ConditionRoutingHeld, r.RoutingHeld)
		conditions.setIf(r.CleanupBlocked.Reason != "", v1alpha1.ConditionCleanupBlocked, r.CleanupBlocked)
		phase, cause = r.Phase, r.Cause
	}
	if passErr != nil && phase != plan.Stalled {
		phase, cause = failureOf(passErr)
	} else if passErr != nil {
		cause.Message += ". " + passErr.Error()
	}
	if p.report == nil && len(p.builds) > 0 && phase != plan.Stalled {
		// A build that has failed stays failed while Temporal cannot be read.
		if failure := p.builds[0].progress.Attempt.Failure; failure.Reason != "" && !p.deleting() {
			phase, cause = plan.Stalled, plan.Cause{Reason: failure.Reason, Message: failure.Message + ". " + cause.Message}
		}
	}
	conditions.setReady(phase == plan.Ready, cause)
	conditions.setIf(phase == plan.Progressing, v1alpha1.ConditionReconciling, cause)
	conditions.setIf(phase == plan.Stalled, v1alpha1.ConditionStalled, cause)

	if same(&before.Status, status) {
		return nil
	}
	if err := p.Client.Status().Patch(ctx, p.rollout, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write status: %w", err)
	}
	p.announce(ctx, before.Status.Conditions, passErr != nil)
	return nil
}

func failureOf(err error) (plan.Phase, plan.Cause) {
	switch o, ok := obstacleIn(err); {
	case !ok:
		return plan.Progressing, plan.Cause{Reason: reasonReconcileFailed, Message: err.Error()}
	case o.stalls:
		return plan.Stalled, o.Cause
	default:
		return plan.Progressing, o.Cause
	}
}

// announce tells of new trouble that no step of the plan has told of.
func (p *pass) announce(ctx context.Context, before []metav1.Condition, failed bool) {
	for _, now := range p.rollout.Status.Conditions {
		old := meta.FindStatusCondition(before, now.Type)
		if old != nil && old.Reason == now.Reason {
			continue
		}
		if (now.Type == v1alpha1.ConditionReady && failed) || now.Type == v1alpha1.ConditionRoutingHeld {
			p.tell(ctx, nil, warning(plan.Reason(now.Reason), "%s", now.Message))
		}
	}
}

// conditions keeps the rules for conditions in one place.
type conditions struct {
	list       *[]metav1.Condition
	generation int64
}

func (c conditions) set(conditionType string, status metav1.ConditionStatus, cause plan.Cause) {
	meta.SetStatusCondition(c.list, metav1.Condition{
		Type: conditionType, Status: status, Reason: string(cause.Reason), Message: shorten(cause.Message), ObservedGeneration: c.generation,
	})
}

func (c conditions) setReady(ready bool, cause plan.Cause) {
	status := metav1.ConditionFalse
	if ready {
		status = metav1.ConditionTrue
	}
	c.set(v1alpha1.ConditionReady, status, cause)
}

// setIf follows kstatus, where a condition that signals something abnormal is present only while it is true.
func (c conditions) setIf(holds bool, conditionType string, cause plan.Cause) {
	if holds {
		c.set(conditionType, metav1.ConditionTrue, cause)
	} else {
		meta.RemoveStatusCondition(c.list, conditionType)
	}
}

func shorten(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage], "") + "..."
}

// tell records an event and logs it. b is the build that it concerns, or nil.
func (p *pass) tell(ctx context.Context, b *build, event plan.Event) {
	// Events that differ only in their note are merged into one, so the build goes in as well.
	var related runtime.Object
	if b != nil {
		related = b.revision
	}
	kind := corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	p.Events.Eventf(p.rollout, related, kind, string(event.Reason), "Reconcile", "%s", shorten(event.Message))
	ctrl.LoggerFrom(ctx).Info(event.Message, "reason", event.Reason)
}

func normal(reason plan.Reason, format string, args ...any) plan.Event {
	return plan.Event{Cause: plan.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func warning(reason plan.Reason, format string, args ...any) plan.Event {
	event := normal(reason, format, args...)
	event.Warning = true
	return event
}
