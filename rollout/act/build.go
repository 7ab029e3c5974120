package act

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/config"
	"github.com/neaptide-dev/neaptide/rollout/observe"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// build carries out the decision on one build, in up to three steps: store, keepUp and retire.
type build struct {
	plan.Decision
	observe.Build
	actor  Actor
	copier config.Copier
	// deleteRecord deletes the build's record in Temporal.
	deleteRecord func(ctx context.Context) error

	// stored is set once the decision's progress is safe.
	stored bool
	// err collects the failures of the steps.
	err error
}

func (a Actor) builds(w *observe.World, decided plan.Plan) []*build {
	builds := make([]*build, len(decided.Builds))
	for i, d := range decided.Builds {
		builds[i] = &build{Decision: d, Build: w.Builds[d.BuildID], actor: a, deleteRecord: func(ctx context.Context) error {
			// With the rollout gone, nothing would be left to wait for Temporal's slow drainage check. We have counted for ourselves.
			return w.Link.Temporal.DeleteVersion(ctx, a.change(w), d.BuildID, w.Snapshot.Deletion != "")
		}}
		builds[i].copier = config.Copier{Client: a.Client, Reader: a.Reader, Rollout: &a.Rollout.WorkerRollout, Revision: builds[i].Revision, History: w.History}
	}
	return builds
}

func (b *build) tell(ctx context.Context, events ...plan.Event) {
	b.actor.Status.Tell(ctx, b.Revision.Object, events...)
}

func (b *build) fail(err error) {
	if apierrors.IsInvalid(err) {
		err = Refusal{Stalls: true, Cause: plan.Because(v1alpha1.ReasonInvalidSpec, "Kubernetes refuses the build: %v. Correct the spec", err)}
	}
	b.err = errors.Join(b.err, err)
}

// desired returns the objects that the decision asks for.
func (b *build) desired() (objects workload.Objects) {
	if b.Action != plan.Run && b.Action != plan.Update {
		return nil
	}
	for i, pool := range b.Build.Pools {
		pool.Decision = b.Decision.Pools[i]
		for _, o := range pool.Objects() {
			if _, scales := o.(*stored.ScaledObject); scales || !b.OnlyScaling {
				objects = append(objects, workload.Object{Object: o, Pool: pool.Spec.Name})
			}
		}
	}
	return objects
}

// store saves the progress, with an inventory that has every object before it is created. Then it tells the events.
func (b *build) store(ctx context.Context) {
	if b.Store {
		if err := b.save(ctx); err != nil {
			b.fail(err)
			return
		}
	}
	b.stored = true
	b.tell(ctx, b.Events...)
}

func (b *build) save(ctx context.Context) error {
	if b.Revision.Lost {
		// Another leader may have made it since the revisions were read.
		if err := b.actor.confirm(ctx); err != nil {
			return err
		}
	}
	inventory := b.Revision.Inventory
	if b.Action == plan.Run {
		inventory = b.Objects.Inventory(b.desired())
	} else if b.Action != plan.Update && b.Action != plan.Leave {
		inventory = b.Objects.Inventory(nil)
	}
	failedBefore := b.Revision.Progress.Attempt.Phase == plan.Failed
	err := b.Revision.Save(ctx, b.actor.Client, b.Progress, inventory)
	if err == nil && !failedBefore && b.Progress.Attempt.Phase == plan.Failed {
		b.actor.finished(false, b.Progress.Attempt)
	}
	return err
}

// keepUp applies the objects. It goes on after a failed store, so that a floor is lifted all the same, but then creates nothing.
func (b *build) keepUp(ctx context.Context) {
	if !b.Revision.IsStored() || workload.IsOutdated(b.err) {
		return
	}
	desired, runs := b.desired(), b.Action == plan.Run && b.stored
	failedPools, copied := map[string]bool{}, len(desired) == 0 || b.keepCopies(ctx)
	for _, o := range desired {
		// A pool's later objects point at its Deployment, so none is created if that has failed.
		if _, hasPods := o.Object.(*appsv1.Deployment); hasPods && !copied {
			failedPools[o.Pool] = true
		} else if live := b.Objects.Counterpart(o); live != nil || (runs && !failedPools[o.Pool]) {
			if err := b.apply(ctx, live, o); err != nil {
				failedPools[o.Pool] = true
				b.fail(err)
			}
		}
	}
	for i, pool := range b.Build.Pools {
		if len(desired) > 0 && b.Decision.Pools[i].Repair != nil {
			b.repair(ctx, pool.Name, *b.Decision.Pools[i].Repair)
		}
	}
	if runs && b.err == nil {
		b.prune(ctx, desired)
	}
}

// keepCopies reports whether pods can be given the build's copies. Nobody can edit those, so
// it looks at them only once for each revision, and again when a pod lacks one.
func (b *build) keepCopies(ctx context.Context) bool {
	copied, uid := b.actor.Memory.Copied, b.Revision.Object.UID
	if len(b.Revision.Config.List()) == 0 || (copied[b.BuildID] == uid && !b.LacksConfig) {
		return true
	}
	if err := b.copier.Keep(ctx); err != nil {
		b.fail(err)
		return false
	}
	copied[b.BuildID] = uid
	return true
}

func (b *build) apply(ctx context.Context, live client.Object, desired workload.Object) error {
	outcome, err := b.actor.writer().Apply(ctx, live, desired.Object)
	switch entry := desired.Entry(); {
	case err != nil:
		return fmt.Errorf("apply %s %s: %w", entry.Kind, entry.Name, err)
	case outcome == workload.Created && entry.Kind == "Deployment":
		b.tell(ctx, plan.Normal(v1alpha1.ReasonDeploymentCreated, "Created Deployment %s for build %s", entry.Name, b.BuildID))
	case outcome == workload.EditUndone:
		b.tell(ctx, plan.Warning(v1alpha1.ReasonEditUndone, "Undid an edit to %s %s. Make the change in the WorkerRollout", entry.Kind, entry.Name))
	}
	return nil
}

func (b *build) repair(ctx context.Context, deploymentName string, rs plan.ReplicaSet) {
	if err := b.actor.writer().Repair(ctx, b.actor.Rollout.Namespace, rs); err != nil {
		b.fail(err)
		return
	}
	b.tell(ctx, plan.Warning(v1alpha1.ReasonDeploymentRepaired, "Deployment %s could not replace its pods, because ReplicaSet %s noted %s replicas where there are %d",
		deploymentName, rs.Name, rs.NotedReplicas, rs.Replicas))
}

// prune deletes what is no longer wanted. Only now does no object have an older revision as its owner.
func (b *build) prune(ctx context.Context, desired workload.Objects) {
	for _, o := range b.Objects {
		if desired.Counterpart(o) == nil {
			b.fail(b.actor.writer().Delete(ctx, o.Object))
		}
	}
	b.deleteReplaced(ctx)
}

func (b *build) deleteReplaced(ctx context.Context) {
	if err := b.copier.Delete(ctx, b.Revision.ReplacedCopies()); err != nil {
		b.fail(err)
		return
	}
	for _, replaced := range b.Revision.Replaced {
		b.fail(b.actor.writer().Delete(ctx, replaced))
	}
}
