package observe

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/workload"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func (o Observer) pool(ctx context.Context, objects workload.Objects, renderer render.Pool, isCurrent bool) plan.Pool {
	pool, memory := plan.Pool{Pool: renderer.Spec, DeploymentName: renderer.Name}, o.Memory.pool(renderer.Name)
	if d := workload.Find[*appsv1.Deployment](objects, pool.Name); d != nil {
		o.addDeployment(ctx, &pool, d, renderer)
	}
	var idle bool
	if so := workload.Find[*stored.ScaledObject](objects, pool.Name); so != nil {
		addScaledObject(&pool, so)
		if request, ok := pacer.RequestOf(so); ok {
			report := o.Sizer.Peek(request)
			scale := scaleOf(report)
			scale.Held = memory.steadyHeld(time.Now(), pool.Replicas, report.Decision.Held)
			pool.MarkedTarget, pool.Scale = request.Trigger.RolloutTarget == policy.TargetAlways, plan.Read(scale, report.Err)
			idle = report.Err == nil && report.Decision.Pods == 0
		}
	}
	pool.Since = memory.note(time.Now(), pool, pool.Wants(isCurrent), idle)
	return pool
}

func (o Observer) addDeployment(ctx context.Context, pool *plan.Pool, d *appsv1.Deployment, renderer render.Pool) {
	pool.HasDeployment, pool.Replicas, pool.StatusLags = true, ptr.Deref(d.Spec.Replicas, 1), d.Status.ObservedGeneration < d.Generation
	pool.LivePods, pool.ReadyPods, pool.OldPods = d.Status.Replicas, d.Status.ReadyReplicas, d.Status.Replicas-d.Status.UpdatedReplicas
	pool.CreateError = createError(d)
	if pool.Replicas > 0 && pool.OldPods > 0 && d.Status.UpdatedReplicas == 0 && !pool.StatusLags && !d.Spec.Paused {
		pool.ReplicaSets = o.replicaSets(ctx, d)
	}
	if renderer.Connection != nil {
		desired := renderer.Deployment()
		pool.Outdated, pool.Edited = render.TemplateChanged(d, desired), o.Memory.Answers.TemplateEdited(d, desired)
	}
}

func addScaledObject(pool *plan.Pool, so *stored.ScaledObject) {
	state := so.State()
	pool.Ceiling, pool.Triggers, pool.BuiltTriggers = so.GetHPAMaxReplicas(), render.ExtraTriggers(&so.ScaledObject), state.FurtherTriggers
	pool.KEDAError, pool.KEDARefuses, pool.NoGrowth, pool.NoShrink = state.Error, state.Refused, state.NoGrowth, state.NoShrink
	if !state.HasHPA {
		pool.AwaitingKEDASince = so.CreationTimestamp.Time
	}
}

func createError(d *appsv1.Deployment) string {
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

// replicaSets returns a Deployment's that have pods. They serve only a repair, which can wait for a read that works.
func (o Observer) replicaSets(ctx context.Context, d *appsv1.Deployment) (active []plan.ReplicaSet) {
	var list appsv1.ReplicaSetList
	if err := listSelected(ctx, o.Reader, d.Namespace, d.Spec.Selector, &list); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the ReplicaSets of a Deployment", "deployment", d.Name)
	}
	for i := range list.Items {
		if rs := &list.Items[i]; metav1.IsControlledBy(rs, d) && ptr.Deref(rs.Spec.Replicas, 1) > 0 {
			active = append(active, plan.ReplicaSet{
				Name: rs.Name, ResourceVersion: rs.ResourceVersion, Replicas: ptr.Deref(rs.Spec.Replicas, 1), NotedReplicas: rs.Annotations[workload.DesiredReplicasAnnotation],
			})
		}
	}
	return active
}

// scaleOf folds the reasons that take turns under load into one, so that load does not rewrite the status.
func scaleOf(report scaler.Report) plan.Scale {
	work, sample := report.Decision.Work, report.Sample
	scale := plan.Scale{Pods: work.Pods, Load: report.Decision.Load, Reason: v1alpha1.PoolReason(work.Reason), Drained: sample.Version.Status == temporal.Drained}
	switch work.Reason {
	case policy.ReasonBacklog, policy.ReasonBacklogAge, policy.ReasonRateLimited, policy.ReasonSlots, policy.ReasonBusyPods, policy.ReasonSessions,
		policy.ReasonRecentTasks, policy.ReasonAwaitingHeartbeat, policy.ReasonUnlistedPods, policy.ReasonScaleDownWindow:
		scale.Reason = v1alpha1.PoolWork
	default:
	}
	switch err := report.Err; {
	case err == nil:
		_, scale.BacklogAge = report.Trigger.Backlog(sample)
	case errors.Is(err, scaler.ErrTooManyTriggers):
		scale.Reason, scale.Blind = v1alpha1.PoolNoAnswer, err.Error()
	case policy.IsWait(err):
		scale.Reason = v1alpha1.PoolAwaitingEvidence
	case sample.Seen.Backlogs.Err != nil:
		scale.Reason, scale.Blind = v1alpha1.PoolUnknown, err.Error()
	default:
		scale.Reason = v1alpha1.PoolPartialEvidence
	}
	for _, q := range sample.Queues {
		polled := slices.ContainsFunc(q.Pollers, func(p evidence.Poller) bool { return time.Since(p.LastAccess) < temporal.LivePollerAge })
		scale.Queues = append(scale.Queues, plan.Queue{QueueID: q.QueueID, Stats: q.Stats, Unpolled: !polled && sample.Seen.Pollers.Check(time.Now(), "") == nil})
	}
	return scale
}
