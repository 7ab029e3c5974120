package act

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/observe"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// hold makes the rollout's marker, and then adds the finalizer. A pass that found only the finalizer would drain an orphaned rollout.
func (a Actor) hold(ctx context.Context, wanted bool) error {
	if !wanted {
		return nil
	}
	if !a.Memory.Marked {
		// A quota on ConfigMaps must not stop a deploy. Without the marker, --cascade=orphan is still noticed by a running process.
		err := a.writer().Mark(ctx, &a.Rollout.WorkerRollout)
		if a.Memory.Marked = err == nil || apierrors.IsForbidden(err); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot create the ConfigMap that shows a deletion with --cascade=orphan")
		}
	}
	if err := a.patch(ctx, func(r *stored.WorkerRollout) bool { return controllerutil.AddFinalizer(r, v1alpha1.Finalizer) }); err != nil {
		return fmt.Errorf("add finalizer: %w", err)
	}
	return nil
}

// depart ends the rollout. Each act depends on all before it.
func (a Actor) depart(ctx context.Context, decided plan.Plan, routes *router, builds []*build) Outcome {
	outcome := Outcome{Report: decided.Report}
	if decided.Departure.Waits {
		return outcome
	}
	if outcome.Err = routes.leave(ctx, *decided.Departure); outcome.Err != nil {
		return outcome
	}
	for _, b := range builds {
		if b.Store {
			b.store(ctx)
		}
		b.keepUp(ctx)
		b.retire(ctx)
		outcome.Err = errors.Join(outcome.Err, b.err)
	}
	if outcome.Err != nil {
		return outcome
	}
	a.Status.Tell(ctx, nil, decided.Departure.Events...)
	if err := a.patch(ctx, func(r *stored.WorkerRollout) bool { return controllerutil.RemoveFinalizer(r, v1alpha1.Finalizer) }); err != nil {
		outcome.Err = fmt.Errorf("remove finalizer: %w", err)
		return outcome
	}
	// The marker goes last, since a pass that found the finalizer without it would drain. Unless it was orphaned, it has gone anyway.
	if err := a.writer().Unmark(ctx, &a.Rollout.WorkerRollout); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot delete the rollout's ConfigMap")
	}
	return Outcome{Gone: true}
}

// RemoveRequests removes the annotations of answered controls, and then forgets that they were
// handled, so that the same control can be given again. Call it once the status has the answers.
func (a Actor) RemoveRequests(ctx context.Context, w *observe.World, answered []v1alpha1.ControlAnswer) error {
	if len(answered) == 0 {
		return nil
	}
	var removed []plan.Request
	if err := a.patch(ctx, func(r *stored.WorkerRollout) bool {
		for _, request := range plan.Requests(r.Annotations) {
			if slices.ContainsFunc(answered, func(answer v1alpha1.ControlAnswer) bool {
				return answer.Control == request.Control && answer.Value == request.Value
			}) {
				delete(r.Annotations, string(request.Control))
				removed = append(removed, request)
			}
		}
		return len(removed) > 0
	}); err != nil || len(w.Snapshot.Builds) == 0 {
		return err
	}
	newest := w.Builds[w.Snapshot.Builds[0].ID].Revision
	progress := newest.Progress
	progress.Manager.Handled = slices.DeleteFunc(slices.Clone(progress.Manager.Handled), func(h plan.Answer) bool { return slices.Contains(removed, h.Request) })
	if len(progress.Manager.Handled) == len(newest.Progress.Manager.Handled) {
		return nil
	}
	return newest.Save(ctx, a.Client, progress, newest.Inventory)
}

// patch edits the rollout's metadata, unless it has changed since it was read.
func (a Actor) patch(ctx context.Context, edit func(*stored.WorkerRollout) (changed bool)) error {
	edited := a.Rollout.DeepCopy()
	if !edit(edited) {
		return nil
	}
	if err := a.Client.Patch(ctx, edited, client.MergeFromWithOptions(a.Rollout, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	*a.Rollout = *edited
	return nil
}

// confirm returns workload.ErrOutdated if the spec or a control has changed since the pass read them.
func (a Actor) confirm(ctx context.Context) error {
	var fresh stored.WorkerRollout
	if err := a.Reader.Get(ctx, client.ObjectKeyFromObject(a.Rollout), &fresh); err != nil {
		return fmt.Errorf("read the WorkerRollout again: %w", err)
	}
	if fresh.UID != a.Rollout.UID || fresh.Generation != a.Rollout.Generation || !slices.Equal(plan.Requests(fresh.Annotations), plan.Requests(a.Rollout.Annotations)) {
		return workload.ErrOutdated
	}
	return nil
}
