package plan

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// How soon to look again.
const (
	atOnce     = 100 * time.Millisecond
	soon       = time.Second
	afterAWait = 5 * time.Second
	whileRamps = 10 * time.Second
)

// absencePatience is how long a deployment that had a Current build must stay unknown before that is believed.
const absencePatience = 15 * time.Second

// planner builds one Plan. Its copy of the snapshot holds the progress as it changes.
type planner struct {
	now  time.Time
	spec *v1alpha1.WorkerRolloutSpec
	Snapshot
	plan Plan
	// capacity is what the target needs for the traffic that it is about to get, by pool.
	capacity map[string]int32
	// shares has the pools that are under a maxTotalReplicas. It is nil until the first pool is sized.
	shares map[poolID]share
}

// newPlanner brings the progress up to date with the spec, Temporal and the controls.
func newPlanner(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) *planner {
	snapshot.Builds = slices.Clone(snapshot.Builds)
	p := &planner{now: now, spec: spec, Snapshot: snapshot}
	p.plan.Builds = make([]Decision, len(p.Builds))
	if t := p.target(); t != nil && t.Chosen {
		if t.Progress = t.Progress.Retarget(now, spec.Rollout); t.Changed {
			t.Progress.Sidecar = ""
		}
		p.tell(t, Normal(v1alpha1.ReasonNewTarget, "Build %s is the target", t.ID))
	}
	p.doubtAbsence()
	p.obeyWake()
	p.obey(v1alpha1.ControlReclaim, v1alpha1.ControlRelease)
	if !p.Unread.IsSet() && len(p.Builds) > 0 {
		p.trackReturn()
		for i := range p.Builds {
			p.track(&p.Builds[i])
		}
		if t := p.target(); t != nil {
			p.trackWatch(t)
		}
		p.settleManager()
	}
	p.obey(steering...)
	p.obey(v1alpha1.ControlMove)
	p.forgetRemovedRequests()
	return p
}

// Decide makes the plan for one pass.
func Decide(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) Plan {
	p := newPlanner(now, spec, snapshot)
	p.plan.Hurry = p.hurry()
	switch {
	case p.departs():
		p.depart()
	case p.Unread.IsSet():
		p.waitForTemporal()
	case p.Deletion != "":
		p.windDown()
		p.moveWorkflows()
		p.decideBuilds()
	case p.target() != nil:
		p.advance()
		p.returnTraffic()
		p.moveWorkflows()
		p.decideBuilds()
	}
	p.explain()
	p.record()
	if p.Obstacle.IsSet() && p.plan.Departure == nil {
		p.plan.Report = p.plan.Report.Hindered(p.Obstacle)
		p.recheckIn(afterAWait)
	}
	return p.plan
}

// doubtAbsence keeps one wrong NotFound from making every build look drained. Temporal
// deletes no deployment that has a Current version, so only another server, or lost data, makes it true.
func (p *planner) doubtAbsence() {
	hadCurrent := slices.ContainsFunc(p.Builds, func(b Build) bool { return b.Progress.IsCurrent })
	if hadCurrent && !p.AbsentSince.IsZero() && p.now.Sub(p.AbsentSince) < absencePatience {
		p.Unread = Because(v1alpha1.ReasonReadFailed,
			"Temporal does not know the worker deployment any more. If that lasts for %s, the build is rolled out afresh", absencePatience)
	}
}

// waitForTemporal changes nothing, but for one thing: a build that has become the target again keeps the pods that it has.
func (p *planner) waitForTemporal() {
	p.recheckIn(afterAWait)
	t := p.target()
	if t != nil && t.Progress.Attempt.Phase == Failed {
		p.reportFailure(t)
	}
	if p.Obstacle.Cause != p.Unread {
		p.plan.Report = p.plan.Report.Hindered(Obstacle{Cause: p.Unread})
	}
	unmarked := func(pool Pool) bool { return pool.HasDeployment && !pool.MarkedTarget }
	if t != nil && t.Progress.Attempt.Phase == Preparing && !t.Damage.IsSet() && slices.ContainsFunc(t.Pools, unmarked) {
		p.decision(t).Action = Update
		p.sizePools(t)
	}
}

