package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// releasePatience is how long a deletion tries to tidy up in Temporal once it has
// no work to wait for. When a namespace is deleted, the credentials may be gone for good.
const releasePatience = 20 * time.Second

func (p *pass) deletionPolicy() v1alpha1.DeletionPolicy {
	if p.memory.orphaned.Load() || controllerutil.ContainsFinalizer(p.rollout, metav1.FinalizerOrphanDependents) {
		return v1alpha1.DeletionOrphan
	}
	return p.rollout.Spec.DeletionPolicy
}

// finalize ends a rollout that has nothing to wait for. Otherwise it returns
// false, and the plan winds the builds down.
func (p *pass) finalize(ctx context.Context) (done bool, err error) {
	if !controllerutil.ContainsFinalizer(p.rollout, v1alpha1.Finalizer) {
		p.released = true
		return true, nil
	}
	policy := p.deletionPolicy()
	if policy == v1alpha1.DeletionDrain && len(p.builds) > 0 {
		return false, nil
	}
	if err := p.leaveTemporal(ctx, policy); err != nil {
		if p.memory.releaseFailingSince.IsZero() {
			p.memory.releaseFailingSince = time.Now()
		}
		if time.Since(p.memory.releaseFailingSince) < releasePatience {
			return true, waitFor(plan.ReasonDeleting, "Cannot tidy up in Temporal, and will give up after %s: %v", releasePatience, err)
		}
		p.tell(ctx, nil, warning("TemporalNotCleaned", "Left worker deployment %q in Temporal as it is, perhaps with our manager identity: %v",
			p.rollout.DeploymentName(), err))
	}
	if policy == v1alpha1.DeletionForce {
		if err := p.deleteWorkers(ctx); err != nil {
			return true, err
		}
	}
	if err := p.patchRollout(ctx, func(r *v1alpha1.WorkerRollout) bool {
		return controllerutil.RemoveFinalizer(r, v1alpha1.Finalizer)
	}); err != nil {
		return true, fmt.Errorf("remove finalizer: %w", err)
	}
	p.released = true
	return true, nil
}

// leaveTemporal gives up the manager identity, and removes what the policy says to, unless someone else is in charge.
func (p *pass) leaveTemporal(ctx context.Context, policy v1alpha1.DeletionPolicy) error {
	if err := p.findConnection(ctx); err != nil {
		return err
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	manager := p.deployment.Routing.Manager
	if !p.deployment.Exists || (manager != "" && manager != p.memory.identity) {
		return nil
	}
	if policy == v1alpha1.DeletionForce {
		if err := p.forceOutOfTemporal(ctx); err != nil {
			return err
		}
	}
	// An empty deployment would count against the namespace's limit of 100 for good.
	if policy != v1alpha1.DeletionOrphan && len(p.deployment.Versions) == 0 {
		return p.temporal.DeleteDeployment(ctx, p.change())
	}
	if manager == "" {
		return nil
	}
	return p.setManager(ctx, "")
}

// forceOutOfTemporal clears the routing to our builds, and deletes their records
// where Temporal allows it at once: not while it lists their pollers.
func (p *pass) forceOutOfTemporal(ctx context.Context) error {
	ours := func(buildID string) bool { return p.findBuild(func(b *build) bool { return b.id == buildID }) != nil }
	if ours(p.deployment.Routing.Ramping) {
		if err := p.setRoute(ctx, plan.Route{Ramp: true}); err != nil {
			return err
		}
	}
	if ours(p.deployment.Routing.Current) {
		if err := p.setRoute(ctx, plan.Route{SkipGuard: true}); err != nil {
			return err
		}
	}
	for _, b := range p.builds {
		if err := p.temporal.DeleteVersion(ctx, p.change(), b.id, true); err != nil {
			p.tell(ctx, b, warning(plan.ReasonDeleteRefused, "Left the record of build %s in Temporal: %v", b.id, err))
		} else {
			delete(p.deployment.Versions, b.id)
		}
	}
	return nil
}

func (p *pass) deleteWorkers(ctx context.Context) error {
	if err := p.loadObjects(ctx); err != nil {
		return err
	}
	var errs []error
	for _, b := range p.builds {
		for _, o := range b.objects {
			errs = append(errs, p.deleteObjects(ctx, o))
		}
		errs = append(errs, p.deleteRevisions(ctx, b))
	}
	return errors.Join(errs...)
}
