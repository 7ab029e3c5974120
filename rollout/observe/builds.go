package observe

import (
	"context"
	"maps"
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
	"github.com/neaptide-dev/neaptide/rollout/revision"
	"github.com/neaptide-dev/neaptide/rollout/workload"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// addBuilds adds every build of the history, with its objects if those can be read, and then the builds that have only objects.
func (o Observer) addBuilds(ctx context.Context, w *World, history revision.History, underWay bool) error {
	finder := workload.Finder{Lister: o.Cache, Reader: o.Reader, Rollout: &o.Rollout.WorkerRollout}
	live := o.Rollout.Spec.ResolvedPools()
	if o.Rollout.Unreadable != nil && len(history) > 0 {
		live = history[0].Pools
	}
	hasTotal := func(pool v1alpha1.Pool) bool { return pool.Scaling.MaxTotalReplicas > 0 }
	if underWay || (len(history) > 1 && slices.ContainsFunc(live, hasTotal)) {
		// A cache that has missed our own edit or delete would show a returning target with
		// a floor that it no longer has, or room as free that another version has been given.
		finder.Lister = o.Reader
	}
	inventories := make(map[string][]workload.Entry, len(history))
	for _, r := range history {
		inventories[r.BuildID] = r.Inventory
	}
	found, err := finder.Find(ctx, inventories)
	for _, buildID := range slices.Sorted(maps.Keys(found)) {
		if _, known := inventories[buildID]; !known {
			pools, sidecar := o.poolsOf(found[buildID])
			history = append(history, revision.Restore(finder.Rollout, buildID, pools, sidecar))
		}
	}

	w.Builds = make(map[string]Build, len(history))
	for _, r := range history {
		b, pools := Build{Revision: r, Objects: found[r.BuildID]}, r.Pools
		if r.Damage.Whole {
			pools, _ = o.poolsOf(b.Objects)
		}
		facts := plan.Build{
			ID: r.BuildID, Progress: r.Progress, HasSidecar: r.Sidecar != nil, HasObjects: len(b.Objects) > 0,
			Chosen: r.Chosen, Lost: r.Lost, Damage: r.Damage, Version: w.Link.Deployment.Summary(r.BuildID),
		}
		for _, spec := range plan.WithImpliedPacking(plan.WithLiveSettings(pools, live), r.Progress) {
			renderer := o.renderer(b, spec, w.Link.Connection)
			renderer.Shared = len(pools) > 1
			facts.Pools = append(facts.Pools, o.pool(ctx, b.Objects, renderer))
			if renderer.Connection != nil {
				b.Pools = append(b.Pools, renderer)
			}
		}
		w.Builds[r.BuildID], w.Snapshot.Builds = b, append(w.Snapshot.Builds, facts)
	}
	return err
}

// poolsOf makes a build's pools and its sidecar from its Deployments.
func (o Observer) poolsOf(objects workload.Objects) (pools []v1alpha1.Pool, sidecar *render.Sidecar) {
	for _, object := range objects {
		if d, ok := object.Object.(*appsv1.Deployment); ok {
			pool := o.Rollout.Spec.PoolNamed(object.Pool)
			pool.Template, sidecar = render.SplitSidecar(render.WithoutInjection(d.Spec.Template))
			pools = append(pools, pool)
		}
	}
	return pools, sidecar
}

func (o Observer) renderer(b Build, spec v1alpha1.Pool, connection *v1alpha1.WorkerConnection) render.Pool {
	r := render.Pool{Rollout: &o.Rollout.WorkerRollout, Connection: connection, Scaler: o.Scaler, Revision: b.Revision.Object, BuildID: b.Revision.BuildID, Spec: spec}
	r.Sidecar = b.Revision.Sidecar
	if d := workload.Find[*appsv1.Deployment](b.Objects, spec.Name); d != nil {
		r.Name, r.Selector = d.Name, d.Spec.Selector
	} else {
		r.Name = render.ObjectName(o.Rollout.Name, r.BuildID, spec.Name)
	}
	return r
}

func (o Observer) pool(ctx context.Context, objects workload.Objects, renderer render.Pool) plan.Pool {
	pool := plan.Pool{Pool: renderer.Spec, DeploymentName: renderer.Name}
	if d := workload.Find[*appsv1.Deployment](objects, pool.Name); d != nil {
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
	if so := workload.Find[*stored.ScaledObject](objects, pool.Name); so != nil {
		pool.Ceiling = so.GetHPAMaxReplicas()
		if so.Status.HpaName == "" {
			pool.AwaitingKEDASince = so.CreationTimestamp.Time
			if ready := so.Status.Conditions.GetReadyCondition(); ready.IsFalse() {
				pool.KEDAError = ready.Message
			}
		}
		if request, ok := pacer.RequestOf(so); ok {
			report := o.Sizer.Peek(request)
			scale := scaleOf(report)
			scale.Held = o.Memory.steadyHeld(time.Now(), so.Name, pool.Replicas, report.Decision.Held)
			pool.MarkedTarget, pool.Scale = request.Trigger.RolloutTarget == policy.TargetAlways, plan.Read(scale, report.Err)
		}
	}
	return pool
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
	work := report.Decision.Work
	scale := plan.Scale{Pods: work.Pods, Load: report.Decision.Load, Reason: v1alpha1.PoolReason(work.Reason), Drained: report.Sample.Version.Status == temporal.Drained}
	_, scale.BacklogAge = report.Sample.Backlog()
	switch work.Reason {
	case policy.ReasonBacklog, policy.ReasonBacklogAge, policy.ReasonRateLimited, policy.ReasonSlots, policy.ReasonBusyPods, policy.ReasonSessions,
		policy.ReasonRecentTasks, policy.ReasonAwaitingHeartbeat, policy.ReasonUnlistedPods, policy.ReasonScaleDownWindow:
		scale.Reason = v1alpha1.PoolWork
	default:
	}
	return scale
}