func (p *planner) decideBuilds() {
	report := &p.plan.Report
	report.Routing = &p.Routing
	if last := p.lastGood(); last != nil {
		report.LastGood = last.ID
	}
	report.Versions = make([]v1alpha1.VersionStatus, len(p.Builds))
	for i := range p.Builds {
		b, d, status := &p.Builds[i], &p.plan.Builds[i], &report.Versions[i]
		*status = v1alpha1.VersionStatus{BuildID: b.ID, Status: string(b.Version.Status)}
		status.PinnedWorkflows = p.pinnedWorkflows(b)
		if b.woken() {
			status.AwakeUntil = wholeSeconds(b.Progress.AwakeUntil)
		}
		d.Action = p.action(b, status)
		p.sizePools(b)
		status.Pools = p.poolStatuses(b, d.Pools)
	}
	p.listForeignVersions()
	p.reportDegraded()
}

func (p *planner) action(b *Build, status *v1alpha1.VersionStatus) Action {
	switch {
	case b.Damage.IsSet():
		status.Message = b.Damage.Message
		if b != p.target() {
			p.plan.Report.CleanupBlocked = b.Damage.Cause
		} else if b.Damage.Whole {
			return Leave // A later release may have written it, and all that it runs.
		}
		return Update
	case p.Obstacle.IsSet():
		return Update
	case b.Lost && len(b.Pools) == 0:
		return DeleteObjects // With no Deployment, it has no work.
	default:
		return p.sunset(b, status)
	}
}

// record says what to store. A damaged revision is left for a person to mend, unless its build has just been aborted.
func (p *planner) record() {
	if t := p.target(); t != nil && !t.Damage.IsSet() {
		p.recordHistory(t)
	}
	if len(p.Builds) > 0 {
		p.plan.Report.History = p.Builds[0].Progress.Manager.History
	}
	for i := range p.Builds {
		b, d := &p.Builds[i], &p.plan.Builds[i]
		p.noteRolledBack(b)
		d.BuildID, d.Progress, d.OnlyScaling = b.ID, b.Progress, b.Damage.Whole
		d.Pressing = d.Pressing || i == 0 || p.Routing.Routes(b.ID)
		switch {
		case b.Lost && len(b.Pools) == 0:
		case p.plan.Departure != nil:
			// Orphaned workers with no revision would have no owner left, and be collected.
			d.Store = b.Lost && d.Action == Update
		case b.Damage.IsSet():
			d.Store = b.Progress.Attempt.Phase == Failed
		case b.Lost:
			d.Store = true
			p.tell(b, Warning(v1alpha1.ReasonRevisionRestored, "Build %s had lost its ControllerRevision, which was made again from its Deployments", b.ID))
		default:
			d.Store = true
		}
	}
	if t := p.target(); t != nil {
		p.plan.Hold = true
		p.plan.Report.Target, p.plan.Report.Paused = t.ID, t.Progress.Attempt.Paused
	}
}

// target returns nil if there is none.
func (p *planner) target() *Build {
	if p.Target == "" {
		return nil
	}
	return p.build(p.Target)
}

func (p *planner) decision(b *Build) *Decision {
	return &p.plan.Builds[slices.IndexFunc(p.Builds, func(other Build) bool { return other.ID == b.ID })]
}

func (p *planner) tell(b *Build, event Event) {
	d := p.decision(b)
	d.Events = append(d.Events, event)
}

func (p *planner) report(state State, cause Cause) {
	p.plan.Report.State, p.plan.Report.Cause = state, cause
}

func (p *planner) recheckIn(d time.Duration) {
	if d = max(d, atOnce); p.plan.Recheck == 0 || d < p.plan.Recheck {
		p.plan.Recheck = d
	}
}

func (p *planner) recheckAt(t time.Time) { p.recheckIn(t.Sub(p.now)) }

// observed moves a start time past any break in observation, so that downtime never counts as time waited.
func (p *planner) observed(start time.Time) time.Time {
	if p.ObservingSince.After(start) {
		return p.ObservingSince
	}
	return start
}
