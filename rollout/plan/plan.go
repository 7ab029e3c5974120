package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Plan is every act of one pass. It is carried out once, and then dropped.
type Plan struct {
	// Hold makes sure that a deletion of the rollout will wait for us.
	Hold bool
	// Builds has a decision for each build of the snapshot, in the same order.
	Builds []Decision
	// Claim takes the manager identity, and Release gives it up.
	Claim, Release bool
	Route          *temporal.Route
	// Withdrawal means that Route takes traffic from a build that should not have it. No other act's failure holds that up.
	Withdrawal bool
	StartGates []GateRun
	// Departure is set in the last passes of a deletion.
	Departure *Departure
	// Replies answer the snapshot's requests.
	Replies []Reply

	// Hurry means that the target waits for the next pass, so old builds get little time in this one.
	Hurry  bool
	Report Report
	// Recheck is when the plan could change with no event from Kubernetes. Zero means no sooner than usual.
	Recheck time.Duration
}

// Decision is what happens to one build.
type Decision struct {
	BuildID string
	// Pressing builds come before the routing. The others get the time that is left.
	Pressing bool
	// Store says to write the revision with Progress, before any other act on the build. Events tell of its changes.
	Store    bool
	Progress Progress
	Events   []Event
	Action   Action
	// OnlyScaling limits an Update to ScaledObjects. Pools that were guessed from Deployments could restart their pods.
	OnlyScaling bool
	// LacksConfig means that its pods name an object that does not exist, which may be a copy to make again.
	LacksConfig bool
	// Pools has a decision for each of the build's pools, in the same order.
	Pools []PoolDecision
	// Overrides move workflows to the build, or let go of those that have arrived. They wait for its progress to be stored.
	Overrides []temporal.Override
}

// Action is the next step in a build's life.
type Action int

// The three deletions take a pass each, so that work that turns up in between brings the build back.
const (
	// Leave changes nothing.
	Leave Action = iota
	// Update changes the objects that exist.
	Update
	// Run also creates those that are missing, and prunes those that are no longer wanted.
	Run
	DeleteObjects
	DeleteRecord
	DeleteRevision
	// Purge deletes objects and revision at once, whatever runs.
	Purge
)

// PoolDecision sets one pool's objects.
type PoolDecision struct {
	// Target asks the scaler for a floor until the build is Current.
	Target bool
	// Floor is 0, or at least the gang size.
	Floor int32
	// Ceiling is the pool's part of maxTotalReplicas, and at least the gang size. It is 0 if there is no total.
	Ceiling int32
	// InitialReplicas is the size of the Deployment, should it have to be created.
	InitialReplicas int32
	Cooldown        time.Duration
	// Triggers are those of the user's own that the ScaledObject gets.
	Triggers []v1alpha1.Trigger
	// Repair is a ReplicaSet whose note must be set to its size, or nil.
	Repair *ReplicaSet
}

// Cause is a reason, and a sentence for people.
type Cause struct {
	Reason  v1alpha1.Reason `json:"reason"`
	Message string          `json:"message"`
	// Awaits is the control that would end this state, if any.
	Awaits v1alpha1.Control `json:"-"`
}

// Because returns a Cause.
func Because(reason v1alpha1.Reason, format string, args ...any) Cause {
	return Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// IsSet reports whether there is a cause.
func (c Cause) IsSet() bool { return c.Reason != "" }

func (c Cause) awaiting(control v1alpha1.Control) Cause {
	c.Awaits = control
	return c
}

// Clip cuts a text that is longer than some bytes, and marks the cut.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "..."
}

// Event is something to tell people once.
type Event struct {
	Cause
	Warning bool
}

// Normal returns an event about things going as they should.
func Normal(reason v1alpha1.Reason, format string, args ...any) Event {
	return Event{Cause: Because(reason, format, args...)}
}

// Warning returns an event about trouble.
func Warning(reason v1alpha1.Reason, format string, args ...any) Event {
	return Event{Because(reason, format, args...), true}
}

// State is a rollout's state, as kstatus sees it.
type State int

// The states.
const (
	Progressing State = iota
	Ready
	Stalled
)

// Report is the material for the status.
type Report struct {
	State   State
	Cause   Cause
	Target  string
	Paused  bool
	History []v1alpha1.HistoryEntry
	// Hindrance means that Cause tells of an obstacle, which no event of the plan does.
	Hindrance bool

	// Routing is nil if Temporal could not be read. All that follows is then unknown.
	Routing *temporal.Routing
	// These are zero unless their conditions hold.
	Degraded, RoutingHeld, CleanupBlocked Cause
	Step                                  *v1alpha1.StepStatus
	Watch                                 *v1alpha1.WatchStatus
	Move                                  *v1alpha1.MoveStatus
	LastGood                              string
	Versions                              []v1alpha1.VersionStatus
}

// Hindered returns the report with an obstacle in it. A stalled rollout keeps its reason.
func (r Report) Hindered(o Obstacle) Report {
	r.Hindrance = r.Hindrance || !o.Ordinary
	switch {
	case r.State == Stalled:
		r.Cause.Message += ". " + o.Message
	case o.Stalls:
		r.State, r.Cause = Stalled, o.Cause
	default:
		r.State, r.Cause = Progressing, o.Cause
	}
	return r
}
