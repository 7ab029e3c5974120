package model

import (
	"context"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/scaler"
)

// TemporalClient implements scaler.Temporal and connection.Temporal.
type TemporalClient struct {
	Temporal *Temporal
	// Intercept, if set, runs each call that the real client would send. It may refuse one, or fail one that it has run.
	Intercept func(ctx context.Context, call Call, run func() error) error
	// Overlooks makes the client misreport, so that a test can act as if Neaptide had not looked.
	Overlooks Oversight
}

var (
	_ scaler.Temporal     = TemporalClient{}
	_ connection.Temporal = TemporalClient{}
)

// Call describes one call to Temporal.
type Call struct {
	Name  string
	Class budget.Class
	// BuildID is set if the call is about one version.
	BuildID string
	// Promotes is set if the call makes that version Current.
	Promotes bool
}

// Oversight is something that a client leaves out. The zero value is nothing.
type Oversight int

// What a client can overlook.
const (
	PinnedWorkflows Oversight = iota + 1
	AgeOfPollers
	StuckWorkflows
	RunningActivities
	FailingActivities
)

func (c TemporalClient) call(ctx context.Context, call Call, run func() error) error {
	if c.Intercept == nil {
		return run()
	}
	return c.Intercept(ctx, call, run)
}

// read makes one call about a worker deployment.
func read[T any](ctx context.Context, c TemporalClient, call Call, deploymentName string, get func(*Deployment) T) (result T, err error) {
	err = c.call(ctx, call, func() error { result = get(c.Temporal.Deployment(deploymentName)); return nil })
	return result, err
}

// Capabilities implements scaler.Temporal. The real client remembers them, so this is no call.
func (c TemporalClient) Capabilities(context.Context) (temporal.Capabilities, error) {
	can := temporal.CapabilitiesOf("1.31")
	can.ReportsProblems = !c.Temporal.HidesProblems
	return can, nil
}
