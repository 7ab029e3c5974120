package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// retire takes the next step in removing a build, if its action is one.
func (p *pass) retire(ctx context.Context, b *build, action plan.Action) error {
	if action == plan.Run || action == plan.Leave {
		return nil
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	switch action {
	case plan.DeleteObjects:
		for _, o := range b.objects {
			if err := p.deleteIdleObjects(ctx, o); err != nil {
				return err
			}
			if o.deployment != nil {
				p.tell(ctx, b, normal("DeploymentDeleted", "Deleted Deployment %s of build %s", o.deployment.Name, b.id))
			}
		}
		return nil
	case plan.DeleteRecord:
		// With the rollout gone, nothing would be left to wait for Temporal's slow drainage check. We have counted for ourselves.
		if err := p.temporal.DeleteVersion(ctx, p.change(), b.id, p.deleting()); err != nil {
			progress := b.progress
			progress.Refusal = progress.Refusal.Again(time.Now(), err.Error())
			return p.saveProgress(ctx, b, progress, nil)
		}
		return nil
	default:
		if err := p.confirmNoObjects(ctx, b); err != nil {
			return err
		}
		return p.deleteRevisions(ctx, b)
	}
}

// confirmNoObjects returns errOutdated if the cache has yet to show an object of
// the build. Without the revision nothing would ever delete it.
func (p *pass) confirmNoObjects(ctx context.Context, b *build) error {
	for _, list := range []client.ObjectList{&appsv1.DeploymentList{}, &kedav1alpha1.ScaledObjectList{}, &policyv1.PodDisruptionBudgetList{}} {
		if err := p.listFresh(ctx, b.id, list); err != nil {
			return err
		} else if meta.LenList(list) > 0 {
			return errOutdated
		}
	}
	return nil
}

// deleteRevisions forgets a build. The garbage collector takes objects that name no other owner.
func (p *pass) deleteRevisions(ctx context.Context, b *build) error {
	for _, revision := range b.replaced {
		if err := p.delete(ctx, revision); err != nil {
			return err
		}
	}
	// A build that has become the target again has a newer resourceVersion.
	if err := p.delete(ctx, b.revision, client.Preconditions{UID: &b.revision.UID, ResourceVersion: &b.revision.ResourceVersion}); err != nil {
		return err
	}
	p.tell(ctx, b, normal("BuildDeleted", "Deleted build %s", b.id))
	return nil
}

// deleteIdleObjects deletes a pool's objects, unless a fresh read shows pods.
func (p *pass) deleteIdleObjects(ctx context.Context, o *objects) error {
	if o.deployment == nil {
		return p.deleteObjects(ctx, o)
	}
	fresh := &appsv1.Deployment{}
	if err := p.Reader.Get(ctx, client.ObjectKeyFromObject(o.deployment), fresh); apierrors.IsNotFound(err) {
		return p.deleteObjects(ctx, &objects{scaledObject: o.scaledObject, budget: o.budget})
	} else if err != nil {
		return fmt.Errorf("read Deployment %s: %w", o.deployment.Name, err)
	}
	if ptr.Deref(fresh.Spec.Replicas, 1) > 0 || fresh.Status.Replicas > 0 {
		return errOutdated
	}
	return p.deleteObjects(ctx, &objects{deployment: fresh, scaledObject: o.scaledObject, budget: o.budget},
		client.Preconditions{UID: &fresh.UID, ResourceVersion: &fresh.ResourceVersion})
}

// deleteObjects takes the ScaledObject first, since KEDA reports errors about one without a target.
func (p *pass) deleteObjects(ctx context.Context, o *objects, deploymentOptions ...client.DeleteOption) error {
	var errs []error
	if o.scaledObject != nil {
		errs = append(errs, p.delete(ctx, o.scaledObject))
	}
	if o.budget != nil {
		errs = append(errs, p.delete(ctx, o.budget))
	}
	if o.deployment != nil {
		errs = append(errs, p.delete(ctx, o.deployment, deploymentOptions...))
	}
	return errors.Join(errs...)
}

// delete deletes the very object that was read, and not a later one of its name.
func (p *pass) delete(ctx context.Context, o client.Object, options ...client.DeleteOption) error {
	if o.GetDeletionTimestamp() != nil {
		return nil
	}
	options = append([]client.DeleteOption{
		client.Preconditions{UID: new(o.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground),
	}, options...)
	if err := p.Client.Delete(ctx, o, options...); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", o.GetName(), err)
	}
	return nil
}
