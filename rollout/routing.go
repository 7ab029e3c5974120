package rollout

import (
	"context"

	"github.com/neaptide-dev/neaptide/rollout/plan"
)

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
