package act

import (
	"cmp"
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/observe"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// router changes the routing. It keeps the world's conflict token up to date, for the calls that follow.
type router struct {
	actor Actor
	world *observe.World
}

func (a Actor) router(w *observe.World) *router { return &router{a, w} }

func (a Actor) change(w *observe.World) temporal.Change {
	return temporal.Change{DeploymentName: a.Rollout.DeploymentName(), Identity: w.Snapshot.Identity, ConflictToken: w.Link.Deployment.ConflictToken}
}

// withdraw does not confirm the spec: whatever has changed there, taking traffic from a bad build is safe.
func (r *router) withdraw(ctx context.Context, decided plan.Plan) error {
	if decided.Claim {
		if err := r.setManager(ctx, r.world.Snapshot.Identity); err != nil {
			return err
		}
	}
	return r.setRoute(ctx, *decided.Route)
}

func (r *router) settleManager(ctx context.Context, decided plan.Plan) error {
	if !decided.Claim && !decided.Release {
		return nil
	}
	if err := r.actor.confirm(ctx); err != nil {
		return err
	}
	if decided.Release {
		return r.setManager(ctx, "")
	}
	return r.setManager(ctx, r.world.Snapshot.Identity)
}

// grant makes a change other than a withdrawal, if there is one.
func (r *router) grant(ctx context.Context, route *temporal.Route) error {
	if route == nil {
		return nil
	}
	if err := r.actor.confirm(ctx); err != nil {
		return err
	}
	return r.setRoute(ctx, *route)
}

// recordsTimeout bounds the deletion of all records in a departure, which must leave time for the workers.
const recordsTimeout = 20 * time.Second

// leave does a departure's part in Temporal.
func (r *router) leave(ctx context.Context, d plan.Departure) error {
	for _, route := range d.Routes {
		if err := r.setRoute(ctx, route); err != nil {
			return err
		}
	}
	empty := r.deleteRecords(ctx, d.Records)
	if d.Release {
		if err := r.setManager(ctx, ""); err != nil {
			return err
		}
	}
	if d.DeleteDeployment && empty {
		return r.world.Link.Temporal.DeleteDeployment(ctx, r.actor.change(r.world))
	}
	return nil
}

func (r *router) deleteRecords(ctx context.Context, buildIDs []string) (all bool) {
	ctx, cancel := context.WithTimeout(ctx, recordsTimeout)
	defer cancel()
	all = true
	for _, id := range buildIDs {
		if err := r.world.Link.Temporal.DeleteVersion(ctx, r.actor.change(r.world), id, true); err != nil {
			r.tell(ctx, id, plan.Warning(v1alpha1.ReasonDeleteRefused, "Left the record of build %s in Temporal: %v", id, err))
			all = false
		}
	}
	return all
}

func (r *router) setManager(ctx context.Context, manager string) error {
	token, err := r.world.Link.Temporal.SetManager(ctx, r.actor.change(r.world), manager)
	if err != nil {
		return err
	}
	r.world.Link.Deployment.ConflictToken = token
	if manager == "" {
		r.tell(ctx, "", plan.Normal(v1alpha1.ReasonManagerReleased, "Released the manager identity in Temporal"))
	} else {
		r.tell(ctx, "", plan.Normal(v1alpha1.ReasonManagerClaimed, "Claimed the manager identity in Temporal, as %s", manager))
	}
	return nil
}

func (r *router) setRoute(ctx context.Context, route temporal.Route) error {
	token, err := r.world.Link.Temporal.SetRoute(ctx, r.actor.change(r.world), route)
	if err != nil {
		return err
	}
	r.world.Link.Deployment.ConflictToken = token
	to := cmp.Or(route.BuildID, v1alpha1.Unversioned)
	switch was, target := r.world.Snapshot.Routing, r.world.Snapshot.Target; {
	case route.Ramp && route.BuildID == "":
		r.tell(ctx, was.Ramping, plan.Normal(v1alpha1.ReasonRampCleared, "Cleared the ramp of build %s", was.Ramping))
	case route.Ramp:
		r.tell(ctx, target, plan.Normal(v1alpha1.ReasonRamped, "Build %s gets %d%% of new workflows", target, route.Percent))
	case target == "":
		r.tell(ctx, "", plan.Normal(v1alpha1.ReasonRoutingCleared, "No build is Current any more"))
	case r.world.Builds[target].Revision.Progress.Manager.Return.To == to:
		r.tell(ctx, was.Current, plan.Warning(v1alpha1.ReasonRolledBack, "The traffic has gone back to %s, from build %s", v1alpha1.NameWorkers(to), was.Current))
	case route.BuildID != target:
		r.tell(ctx, target, plan.Warning(v1alpha1.ReasonPromotionUndone, "Build %s became Current after it had failed, so the traffic went back", target))
	default:
		r.tell(ctx, target, plan.Normal(v1alpha1.ReasonPromoted, "Build %s is now Current", target))
		r.actor.finished(true, r.world.Builds[target].Revision.Progress.Attempt)
	}
	return nil
}

// tell takes the ID of any build, or none.
func (r *router) tell(ctx context.Context, buildID string, event plan.Event) {
	var related *appsv1.ControllerRevision
	if b, ok := r.world.Builds[buildID]; ok {
		related = b.Revision.Object
	}
	r.actor.Status.Tell(ctx, related, event)
}
