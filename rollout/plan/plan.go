package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Plan is the outcome of one pass. It is applied once, in the order of its fields, and then dropped.
type Plan struct {
	// Builds matches Snapshot.Builds.
	Builds []Decision
	// Claim takes the manager identity, and Release gives it up.
	Claim, Release bool
	Route          *Route
	StartGates     []GateRun

	Report Report
	// Recheck is when the plan could change with no event from Kubernetes. Zero means no sooner than usual.
	Recheck time.Duration
}

// Decision is what happens to one build.
type Decision struct {
	BuildID string
	// Progress is stored first. Events tell of its changes.
	Progress Progress
	Events   []Event
	Action   Action
	// Pools matches Build.Pools.
	Pools []PoolDecision
}

// Action is the next step in a build's life.
type Action int

// Each of the three that remove a build takes a pass of its own, so that work that turns up in between brings it back.
const (
	// Run creates or updates the build's objects.
	Run Action = iota
	// Leave changes nothing.
	Leave
	DeleteObjects
	DeleteRecord
	DeleteRevision
)

// PoolDecision sets one ScaledObject.
type PoolDecision struct {
	// Target asks the scaler for a floor until the build is Current.
	Target bool
	// Floor is 0, or at least the gang size.
	Floor int32
	// MinReplicaCount is the size that KEDA gives the pool at once whenever it is awake.
	MinReplicaCount int32
	// InitialReplicas is the size of the Deployment, should it have to be created.
	InitialReplicas int32
	Cooldown        time.Duration
	// Shrinking is true if some pods, but not all, may be about to go.
	Shrinking bool
	// ExtraTriggers adds the user's own triggers.
	ExtraTriggers bool
}

// Route is one change to the routing.
type Route struct {
	// Ramp sets the Ramping version, and otherwise the Current one. An empty BuildID clears it.
	Ramp    bool
	BuildID string
	Percent int32
	// SkipGuard lifts Temporal's check for missing queues, where those are ones that the user ignores.
	SkipGuard bool
}

// Event is something to tell people once.
type Event struct {
	Cause
	Warning bool
}

// Phase is a rollout's state, as kstatus sees it.
type Phase int

// The phases.
const (
	Progressing Phase = iota
	Ready
	Stalled
)

// Report is the material for the status.
type Report struct {
	Phase Phase
	Cause Cause
	// RoutingHeld and CleanupBlocked are zero unless their conditions hold.
	RoutingHeld, CleanupBlocked Cause
	Step                        *v1alpha1.StepStatus
	Versions                    []v1alpha1.VersionStatus
}

// How soon to look again.
const (
	atOnce     = 100 * time.Millisecond
	soon       = time.Second
	afterAWait = 5 * time.Second
	whileRamps = 10 * time.Second
)

// planner builds one Plan. Its copy of the snapshot holds the progress as it changes.
type planner struct {
	now  time.Time
	spec *v1alpha1.WorkerRolloutSpec
	Snapshot
	plan Plan
	// capacity is what the target needs for the traffic that it is about to get, by pool.
	capacity map[string]int32
}

func newPlanner(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) *planner {
	snapshot.Builds = slices.Clone(snapshot.Builds)
	p := &planner{now: now, spec: spec, Snapshot: snapshot}
	p.plan.Builds = make([]Decision, len(p.Builds))
	p.plan.Report.Versions = make([]v1alpha1.VersionStatus, len(p.Builds))
	for i := range p.Builds {
		p.track(&p.Builds[i])
	}
	return p
}

// Decide makes the plan for one pass. The snapshot must hold at least one build.
func Decide(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) Plan {
	p := newPlanner(now, spec, snapshot)
	p.settleCustody()
	if p.Deleting {
		p.windDown()
	} else {
		p.advance()
	}
	for i := range p.Builds {
		b, d := &p.Builds[i], &p.plan.Builds[i]
		p.plan.Report.Versions[i] = v1alpha1.VersionStatus{BuildID: b.ID, Status: string(b.Version.Status)}
		if b.woken() {
			p.plan.Report.Versions[i].AwakeUntil = wholeSeconds(b.Progress.AwakeUntil)
		}
		d.BuildID, d.Action = b.ID, p.sunset(b, &p.plan.Report.Versions[i])
		for _, pool := range b.Pools {
			d.Pools = append(d.Pools, p.size(b, pool))
		}
		d.Progress = b.Progress
		p.plan.Report.Versions[i].Pools = p.poolStatuses(b, d.Pools)
	}
	p.listForeignVersions()
	return p.plan
}

// target returns nil while the rollout is being deleted.
func (p *planner) target() *Build {
	if p.Deleting {
		return nil
	}
	return &p.Builds[0]
}

func (p *planner) report(phase Phase, cause Cause) {
	p.plan.Report.Phase, p.plan.Report.Cause = phase, cause
}

func (p *planner) recheckIn(d time.Duration) {
	if d = max(d, atOnce); p.plan.Recheck == 0 || d < p.plan.Recheck {
		p.plan.Recheck = d
	}
}

func (p *planner) recheckAt(t time.Time) { p.recheckIn(t.Sub(p.now)) }

func (p *planner) tell(b *Build, event Event) {
	d := &p.plan.Builds[slices.IndexFunc(p.Builds, func(other Build) bool { return other.ID == b.ID })]
	d.Events = append(d.Events, event)
}

// observed moves a start time past any break in observation, so that downtime never counts as time waited.
func (p *planner) observed(start time.Time) time.Time {
	if p.ObservingSince.After(start) {
		return p.ObservingSince
	}
	return start
}

func cause(reason Reason, format string, args ...any) Cause {
	return Cause{reason, fmt.Sprintf(format, args...)}
}

func (c Cause) isSet() bool { return c.Reason != "" }
