// Package status tells people how a rollout stands: in its status, in events and in the log. No decision reads any of it.
package status

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// Writer writes one rollout's status and events.
type Writer struct {
	Client  client.Client
	Events  events.EventRecorder
	Rollout *stored.WorkerRollout
}

// Write reports on a pass, and adds its answers. It writes only a change, and leaves in Rollout what the API server has then.
func (w Writer) Write(ctx context.Context, report plan.Report, answers []v1alpha1.ControlAnswer) error {
	before := w.Rollout.DeepCopy()
	fill(&w.Rollout.Status, w.Rollout.Generation, report, answers)
	if equality.Semantic.DeepEqual(&before.Status, &w.Rollout.Status) {
		return nil
	}
	if err := w.Client.Status().Patch(ctx, w.Rollout, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write status: %w", err)
	}
	w.announce(ctx, before.Status.Conditions, report.Hindrance)
	w.announceDegraded(ctx, before.Status.Versions)
	return nil
}

// fill leaves what the report does not know as it was.
func fill(status *v1alpha1.WorkerRolloutStatus, generation int64, r plan.Report, answers []v1alpha1.ControlAnswer) {
	status.ObservedGeneration = generation
	if r.Target != "" {
		status.TargetBuildID, status.Paused = r.Target, r.Paused
	}
	if len(r.History) > 0 {
		status.History = r.History
	}
	conditions := Conditions{&status.Conditions, generation}
	if routing := r.Routing; routing != nil {
		status.CurrentBuildID, status.RampingBuildID = routing.Current, routing.Ramping
		status.RampPercentage, status.ManagerIdentity = int32(math.Round(float64(routing.Percent))), routing.Manager
		status.Step, status.Watch, status.Move = r.Step, r.Watch, r.Move
		status.LastGoodBuildID, status.Versions = r.LastGood, r.Versions
		conditions.setIf(r.RoutingHeld.IsSet(), v1alpha1.ConditionRoutingHeld, await(status, v1alpha1.ConditionRoutingHeld, r.RoutingHeld))
		conditions.setIf(r.Degraded.IsSet(), v1alpha1.ConditionDegraded, r.Degraded)
		conditions.setIf(r.CleanupBlocked.IsSet(), v1alpha1.ConditionCleanupBlocked, r.CleanupBlocked)
	}
	cause := await(status, v1alpha1.ConditionReady, r.Cause)
	conditions.SetReady(r.State == plan.Ready, cause)
	conditions.setIf(r.State == plan.Progressing, v1alpha1.ConditionReconciling, cause)
	conditions.setIf(r.State == plan.Stalled, v1alpha1.ConditionStalled, cause)

	for _, answer := range answers {
		answer.Message = shorten(answer.Message)
		answer.Value = shorten(answer.Value)
		status.Answers = put(status.Answers, answer, func(a v1alpha1.ControlAnswer) bool { return a.Control == answer.Control })
	}
}

// await notes the control that a condition waits for, and returns its cause with advice on how to send that.
func await(status *v1alpha1.WorkerRolloutStatus, condition string, cause plan.Cause) plan.Cause {
	isThis := func(a v1alpha1.AwaitedControl) bool { return a.Condition == condition }
	if cause.Awaits == "" {
		status.AwaitedControls = slices.DeleteFunc(status.AwaitedControls, isThis)
		return cause
	}
	cause.Message = shorten(cause.Message)
	status.AwaitedControls = put(status.AwaitedControls, v1alpha1.AwaitedControl{Condition: condition, Control: cause.Awaits, Because: cause.Message}, isThis)
	purpose, value := "To go on,", status.TargetBuildID
	switch cause.Awaits {
	case v1alpha1.ControlRetry:
		purpose = "Apply a new build, or"
	case v1alpha1.ControlReclaim:
		purpose, value = "To hand the routing back,", "true"
	default:
	}
	cause.Message += fmt.Sprintf(". %s annotate the WorkerRollout with %s=%s", purpose, cause.Awaits, value)
	return cause
}

// put replaces the item that matches, or appends.
func put[T any](list []T, item T, match func(T) bool) []T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return slices.Replace(list, i, i+1, item)
	}
	return append(list, item)
}

// CauseOf returns the cause of a failure.
func CauseOf(err error) plan.Cause {
	return plan.Because(cmp.Or(v1alpha1.Reason(temporal.KindOf(err)), v1alpha1.ReasonReconcileFailed), "%v", err)
}
