package plan

import (
	"fmt"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// due reports whether only work could still keep a build. If not, it says why in status.
func (p *planner) due(b *Build, status *v1alpha1.VersionStatus) bool {
	switch {
	case p.Routing.Routes(b.ID) || b.ID == p.Target || b.woken() || b.ID == p.returning().To || p.isMovingTo(b):
		return false
	case p.Deletion != "":
		return true
	case b.Version.Status == temporal.Draining:
		status.Message = "Waiting for Temporal to report it drained"
		p.recheckIn(whileRamps)
		return false
	case !b.Progress.Served:
		return true
	case p.kept(b):
		status.Message = "Kept by spec.sunset.keep"
		return false
	}
	at := b.Progress.DrainedAt.Add(p.spec.Sunset.DeleteDelay.Value())
	status.DeleteAfter = wholeSeconds(at)
	if p.now.Before(at) {
		p.recheckAt(at)
		return false
	}
	return true
}

// pinnedWorkflows returns the count for the status, or nil if the build gets traffic or has not been counted.
func (p *planner) pinnedWorkflows(b *Build) *int64 {
	count, err := b.Pinned.Get()
	if work, workErr := b.Work.Get(); workErr == nil {
		count, err = work.PinnedWorkflows, nil
	}
	if err != nil || p.Routing.Routes(b.ID) {
		return nil
	}
	return &count
}

// kept reports whether b is among the latest drained builds that were Current.
// A build that failed its ramp, or was rolled back, is nothing to go back to, so takes no place.
func (p *planner) kept(b *Build) bool {
	var newer int32
	for _, other := range p.Builds {
		if other.ID != p.Target && !other.Progress.RolledBack && !other.Progress.DrainedAt.IsZero() && other.Progress.ReplacedAt.After(b.Progress.ReplacedAt) {
			newer++
		}
	}
	return !b.Progress.ReplacedAt.IsZero() && !b.Progress.RolledBack && newer < p.spec.Sunset.Keep
}

// sunset picks a build's action. Temporal's status is no proof that a version
// has no work: an override pins workflows to a drained one, and it stays drained.
func (p *planner) sunset(b *Build, status *v1alpha1.VersionStatus) Action {
	if !p.due(b, status) {
		b.Progress.Refusal = Refusal{}
		return Run
	}
	if why, known := b.work(); why != "" {
		status.Message = "Kept because " + why
		if work, _ := b.Work.Get(); work.StoppingPods > 0 {
			p.recheckIn(afterAWait) // No event tells of their end.
		}
		if !known && !b.HasObjects {
			return Leave
		}
		b.Progress.Refusal = Refusal{}
		return Run
	}
	switch {
	case b.HasObjects:
		p.recheckIn(soon)
		return DeleteObjects
	case b.Version.Status != temporal.NotRegistered:
		return p.deleteRecord(b, status)
	case b == &p.Builds[0] && len(p.Builds) > 1:
		return Leave // Its progress holds the Manager.
	default:
		p.recheckIn(soon)
		return DeleteRevision
	}
}

// work says what work keeps the build, or "". known is false if that could not be read.
func (b Build) work() (why string, known bool) {
	work, err := b.Work.Get()
	switch {
	case b.Damage.IsSet():
		return "its revision cannot be read", false
	case err == nil && work.PinnedWorkflows > 0:
		return fmt.Sprintf("it has open pinned workflows (%d)", work.PinnedWorkflows), true
	case b.hasPods() || b.woken():
		return "it still has pods", true
	case err != nil:
		return fmt.Sprintf("its work cannot be read: %v", err), false
	case work.StoppingPods > 0:
		return fmt.Sprintf("it has pods that are still stopping (%d)", work.StoppingPods), true
	case work.Backlog:
		return "it has tasks waiting", true
	}
	return "", true
}

func (p *planner) deleteRecord(b *Build, status *v1alpha1.VersionStatus) Action {
	status.Message = "Only its record in Temporal is left"
	blocked, refusal := &p.plan.Report.CleanupBlocked, b.Progress.Refusal
	if held := p.plan.Report.RoutingHeld; held.IsSet() {
		*blocked = Because(held.Reason, "The record of build %s stays until the routing is handed back", b.ID)
		return Leave
	}
	if refusal.Count > 0 {
		*blocked = Because(v1alpha1.ReasonDeleteRefused, "Temporal refuses to delete build %s, and will be asked again: %s", b.ID, refusal.Message)
	}
	if p.now.Before(refusal.RetryAt) {
		p.recheckAt(refusal.RetryAt)
		return Leave
	}
	p.recheckIn(soon)
	return DeleteRecord
}
