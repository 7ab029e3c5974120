package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/budget"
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
	if route := decided.Route; targetErr != nil && route != nil && route.BuildID != "" {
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

func (p *pass) change() Change {
	return Change{DeploymentName: p.rollout.DeploymentName(), Identity: p.memory.identity, ConflictToken: p.deployment.ConflictToken}
}

func (p *pass) changeRouting(ctx context.Context, decided plan.Plan) error {
	if !decided.Claim && !decided.Release && decided.Route == nil {
		return nil
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	if decided.Release {
		return p.setManager(ctx, "")
	}
	if decided.Claim {
		if err := p.setManager(ctx, p.memory.identity); err != nil {
			return err
		}
	}
	if decided.Route == nil {
		return nil
	}
	return p.setRoute(ctx, *decided.Route)
}

func (p *pass) setManager(ctx context.Context, manager string) error {
	token, err := p.temporal.SetManager(ctx, p.change(), manager)
	if err != nil {
		return err
	}
	p.deployment.ConflictToken, p.deployment.Routing.Manager = token, manager
	if manager == "" {
		p.tell(ctx, nil, normal("ManagerReleased", "Released the manager identity in Temporal"))
	} else {
		p.tell(ctx, nil, normal("ManagerClaimed", "Claimed the manager identity in Temporal, as %s", manager))
	}
	return nil
}

func (p *pass) setRoute(ctx context.Context, route plan.Route) error {
	token, err := p.temporal.SetRoute(ctx, p.change(), route)
	if err != nil {
		return err
	}
	p.deployment.ConflictToken = token
	switch was := p.deployment.Routing; {
	case route.Ramp && route.BuildID == "":
		p.tell(ctx, nil, normal("RampCleared", "Cleared the ramp of build %s", was.Ramping))
	case route.Ramp:
		p.tell(ctx, p.builds[0], normal("Ramped", "Build %s gets %d%% of new workflows", route.BuildID, route.Percent))
	case route.BuildID == "":
		p.tell(ctx, nil, normal("RoutingCleared", "No build is Current any more"))
	default:
		p.tell(ctx, p.builds[0], normal("Promoted", "Build %s is now Current", route.BuildID))
		p.finished(p.builds[0], true)
	}
	return nil
}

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
		return p.deleteRevisions(ctx, b)
	}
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
