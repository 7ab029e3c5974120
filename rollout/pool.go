package rollout

import (
	"context"
	"fmt"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// objects are those of one pool of one build. Each is nil if it does not exist.
type objects struct {
	deployment   *appsv1.Deployment
	scaledObject *kedav1alpha1.ScaledObject
	budget       *policyv1.PodDisruptionBudget
	// report is the scaler's answer for scaledObject.
	report *scaler.Report
}

// loadObjects finds each build's objects by their labels. Their names may be anything.
func (p *pass) loadObjects(ctx context.Context) error {
	var deployments appsv1.DeploymentList
	var scaledObjects kedav1alpha1.ScaledObjectList
	var budgets policyv1.PodDisruptionBudgetList
	var reader client.Reader = p.Client
	if p.underWay() {
		// A cache that has missed our own edit or delete would show a returning target with a floor that it no longer has.
		reader = p.Reader
	}
	for _, list := range []client.ObjectList{&deployments, &scaledObjects, &budgets} {
		if err := reader.List(ctx, list, p.ownObjects()...); err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("list the rollout's objects: %w", err)
		}
	}
	for _, b := range p.builds {
		b.objects = map[string]*objects{}
		for _, pool := range b.pools {
			b.objects[pool.Name] = &objects{}
		}
	}
	for i := range deployments.Items {
		p.placeOf(&deployments.Items[i]).deployment = &deployments.Items[i]
	}
	for i := range budgets.Items {
		p.placeOf(&budgets.Items[i]).budget = &budgets.Items[i]
	}
	names := make([]string, len(scaledObjects.Items))
	for i := range scaledObjects.Items {
		p.placeOf(&scaledObjects.Items[i]).scaledObject, names[i] = &scaledObjects.Items[i], scaledObjects.Items[i].Name
	}
	p.memory.scaledObjects.Store(&names)
	return nil
}

// listFresh lists a build's objects of one kind, past the cache.
func (p *pass) listFresh(ctx context.Context, buildID string, list client.ObjectList) error {
	ofBuild := render.RolloutLabels(p.rollout.Name)
	ofBuild[v1alpha1.BuildIDLabel] = render.LabelValue(buildID)
	if err := p.Reader.List(ctx, list, client.InNamespace(p.rollout.Namespace), client.MatchingLabels(ofBuild)); err != nil {
		return fmt.Errorf("list the objects of build %s: %w", buildID, err)
	}
	return nil
}

// placeOf returns where an object belongs. One without a revision belongs nowhere.
func (p *pass) placeOf(o client.Object) *objects {
	labels := o.GetLabels()
	b := p.findBuild(func(b *build) bool { return render.LabelValue(b.id) == labels[v1alpha1.BuildIDLabel] })
	if b == nil {
		if p.isStray(o) {
			p.strays = append(p.strays, o)
		}
		return &objects{}
	}
	pool := labels[v1alpha1.PoolLabel]
	if b.objects[pool] == nil {
		b.objects[pool] = &objects{}
	}
	return b.objects[pool]
}

func (p *pass) renderer(b *build, pool v1alpha1.Pool, decision plan.PoolDecision) render.Pool {
	r := render.Pool{
		Rollout: p.rollout, Connection: p.connection, Scaler: p.Scaler, Revision: b.revision,
		BuildID: b.id, Name: render.ObjectName(p.rollout.Name, b.id, pool.Name),
		Spec: pool, Shared: len(b.pools) > 1, Decision: decision,
	}
	if d := b.objects[pool.Name].deployment; d != nil {
		r.Name, r.Selector = d.Name, d.Spec.Selector
	}
	return r
}

func (p *pass) observePool(b *build, spec v1alpha1.Pool) plan.Pool {
	o, renderer := b.objects[spec.Name], p.renderer(b, spec, plan.PoolDecision{})
	pool := plan.Pool{
		Pool: spec, DeploymentName: renderer.Name,
		HasDeployment: o.deployment != nil, HasObjects: o.deployment != nil || o.scaledObject != nil || o.budget != nil,
	}
	if d := o.deployment; d != nil {
		pool.Replicas, pool.LivePods, pool.ReadyPods = ptr.Deref(d.Spec.Replicas, 1), d.Status.Replicas, d.Status.ReadyReplicas
		pool.Replacing, pool.CreateError = p.replacing(d, renderer), createError(d)
	}
	if so := o.scaledObject; so != nil {
		pool.MinReplicaCount = ptr.Deref(so.Spec.MinReplicaCount, 0)
		if so.Status.HpaName == "" {
			pool.AwaitingKEDASince = so.CreationTimestamp.Time
			if ready := so.Status.Conditions.GetReadyCondition(); ready.IsFalse() {
				pool.KEDAError = ready.Message
			}
		}
		if o.report = p.askScaler(so); o.report != nil {
			pool.Scale = plan.Read(scaleOf(o.report.Decision), o.report.Err)
		}
	}
	return pool
}

func (p *pass) replacing(d *appsv1.Deployment, renderer render.Pool) bool {
	if d.Status.Replicas > d.Status.UpdatedReplicas || render.TemplateChanged(d, renderer.Deployment()) {
		return true
	}
	// Every change of replicas leaves the status behind for a moment. That counts only just after a new template.
	ready := meta.FindStatusCondition(p.rollout.Status.Conditions, v1alpha1.ConditionReady)
	return d.Status.ObservedGeneration < d.Generation && ready != nil && ready.Reason == string(plan.ReasonReplacingPods)
}

func createError(d *appsv1.Deployment) string {
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

// askScaler asks what KEDA asks. It returns nil if our trigger was edited out of the ScaledObject.
func (p *pass) askScaler(so *kedav1alpha1.ScaledObject) *scaler.Report {
	for _, t := range so.Spec.Triggers {
		if parsed, err := trigger.Parse(t.Metadata); t.Name == render.TriggerName && err == nil && parsed.Connection != "" {
			return new(p.Sizer.Peek(scaler.Request{Ref: scaler.Ref{Namespace: so.Namespace, Name: so.Name}, Trigger: parsed}))
		}
	}
	return nil
}

// scaleOf folds the reasons that take turns under load into one, so that load does not rewrite the status.
func scaleOf(d policy.Decision) plan.Scale {
	scale := plan.Scale{Wanted: d.Pods, Demand: d.Demand, Reason: string(d.Reason)}
	switch d.Reason {
	case policy.ReasonBacklog, policy.ReasonBacklogAge, policy.ReasonSlots, policy.ReasonBusyPods,
		policy.ReasonRecentTasks, policy.ReasonAwaitingHeartbeat, policy.ReasonScaleDownWindow:
		scale.Reason = "Work"
	default:
	}
	return scale
}
