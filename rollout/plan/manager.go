package plan

import (
	"fmt"
	"regexp"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Manager holds what concerns the whole rollout, above all who may change the routing.
type Manager struct {
	// Routing is the last one seen while somebody held the manager identity.
	// If it changes while nobody does, a person has stepped in.
	Routing  string `json:"routing,omitempty"`
	Released bool   `json:"released,omitempty"`
	// Reclaim stays set until the identity has been taken back.
	Reclaim bool `json:"reclaim,omitempty"`
	// Adopted is set until the first look at Temporal after an adoption.
	Adopted bool `json:"adopted,omitempty"`
	// Handled lists the controls that have been answered while their annotations are still there.
	Handled []Answer `json:"handled,omitempty"`
	// Connection is the last one that worked. A rollback falls back on it when the spec's does not.
	Connection *Connection `json:"connection,omitempty"`

	// Dropped are the latest queues that promotions have left behind.
	Dropped []DroppedQueue `json:"dropped,omitempty"`

	Return  Return                  `json:"return,omitzero"`
	Move    v1alpha1.MoveStatus     `json:"move,omitzero"`
	History []v1alpha1.HistoryEntry `json:"history,omitempty"`
}

// Connection is a copy of a WorkerConnection. It names Secrets, and holds none.
type Connection struct {
	Name string                        `json:"name"`
	Spec v1alpha1.WorkerConnectionSpec `json:"spec"`
}

// formerManager matches the identities that temporal-worker-controller takes: its Helm release
// and namespace, and since 1.7 that namespace's UID. Any other is a person's, who keeps it.
var formerManager = regexp.MustCompile(`^(temporal-worker-controller|[a-z0-9.-]+/[a-z0-9-]+(/[^/]+)?)$`)

// settleManager works out whether this pass may change the routing.
func (p *planner) settleManager() {
	m, r := &p.Builds[0].Progress.Manager, p.Routing
	m.Connection = p.Connection
	if m.Adopted {
		m.Adopted, m.Reclaim = false, m.Reclaim || formerManager.MatchString(r.Manager)
	}
	routing := fmt.Sprintf("%q %q %g", r.Current, r.Ramping, r.Percent)
	hold := func(cause Cause) { p.plan.Report.RoutingHeld = cause.awaiting(v1alpha1.ControlReclaim) }
	switch {
	case m.Released:
		p.plan.Release = r.Manager == p.Identity
		hold(Because(v1alpha1.ReasonReleased, "The manager identity was released on request"))
	case r.Manager == p.Identity:
		m.Reclaim = false
	case m.Reclaim:
		p.plan.Claim = r.Manager != "" || r.Current != "" || r.Ramping != ""
	case r.Manager != "":
		hold(Because(v1alpha1.ReasonManagedElsewhere, "%q holds the manager identity in Temporal, and keeps the routing until that is unset", r.Manager))
	case m.Routing != "" && m.Routing != routing && r.LastModifier != "":
		hold(Because(v1alpha1.ReasonChangedByHand, "%q changed the routing in Temporal, so the spec's build is not rolled out", r.LastModifier))
		return
	default:
		return
	}
	m.Routing = routing
	if p.plan.Report.RoutingHeld.IsSet() {
		p.recheckIn(afterAWait)
	}
}

// route plans a change to the routing, and reports whether it may be made.
func (p *planner) route(route temporal.Route) bool {
	if p.plan.Report.RoutingHeld.IsSet() {
		return false
	}
	// The identity is claimed only when it is needed, so that a person who has
	// just unset it can make their change.
	p.plan.Claim, p.plan.Route = p.Routing.Manager != p.Identity, &route
	p.recheckIn(atOnce)
	return true
}

// clearRamp sends the ramp's share back to Current.
func (p *planner) clearRamp() bool { return p.takeBack(temporal.Route{Ramp: true}, p.Routing.Current) }

// takeBack plans a withdrawal, and reports whether it may be made. The traffic moves
// at once, and the build that gets it back gets pods for it as fast as it can.
func (p *planner) takeBack(route temporal.Route, to string) bool {
	if !p.route(route) {
		return false
	}
	p.plan.Withdrawal = true
	if b := p.build(to); b != nil {
		p.reserve(b, p.podsFor(b, 100))
	}
	return true
}
