package rollout

import (
	"context"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

// observe completes the snapshot. A failed read about one build goes into its
// Reading and not into an error, so that it does not hold up the others.
func (p *pass) observe(ctx context.Context) error {
	if err := p.loadObjects(ctx); err != nil {
		return err
	}
	for _, stray := range p.strays {
		if err := p.takeInStray(ctx, stray); err != nil {
			return err
		}
	}
	p.snapshot = plan.Snapshot{
		Identity: p.memory.identity, ObservingSince: p.memory.observe(time.Now()),
		Deleting: p.deleting(), Routing: p.deployment.Routing,
	}
	livePools := p.rollout.Spec.ResolvedPools()
	for _, b := range p.builds {
		observed := plan.Build{ID: b.id, Progress: b.progress}
		for _, pool := range plan.WithLiveSettings(b.pools, livePools) {
			observed.Pools = append(observed.Pools, p.observePool(b, pool))
		}
		observed.Version = p.observeRecord(ctx, b)
		p.snapshot.Builds = append(p.snapshot.Builds, observed)
	}
	if err := p.observeTarget(p.withPriority(ctx)); err != nil {
		return err
	}
	due := plan.NeedsWork(time.Now(), &p.rollout.Spec, p.snapshot)
	for i, b := range p.builds {
		if slices.Contains(due, b.id) {
			p.snapshot.Builds[i].Work = plan.Read(p.temporal.ReadWork(ctx, p.rollout.DeploymentName(), b.id))
		}
	}
	return nil
}

// underWay reports whether the target has neither become Current nor failed.
func (p *pass) underWay() bool {
	return len(p.builds) > 0 && !p.builds[0].progress.IsCurrent && p.builds[0].progress.Attempt.Failure.Reason == ""
}

// withPriority puts the calls of a rollout that is under way before routine ones.
func (p *pass) withPriority(ctx context.Context) context.Context {
	if !p.underWay() {
		return ctx
	}
	return budget.WithPriority(ctx, budget.Urgent)
}

func (p *pass) observeTarget(ctx context.Context) error {
	s, spec, name := &p.snapshot, &p.rollout.Spec, p.rollout.DeploymentName()
	target := &s.Builds[0]
	if !plan.TargetNeeds(time.Now(), spec, *s).Pods {
		return nil
	}
	for i, pool := range target.Pools {
		pods, err := p.listPods(ctx, p.builds[0].objects[pool.Name].deployment)
		if err != nil {
			return err
		}
		for j := range pods {
			target.Pools[i].Pods = append(target.Pools[i].Pods, observePod(&pods[j]))
		}
	}

	needs := plan.TargetNeeds(time.Now(), spec, *s)
	if needs.Service {
		s.Service = plan.Read(p.temporal.ReadService(ctx, name, s.Routing.Current, target.ID))
	}
	if runs := plan.GateRuns(time.Now(), spec, *s); len(runs) > 0 {
		s.Gates = plan.Read(p.readGates(ctx, runs))
	} else {
		s.Gates = plan.Read[[]plan.GateRun](nil, nil)
	}
	if service, err := s.Service.Get(); needs.Health && err == nil {
		s.Health = plan.Read(p.temporal.ReadHealth(ctx, name, s.Routing, service.WorkflowQueues()))
	}
	return nil
}

func (p *pass) readGates(ctx context.Context, runs []plan.GateRun) (_ []plan.GateRun, err error) {
	for i, run := range runs {
		if runs[i].State, err = p.temporal.ReadGate(ctx, run.WorkflowID); err != nil {
			return nil, err
		}
	}
	return runs, nil
}
