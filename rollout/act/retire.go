package act

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// retire takes the next step in removing a build, if its action is one.
func (b *build) retire(ctx context.Context) {
	if b.err != nil || b.Action < plan.DeleteObjects {
		return
	}
	if b.fail(b.actor.confirm(ctx)); b.err != nil {
		return
	}
	switch b.Action {
	case plan.DeleteObjects:
		b.deleteIdleObjects(ctx)
	case plan.DeleteRecord:
		if err := b.deleteRecord(ctx); err != nil {
			b.Progress.Refusal = b.Progress.Refusal.Again(time.Now(), err.Error())
			// The call may have used up ctx, and without this note the next pass would make it again.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), oldBuildTimeout)
			defer cancel()
			b.fail(b.save(ctx))
		}
	case plan.Purge:
		for _, o := range b.Objects {
			b.fail(b.actor.writer().Delete(ctx, o.Object))
		}
		b.deleteRevisions(ctx)
	default:
		b.deleteRevisions(ctx)
	}
}

func (b *build) deleteIdleObjects(ctx context.Context) {
	if b.fail(b.actor.writer().DeleteIdle(ctx, b.Objects)); b.err != nil {
		return
	}
	for _, o := range b.Objects {
		if _, ok := o.Object.(*appsv1.Deployment); ok {
			b.tell(ctx, plan.Normal(v1alpha1.ReasonDeploymentDeleted, "Deleted Deployment %s of build %s", o.GetName(), b.BuildID))
		}
	}
}

// deleteRevisions forgets a build. The garbage collector takes objects that name no other owner.
func (b *build) deleteRevisions(ctx context.Context) {
	if b.deleteReplaced(ctx); b.err != nil || !b.Revision.IsStored() {
		return
	}
	// A build that has become the target again has changed.
	if b.fail(b.actor.writer().DeleteUnchanged(ctx, b.Revision.Object)); b.err == nil {
		// The copies go last, as they cannot be made again. Should that fail, they go with the rollout.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), oldBuildTimeout)
		defer cancel()
		b.fail(b.copier.Delete(ctx, b.Revision.Config.List()))
		delete(b.actor.Memory.Copied, b.BuildID)
		b.tell(ctx, plan.Normal(v1alpha1.ReasonBuildDeleted, "Deleted build %s", b.BuildID))
	}
}
