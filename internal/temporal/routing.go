package temporal

import "time"

// Routing says which versions get new workflows. An empty build ID means none.
type Routing struct {
	Current, Ramping string
	Percent          float32
	// RampChangedAt is when Ramping or Percent last changed, on the server's clock.
	RampChangedAt time.Time
	// CurrentChangedAt is when Current last changed, likewise.
	CurrentChangedAt time.Time
	// Manager is the identity that alone may change the routing, if any.
	Manager      string
	LastModifier string
}

// Routes reports whether a build is Current or Ramping.
func (r Routing) Routes(buildID string) bool {
	return buildID != "" && (buildID == r.Current || buildID == r.Ramping)
}

// Route is one change to the routing.
type Route struct {
	// Ramp sets the Ramping version, and otherwise the Current one. An empty BuildID clears it.
	Ramp    bool
	BuildID string
	Percent int32
	// SkipGuard lifts Temporal's check that the build polls every active queue of Current.
	SkipGuard bool
}

// Change says who changes which worker deployment, having seen what state.
type Change struct {
	DeploymentName string
	Identity       string
	ConflictToken  []byte
}
