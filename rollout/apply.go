package rollout

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

// apply carries out a plan: progress first, so that no act goes unrecorded,
// then floors, then traffic, and deletions last. Trouble with an old build goes
// into that build's status, and holds up nothing else.
func (p *pass) apply(ctx context.Context, decided plan.Plan) error {
	for i, b := range p.builds {
		if err := p.saveProgress(ctx, b, decided.Builds[i].Progress, decided.Builds[i].Events); err != nil {
			return err
		}
	}
	var targetErr error
	for i, b := range p.builds {
		if d := decided.Builds[i]; d.Action == plan.Run {
			err := p.runBuild(ctx, b, p.snapshot.Builds[i].Pools, d.Pools)
			if i == 0 && !p.deleting() {
				targetErr = blameSpec(err)
			} else {
				p.noteTrouble(ctx, i, err)
			}
		}
	}
	// A target whose objects are not in order may lose traffic, but gets none.
	if route := decided.Route; (targetErr != nil || p.builds[0].newPods) && route != nil && route.BuildID != "" {
		decided.Route = nil
	}
	urgent := budget.WithPriority(ctx, budget.Urgent)
	err := errors.Join(targetErr, p.changeRouting(urgent, decided), p.startGates(urgent, decided.StartGates))
	for i, b := range p.builds {
		p.noteTrouble(ctx, i, p.retire(ctx, b, decided.Builds[i].Action))
	}
	return err
}

func blameSpec(err error) error {
	if apierrors.IsInvalid(err) {
		return invalid(reasonInvalidSpec, "Kubernetes refuses the build: %v. Correct the spec", err)
	}
	return err
}

func (p *pass) noteTrouble(ctx context.Context, build int, err error) {
	if err == nil || errors.Is(err, errOutdated) || apierrors.IsConflict(err) {
		return
	}
	status := &p.report.Versions[build]
	status.Message = err.Error()
	for _, old := range p.rollout.Status.Versions {
		if old.BuildID == status.BuildID && old.Message == status.Message {
			return
		}
	}
	p.tell(ctx, p.builds[build], warning(reasonReconcileFailed, "Build %s: %v", status.BuildID, err))
}

// confirm returns errOutdated if the spec or a control has changed since the pass read them.
func (p *pass) confirm(ctx context.Context) error {
	var fresh v1alpha1.WorkerRollout
	if err := p.Reader.Get(ctx, client.ObjectKeyFromObject(p.rollout), &fresh); err != nil {
		return fmt.Errorf("read the WorkerRollout again: %w", err)
	}
	if fresh.UID != p.rollout.UID || fresh.Generation != p.rollout.Generation || len(plan.Requests(fresh.Annotations)) > 0 {
		return errOutdated
	}
	return nil
}
