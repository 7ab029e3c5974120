package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// warmPatience is how long a rollback waits for pods. After that, work is better off waiting for them than starting on a bad build.
const warmPatience = time.Minute

// Return is a rollback that has yet to move the traffic. It outlasts a new target.
type Return struct {
	From string `json:"from"`
	// To is a build ID, or v1alpha1.Unversioned.
	To      string    `json:"to"`
	BeganAt time.Time `json:"beganAt"`
}

func (r Return) exists() bool { return r.To != "" }

func (p *planner) returning() Return {
	if len(p.Builds) == 0 {
		return Return{}
	}
	return p.Builds[0].Progress.Manager.Return
}

func (p *planner) beginReturn(to string) {
	p.Builds[0].Progress.Manager.Return = Return{From: p.Routing.Current, To: to, BeganAt: p.now}
}

// trackReturn ends a rollback once any other build is Current.
func (p *planner) trackReturn() {
	if r := p.returning(); r.From != p.Routing.Current || (p.build(r.To) == nil && r.To != v1alpha1.Unversioned) || p.Deletion != "" {
		p.Builds[0].Progress.Manager.Return = Return{}
	}
}

// canReturnTo takes nil for a build that has gone.
func (p *planner) canReturnTo(b *Build) bool {
	return b != nil && b.Progress.Served && !b.Progress.RolledBack && !b.Damage.IsSet() && len(b.Pools) > 0 &&
		(b.HasObjects || p.ObjectsUnread != nil) && b.Version.Status != temporal.NotRegistered
}

// lastGood returns the latest build before the target that was Current and was not rolled back, or nil.
func (p *planner) lastGood() (last *Build) {
	for i := range p.Builds {
		switch b := &p.Builds[i]; {
		case b.ID == p.Target || b.ID == p.returning().From || !p.canReturnTo(b):
		case b.Progress.IsCurrent:
			return b
		case !b.Progress.ReplacedAt.IsZero() && (last == nil || b.Progress.ReplacedAt.After(last.Progress.ReplacedAt)):
			last = b
		}
	}
	return last
}

// rollBack fails the target and sends all traffic to another build, or says why not.
func (p *planner) rollBack(t *Build, toID string) (refusal string) {
	if refusal := p.whyNotRollBack(t, toID); refusal != "" {
		return refusal
	}
	a := &t.Progress.Attempt
	if a.Phase != Failed {
		p.fail(t, Because(v1alpha1.ReasonRolledBack, "Build %s was rolled back to %s on request", t.ID, v1alpha1.NameWorkers(toID)))
	}
	// A promotion that is still on its way is undone to the same build.
	a.Replaces, a.Watch = v1alpha1.RoutedBuildID(toID), Watch{}
	if a.Replaces != p.Routing.Current {
		p.beginReturn(toID)
	} else {
		p.Builds[0].Progress.Manager.Return = Return{}
	}
	return ""
}

func (p *planner) whyNotRollBack(t *Build, toID string) (refusal string) {
	switch to, held := p.build(toID), p.plan.Report.RoutingHeld; {
	case p.Unread.IsSet():
		return "the routing cannot be read. " + p.Unread.Message
	case held.IsSet():
		return held.Message + ". Reclaim the routing first"
	case toID == v1alpha1.Unversioned:
		return p.whyNotUnversioned()
	case to == nil:
		return fmt.Sprintf("there is no build %q. Name the build to return to", toID)
	case to == t:
		return fmt.Sprintf("build %s is the target. Name an earlier build", toID)
	case to.Progress.RolledBack:
		return fmt.Sprintf("build %s was rolled back itself. To try it again, apply its template", toID)
	case !p.canReturnTo(to):
		return fmt.Sprintf("build %s has never had traffic, or is being deleted, or is damaged. Apply its template instead", toID)
	}
	return ""
}

// returnTraffic moves the traffic of a rollback, once the build that gets it has pods. Unversioned workers are not ours to warm.
func (p *planner) returnTraffic() {
	r := p.returning()
	if !r.exists() {
		return
	}
	p.recheckIn(soon)
	var cold bool
	if to := p.build(r.To); to != nil {
		p.decision(to).Pressing = true
		cold = slices.ContainsFunc(to.Pools, func(pool Pool) bool { return min(pool.Replicas, pool.ReadyPods) < pool.Scaling.MinCount })
	}
	promotes := p.plan.Route != nil && !p.plan.Route.Ramp
	if !promotes && (!cold || p.now.Sub(r.BeganAt) >= warmPatience) {
		// The earlier build may lack queues that the bad one has added, which is no reason to stay.
		p.takeBack(temporal.Route{BuildID: v1alpha1.RoutedBuildID(r.To), SkipGuard: true}, r.To)
	}
}

// noteRolledBack marks the builds that are losing their traffic for a fault.
func (p *planner) noteRolledBack(b *Build) {
	failed := b.ID == p.Target && b.Progress.Attempt.Phase == Failed
	if r := p.returning(); (failed && p.Routing.Routes(b.ID)) || (r.exists() && r.From == b.ID) {
		b.Progress.RolledBack = true
	}
}
