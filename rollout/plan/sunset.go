package plan

import (
	"fmt"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// track brings a build's progress up to date with Temporal.
func (p *planner) track(b *Build) {
	progress := &b.Progress
	// The routing is written first, and a version's status follows it.
	switch status := b.Version.Status; {
	case b.ID == p.Routing.Current:
		b.Version.Status = Current
	case b.ID == p.Routing.Ramping:
		b.Version.Status = Ramping
	case status == Current || status == Ramping:
		b.Version.Status = Draining
	}
	status := b.Version.Status

	if progress.IsCurrent && status != Current {
		progress.ReplacedAt = p.now
		p.tell(b, Event{Cause: cause(ReasonDraining, "Build %s is no longer Current, and serves only its pinned workflows", b.ID)})
	}
	progress.IsCurrent = status == Current
	progress.Served = progress.Served || b.Version.EverRouted || p.routed(b)

	switch {
	case !progress.Served || p.routed(b) || status == Draining:
		progress.DrainedAt = time.Time{}
	case progress.DrainedAt.IsZero():
		progress.DrainedAt = p.now
		if b != p.target() || status == Drained {
			p.tell(b, Event{Cause: cause(ReasonDrained, "Build %s is drained", b.ID)})
		}
	}
	// The build may have been Current again, and drained again, since the last pass.
	if at := b.Version.DrainedAt; status == Drained && progress.Served && !at.IsZero() {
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
}

func (p *planner) routed(b *Build) bool {
	return b.ID == p.Routing.Current || b.ID == p.Routing.Ramping
}

// NeedsWork returns the builds whose Work the pass should read.
func NeedsWork(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) []string {
	p := newPlanner(now, spec, snapshot)
	var ids []string
	for i := range p.Builds {
		b := &p.Builds[i]
		if p.Deleting || (p.due(b, &v1alpha1.VersionStatus{}) && !b.hasPods()) {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

// due reports whether only work could still keep a build. If not, it says why in status.
func (p *planner) due(b *Build, status *v1alpha1.VersionStatus) bool {
	switch {
	case p.routed(b) || b == p.target() || b.woken():
		return false
	case p.Deleting:
		return true
	case b.Version.Status == Draining:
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

// kept reports whether b is among the latest drained builds that were Current.
// A build that failed its ramp is nothing to go back to, so takes no place.
func (p *planner) kept(b *Build) bool {
	var newer int32
	for _, other := range p.Builds[1:] {
		if !other.Progress.DrainedAt.IsZero() && other.Progress.ReplacedAt.After(b.Progress.ReplacedAt) {
			newer++
		}
	}
	return !b.Progress.ReplacedAt.IsZero() && newer < p.spec.Sunset.Keep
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
		if !known && !b.hasObjects() {
			return Leave
		}
		b.Progress.Refusal = Refusal{}
		return Run
	}
	switch {
	case b.hasObjects():
		p.recheckIn(soon)
		return DeleteObjects
	case b.Version.Status != NotRegistered:
		return p.deleteRecord(b, status)
	case b == &p.Builds[0] && len(p.Builds) > 1:
		return Leave // It holds the custody record.
	default:
		p.recheckIn(soon)
		return DeleteRevision
	}
}

// work says what work keeps the build, or "". known is false if that could not be read.
func (b Build) work() (why string, known bool) {
	work, err := b.Work.Get()
	switch {
	case err == nil && work.PinnedWorkflows > 0:
		return fmt.Sprintf("it has open pinned workflows (%d)", work.PinnedWorkflows), true
	case b.hasPods() || b.woken():
		return "it still has pods", true
	case err != nil:
		return fmt.Sprintf("its work cannot be read: %v", err), false
	case work.Backlog:
		return "it has tasks waiting", true
	}
	return "", true
}

func (p *planner) deleteRecord(b *Build, status *v1alpha1.VersionStatus) Action {
	status.Message = "Only its record in Temporal is left"
	blocked, refusal := &p.plan.Report.CleanupBlocked, b.Progress.Refusal
	if held := p.plan.Report.RoutingHeld; held.isSet() {
		*blocked = cause(held.Reason, "The record of build %s stays until the routing is handed back", b.ID)
		return Leave
	}
	if refusal.Count > 0 {
		*blocked = cause(ReasonDeleteRefused, "Temporal refuses to delete build %s, and will be asked again: %s", b.ID, refusal.Message)
	}
	if p.now.Before(refusal.RetryAt) {
		p.recheckAt(refusal.RetryAt)
		return Leave
	}
	p.recheckIn(soon)
	return DeleteRecord
}
