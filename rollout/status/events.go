package status

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// Tell records events and logs them. revision is that of the build that they concern, or nil.
func (w Writer) Tell(ctx context.Context, revision *appsv1.ControllerRevision, told ...plan.Event) {
	// Events that differ only in their note are merged into one, so the build goes in as well.
	var related runtime.Object
	if revision != nil {
		related = revision
	}
	for _, e := range told {
		kind := corev1.EventTypeNormal
		if e.Warning {
			kind = corev1.EventTypeWarning
		}
		w.Events.Eventf(w.Rollout, related, kind, string(e.Reason), "Reconcile", "%s", shorten(e.Message))
		ctrl.LoggerFrom(ctx).Info(e.Message, "reason", e.Reason)
	}
}

// TellTrouble tells of a failed act on an old build, unless the status shows the same trouble already.
func (w Writer) TellTrouble(ctx context.Context, revision *appsv1.ControllerRevision, buildID string, err error) {
	shown := func(v v1alpha1.VersionStatus) bool { return v.BuildID == buildID && v.Message == err.Error() }
	if !slices.ContainsFunc(w.Rollout.Status.Versions, shown) {
		w.Tell(ctx, revision, plan.Warning(v1alpha1.ReasonReconcileFailed, "Build %s: %v", buildID, err))
	}
}

// announce tells of new trouble that no event of the plan has told of.
func (w Writer) announce(ctx context.Context, before []metav1.Condition, hindered bool) {
	for _, now := range w.Rollout.Status.Conditions {
		if old := meta.FindStatusCondition(before, now.Type); old != nil && old.Reason == now.Reason {
			continue
		}
		reason := v1alpha1.Reason(now.Reason)
		if (now.Type == v1alpha1.ConditionReady && hindered) || now.Type == v1alpha1.ConditionRoutingHeld ||
			(now.Type == v1alpha1.ConditionCleanupBlocked && reason == v1alpha1.ReasonRevisionUnreadable) {
			w.Tell(ctx, nil, plan.Warning(reason, "%s", now.Message))
		}
	}
}

// announceDegraded tells of each build whose work has stopped for a new reason, and of the end of that.
func (w Writer) announceDegraded(ctx context.Context, before []v1alpha1.VersionStatus) {
	reasons := map[string]string{}
	for _, v := range before {
		if v.Degraded != nil {
			reasons[v.BuildID] = v.Degraded.Reason
		}
	}
	for _, v := range w.Rollout.Status.Versions {
		if v.Degraded != nil && v.Degraded.Reason != reasons[v.BuildID] {
			w.Tell(ctx, nil, plan.Warning(v1alpha1.Reason(v.Degraded.Reason), "%s", v.Degraded.Message))
		}
	}
	if len(reasons) > 0 && meta.FindStatusCondition(w.Rollout.Status.Conditions, v1alpha1.ConditionDegraded) == nil {
		w.Tell(ctx, nil, plan.Normal(v1alpha1.ReasonRecovered, "No build has work that cannot run any more"))
	}
}
