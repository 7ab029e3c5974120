package rollout

import (
	"context"

	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// observeRecord returns the deployment's summary of a build, unless that is in doubt.
//
// After a crash of Temporal a summary can stay short of Drained for good. To ask each
// version in each pass would take the whole budget, so only one that seems drained is asked.
func (p *pass) observeRecord(ctx context.Context, b *build) plan.Version {
	summary, ok := p.deployment.Versions[b.id]
	if !ok {
		return plan.Version{Status: plan.NotRegistered}
	}
	routed := b.id == p.deployment.Routing.Current || b.id == p.deployment.Routing.Ramping
	wasDrained := !b.progress.DrainedAt.IsZero()
	if routed || summary.Status == plan.Drained || summary.Status == plan.Inactive || (!wasDrained && !b.sampledAsDrained()) {
		return summary
	}
	own, err := p.temporal.ReadRecord(ctx, p.rollout.DeploymentName(), b.id)
	if err == nil && own.Status != plan.NotRegistered {
		summary.Status, summary.DrainedAt = own.Status, own.DrainedAt
	} else if wasDrained {
		// The last word stands, or sunset would bring back what it has just deleted. Only a read of its work lets it delete more.
		summary.Status = plan.Drained
	}
	return summary
}

// sampledAsDrained returns the scaler's word, which observePool has fetched. The scaler reads the version itself.
func (b *build) sampledAsDrained() bool {
	report := b.objects[b.pools[0].Name].report
	return report != nil && report.Sample.Version.Status == policy.Drained
}
