package rollout

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// runBuild creates or updates the objects of every pool.
func (p *pass) runBuild(ctx context.Context, b *build, pools []plan.Pool, decisions []plan.PoolDecision) error {
	var errs []error
	for i, pool := range pools {
		errs = append(errs, p.runPool(ctx, b, p.renderer(b, pool.Pool, decisions[i])))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// Under a fixed build ID an edit can drop a pool.
	for name, o := range b.objects {
		if !slices.ContainsFunc(b.pools, func(pool v1alpha1.Pool) bool { return pool.Name == name }) {
			errs = append(errs, p.deleteObjects(ctx, o))
		}
	}
	// Only now does no object have an older revision as its owner.
	for _, revision := range b.replaced {
		errs = append(errs, p.delete(ctx, revision))
	}
	return errors.Join(errs...)
}

func (p *pass) runPool(ctx context.Context, b *build, pool render.Pool) error {
	o := b.objects[pool.Spec.Name]
	var upkeep error
	var template *corev1.PodTemplateSpec
	if o.deployment != nil {
		template, upkeep = o.deployment.Spec.Template.DeepCopy(), p.repairStuck(ctx, b, o.deployment)
		if pool.Decision.Shrinking {
			upkeep = errors.Join(upkeep, p.protectBusyPods(ctx, o.deployment, o.report.Sample.LiveWorkers()))
		}
	}

	created, err := upsert(ctx, p, o.deployment, pool.Deployment(), render.MergeDeployment)
	if err != nil {
		return fmt.Errorf("apply Deployment %s: %w", pool.Name, err)
	}
	if created {
		p.tell(ctx, b, normal("DeploymentCreated", "Created Deployment %s for build %s", pool.Name, b.id))
	}
	// The API server's answer counts, since a webhook may undo our edit every time.
	b.newPods = b.newPods || (template != nil && !same(template, &o.deployment.Spec.Template))
	if err := p.applyScaledObject(ctx, o, pool.ScaledObject()); err != nil {
		return fmt.Errorf("apply ScaledObject %s: %w", pool.Name, err)
	}
	if budget := pool.DisruptionBudget(); budget != nil {
		_, err = upsert(ctx, p, o.budget, budget, func(live, desired *policyv1.PodDisruptionBudget) { live.Spec = desired.Spec })
	} else if o.budget != nil {
		err = p.delete(ctx, o.budget)
	}
	if err != nil {
		return fmt.Errorf("apply PodDisruptionBudget %s: %w", pool.Name, err)
	}
	return upkeep
}

func (p *pass) applyScaledObject(ctx context.Context, o *objects, desired *kedav1alpha1.ScaledObject) error {
	if live := o.scaledObject; live != nil && !same(&live.Spec, &desired.Spec) {
		if err := p.renewCooldown(ctx, o, min(ptr.Deref(live.Spec.CooldownPeriod, 0), *desired.Spec.CooldownPeriod)); err != nil {
			return err
		}
	}
	_, err := upsert(ctx, p, o.scaledObject, desired, func(live, desired *kedav1alpha1.ScaledObject) { live.Spec = desired.Spec })
	return err
}

// same tries the plain comparison first. At rest that settles it, in a fraction of the time.
func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// upsert creates desired, or patches what differs in live, which is nil if the cache has no such object.
func upsert[T any, O interface {
	*T
	client.Object
}](ctx context.Context, p *pass, live, desired O, mergeSpec func(live, desired O)) (created bool, err error) {
	if live == nil {
		if err := p.Client.Create(ctx, desired); !apierrors.IsAlreadyExists(err) {
			return err == nil, err
		}
		// The cache is behind, or the labels were removed.
		live = new(T)
		if err := p.Reader.Get(ctx, client.ObjectKeyFromObject(desired), live); err != nil {
			return false, err
		}
		if live.GetAnnotations()[v1alpha1.RolloutAnnotation] != p.rollout.Name {
			return false, errors.New("an object of this name exists, and is not this rollout's: rename or delete it")
		}
	}
	if live.GetDeletionTimestamp() != nil {
		return false, nil // It is created again once it has gone.
	}
	before, _ := live.DeepCopyObject().(client.Object)
	mergeSpec(live, desired)
	render.MergeMeta(live, desired)
	if same(before, client.Object(live)) {
		return false, nil
	}
	return false, p.Client.Patch(ctx, live, client.MergeFrom(before))
}
