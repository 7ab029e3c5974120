package rollout

import (
	"context"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/connection"
)

var jobs = temporal.QueueID{Name: "jobs", Type: temporal.Workflow}

// fakeTemporal has one worker deployment, all of whose versions poll one queue. A call that it does not define panics.
type fakeTemporal struct {
	connection.Temporal
	temporal.Deployment
	// failing is the build whose workflows all fail.
	failing string
	// pinnedWorkflows is the number that each build has.
	pinnedWorkflows int64
	// slowCounts makes each count of them hang.
	slowCounts bool
	readErr    error
	routes     []temporal.Route
}

func (f *fakeTemporal) DescribeDeployment(context.Context, string) (temporal.Deployment, error) {
	return f.Deployment, f.readErr
}

func (f *fakeTemporal) DescribeVersion(_ context.Context, _, buildID string, _ temporal.Detail) (temporal.Version, error) {
	v := f.Summary(buildID)
	v.Queues = map[temporal.QueueID]temporal.Stats{jobs: {}}
	return v, nil
}

func (f *fakeTemporal) DescribeQueue(context.Context, temporal.QueueID, temporal.Detail) (queue temporal.Queue, _ error) {
	for buildID := range f.Versions {
		queue.Pollers = append(queue.Pollers, temporal.Poller{DeploymentName: "shop/orders", BuildID: buildID, LastAccess: time.Now()})
	}
	return queue, nil
}

func (*fakeTemporal) ListHeartbeats(context.Context, string) ([]temporal.Heartbeat, error) {
	return nil, temporal.ErrUnsupported
}

func (f *fakeTemporal) CountPinnedWorkflows(ctx context.Context, _, _ string) (int64, error) {
	if f.slowCounts {
		<-ctx.Done()
	}
	return f.pinnedWorkflows, ctx.Err()
}

func (f *fakeTemporal) CountOutcomes(_ context.Context, cohort temporal.Cohort) (temporal.Outcomes, error) {
	if cohort.BuildID == f.failing {
		return temporal.Outcomes{Started: 100, Failed: 100}, nil
	}
	return temporal.Outcomes{Started: 100}, nil
}

func (*fakeTemporal) CountStuck(context.Context, string, []string) (map[string]int64, error) {
	return map[string]int64{}, nil
}

func (f *fakeTemporal) SetManager(_ context.Context, _ temporal.Change, manager string) ([]byte, error) {
	f.Routing.Manager = manager
	return nil, nil
}

func (f *fakeTemporal) SetRoute(_ context.Context, change temporal.Change, route temporal.Route) ([]byte, error) {
	r := &f.Routing
	f.routes, r.LastModifier = append(f.routes, route), change.Identity
	if route.Ramp {
		r.Ramping, r.Percent = route.BuildID, float32(route.Percent)
	} else if r.Current = route.BuildID; r.Ramping == r.Current {
		r.Ramping, r.Percent = "", 0
	}
	if route.BuildID != "" {
		f.Versions[route.BuildID] = temporal.Version{Status: temporal.Draining, EverRouted: true} // What it reads as once the routing has moved on.
	}
	return nil, nil
}

func (f *fakeTemporal) DeleteVersion(_ context.Context, _ temporal.Change, buildID string, _ bool) error {
	delete(f.Versions, buildID)
	return nil
}

func (f *fakeTemporal) DeleteDeployment(context.Context, temporal.Change) error {
	f.Deployment = temporal.Deployment{}
	return nil
}
