package plan

import (
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// track brings a build's progress up to date with Temporal and the time.
func (p *planner) track(b *Build) {
	progress := &b.Progress
	b.Version = p.versionOf(b)
	status, routed := b.Version.Status, p.Routing.Routes(b.ID)

	if progress.IsCurrent && status != temporal.Current {
		progress.ReplacedAt = p.now
		p.tell(b, Normal(v1alpha1.ReasonDraining, "Build %s is no longer Current, and serves only its pinned workflows", b.ID))
	}
	wasCurrent := progress.IsCurrent
	progress.IsCurrent = status == temporal.Current
	progress.Served = progress.Served || b.Version.EverRouted || routed

	switch {
	case !progress.Served || routed || status == temporal.Draining:
		progress.DrainedAt = time.Time{}
	case progress.DrainedAt.IsZero():
		progress.DrainedAt = p.now
		if !b.Damage.IsSet() && (b.ID != p.Target || status == temporal.Drained) {
			p.tell(b, Normal(v1alpha1.ReasonDrained, "Build %s is drained", b.ID))
		}
	}
	// The build may have been Current again, and drained again, since the last pass.
	if at := b.Version.DrainedAt; status == temporal.Drained && progress.Served && !at.IsZero() {
		progress.DrainedAt = at
	}

	if until := progress.Reserve.Until; !p.now.Before(until) {
		progress.Reserve = Reserve{}
	} else {
		p.recheckAt(until)
	}
	if !p.now.Before(progress.AwakeUntil) {
		progress.AwakeUntil = time.Time{}
	} else {
		p.recheckAt(progress.AwakeUntil)
	}
	if b.ID == p.Target {
		p.trackPhase(b, wasCurrent)
		p.trackReplacement(b)
	}
}

// versionOf settles what the routing, the summary and the version itself say of a build.
func (p *planner) versionOf(b *Build) temporal.Version {
	v := b.Version
	if p.doubtsSummary(*b) {
		if own, err := b.OwnVersion.Get(); err == nil && own.Status != temporal.NotRegistered {
			v.Status, v.DrainedAt = own.Status, own.DrainedAt
		} else if !b.Progress.DrainedAt.IsZero() {
			// The last word stands, or sunset would bring back what it has just deleted. Only a read of its work lets it delete more.
			v.Status = temporal.Drained
		}
	}
	// The routing is written first, and a version's status follows it.
	switch {
	case b.ID == p.Routing.Current:
		v.Status = temporal.Current
	case b.ID == p.Routing.Ramping:
		v.Status = temporal.Ramping
	case v.Status.GetsTraffic():
		v.Status = temporal.Draining
	}
	return v
}

// trackPhase makes the attempt follow the routing, whoever has changed that.
func (p *planner) trackPhase(t *Build, wasCurrent bool) {
	a := &t.Progress.Attempt
	switch isCurrent := t.ID == p.Routing.Current; {
	case isCurrent && a.Undo && p.Routing.LastModifier == p.Identity:
	case isCurrent && (a.Phase == Promoted || (a.Phase == Failed && p.returning().exists())):
	case isCurrent:
		// Whoever goes back to an earlier template has judged the build that they leave.
		wentBack, again := a.Direct && !a.Approved, t.Progress.RolledBack
		*a, t.Progress.RolledBack = Attempt{Phase: Promoted, StartedAt: a.StartedAt}, false
		if !wasCurrent && !wentBack && !t.Lost && !t.Damage.IsSet() {
			a.Watch = Watch{BuildID: t.ID, Again: again}
		}
	case a.Phase == Failed, a.Phase == Promoting:
	case t.ID == p.Routing.Ramping:
		a.Phase = Ramping
	default:
		a.Phase = Preparing
	}
}

// trackReplacement notes that pods are being replaced, for the moment in which a Deployment has a new template and an old status.
func (p *planner) trackReplacement(t *Build) {
	var replacing bool
	for _, pool := range t.Pools {
		replacing = replacing || t.replacing(pool)
	}
	t.Progress.Replacing = replacing
}

// replacing counts a status that lags only just after a new template. Every change of replicas makes it lag too.
func (b Build) replacing(pool Pool) bool {
	return pool.Outdated || pool.OldPods > 0 || (pool.StatusLags && b.Progress.Replacing)
}
