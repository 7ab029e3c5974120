package plan

import (
	"fmt"
	"regexp"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Custody records who may change the routing.
type Custody struct {
	// Routing is the last one seen while somebody held the manager identity.
	// If it changes while nobody does, a person has stepped in.
	Routing  string `json:"routing,omitempty"`
	Released bool   `json:"released,omitempty"`
	// Reclaim stays set until the identity has been taken back.
	Reclaim bool `json:"reclaim,omitempty"`
	// Adopted is set until the first look at Temporal after an adoption.
	Adopted bool `json:"adopted,omitempty"`
	// Handled lists the controls that have taken effect while their annotations are still there.
	Handled []Request `json:"handled,omitempty"`
}

// formerManager matches the identities that temporal-worker-controller takes: its Helm release
// and namespace, and since 1.7 that namespace's UID. Any other is a person's, who keeps it.
var formerManager = regexp.MustCompile(`^(temporal-worker-controller|[a-z0-9.-]+/[a-z0-9-]+(/[^/]+)?)$`)

// settleCustody works out whether this pass may change the routing.
func (p *planner) settleCustody() {
	custody, r := &p.Builds[0].Progress.Custody, p.Routing
	routing := fmt.Sprintf("%q %q %g", r.Current, r.Ramping, r.Percent)
	reclaim := fmt.Sprintf("annotate the WorkerRollout with %s=true", v1alpha1.ControlReclaim)
	held := &p.plan.Report.RoutingHeld
	if custody.Adopted {
		custody.Adopted, custody.Reclaim = false, custody.Reclaim || formerManager.MatchString(r.Manager)
	}
	switch {
	case custody.Released:
		p.plan.Release = r.Manager == p.Identity
		*held = cause(ReasonReleased, "The manager identity was released on request. To hand the routing back, %s", reclaim)
	case r.Manager == p.Identity:
		custody.Reclaim = false
	case custody.Reclaim:
		p.plan.Claim = r.Manager != "" || r.Current != "" || r.Ramping != ""
	case r.Manager != "":
		*held = cause(ReasonManagedElsewhere,
			"%q holds the manager identity in Temporal. To hand the routing back, unset that identity or %s", r.Manager, reclaim)
	case custody.Routing != "" && custody.Routing != routing && r.LastModifier != "":
		*held = cause(ReasonChangedByHand,
			"%q changed the routing in Temporal. To hand it back, and so roll out the spec's build again, %s", r.LastModifier, reclaim)
		return
	default:
		return
	}
	custody.Routing = routing
	if held.isSet() {
		p.recheckIn(afterAWait)
	}
}

// route plans a change to the routing, and reports whether it may be made.
func (p *planner) route(route Route) bool {
	if p.plan.Report.RoutingHeld.isSet() {
		return false
	}
	// The identity is claimed only when it is needed, so that a person who has
	// just unset it can make their change.
	p.plan.Claim, p.plan.Route = p.Routing.Manager != p.Identity, &route
	p.recheckIn(atOnce)
	return true
}

// clearRamp sends the ramp's share back to Current at once. Current gets pods for it as fast as it can.
func (p *planner) clearRamp() bool {
	if !p.route(Route{Ramp: true}) {
		return false
	}
	if current := p.build(p.Routing.Current); current != nil {
		p.reserve(current, p.podsFor(current, 100))
	}
	return true
}
