package model

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// TemporalClient implements scaler.Temporal and rollout.Temporal.
type TemporalClient struct {
	Temporal *Temporal
	// Call, if set, runs each call that the real client would send. It may refuse one, or fail one that it has run.
	Call func(ctx context.Context, name string, class budget.Class, run func() error) error
	// Overlooks makes the client misreport, so that a test can act as if Neaptide had not looked.
	Overlooks Oversight
}

// Oversight is something that a client leaves out. The zero value is nothing.
type Oversight int

// What a client can overlook.
const (
	PinnedWorkflows Oversight = iota + 1
	AgeOfPollers
)

var (
	_ scaler.Temporal  = TemporalClient{}
	_ rollout.Temporal = TemporalClient{}
)

// queueTypes are those that the example worker polls. All tasks wait on the first.
var queueTypes = []policy.QueueType{policy.Workflow, policy.Activity, policy.Nexus}

func (c TemporalClient) call(ctx context.Context, name string, class budget.Class, run func() error) error {
	if c.Call == nil {
		return run()
	}
	return c.Call(ctx, name, class, run)
}

// read makes one call about a worker deployment.
func read[T any](ctx context.Context, c TemporalClient, name string, class budget.Class, deploymentName string, get func(*Deployment) T) (result T, err error) {
	err = c.call(ctx, name, class, func() error { result = get(c.Temporal.Deployment(deploymentName)); return nil })
	return result, err
}

// serverTime is a moment as the server's clock showed it.
func (t *Temporal) serverTime(at time.Time) time.Time {
	if at.IsZero() {
		return at
	}
	return at.Add(t.ServerSkew)
}

func (c TemporalClient) lastAccess(p *poller) time.Time {
	if c.Overlooks == AgeOfPollers {
		return c.Temporal.serverTime(time.Now())
	}
	return c.Temporal.serverTime(p.at)
}

// ReadVersion implements scaler.Temporal.
func (c TemporalClient) ReadVersion(ctx context.Context, deploymentName, buildID string) (scaler.VersionReport, error) {
	return read(ctx, c, "describe version", budget.DeploymentRead, deploymentName, func(d *Deployment) scaler.VersionReport {
		v := d.Versions[buildID]
		if v == nil {
			return scaler.VersionReport{Status: policy.NotRegistered}
		}
		report := scaler.VersionReport{
			Status: policy.Status(v.Status), CreatedAt: c.Temporal.serverTime(v.createdAt), Queues: map[policy.QueueID]policy.Stats{},
		}
		for _, queue := range v.Queues {
			for _, queueType := range queueTypes {
				report.Queues[policy.QueueID{Name: queue, Type: queueType}] = policy.Stats{}
			}
			report.Queues[policy.QueueID{Name: queue, Type: policy.Workflow}] = d.stats(backlog{buildID, queue})
		}
		return report
	})
}

// ReadLineage implements scaler.Temporal.
func (c TemporalClient) ReadLineage(ctx context.Context, deploymentName string) (scaler.Lineage, error) {
	return read(ctx, c, "describe deployment", budget.DeploymentRead, deploymentName, func(d *Deployment) (lineage scaler.Lineage) {
		if v := d.Versions[d.Routing.Current]; v != nil {
			lineage.CurrentCreatedAt = c.Temporal.serverTime(v.createdAt)
		}
		for buildID, v := range d.Versions {
			if v.wasCurrent {
				lineage.EverCurrent = append(lineage.EverCurrent, buildID)
			}
		}
		return lineage
	})
}

// ReadQueue implements scaler.Temporal.
func (c TemporalClient) ReadQueue(ctx context.Context, id policy.QueueID) (report scaler.QueueReport, err error) {
	err = c.call(ctx, "describe queue", budget.QueueRead, func() error {
		d := c.Temporal.byQueue[id.Name]
		if report.RoutedAt = d.routedAt; id.Type == policy.Workflow {
			report.Sum = d.stats(backlog{everyBuild, id.Name})
		}
		for _, p := range d.pollers {
			if p.queue == id.Name {
				report.Pollers = append(report.Pollers, scaler.VersionPoller{
					Poller: policy.Poller{Identity: p.identity, LastAccess: c.lastAccess(p)}, DeploymentName: d.name, BuildID: p.buildID,
				})
			}
		}
		return nil
	})
	return report, err
}

// ListHeartbeats implements scaler.Temporal.
func (c TemporalClient) ListHeartbeats(ctx context.Context, deploymentName string) ([]scaler.Heartbeat, error) {
	return read(ctx, c, "list workers", budget.Visibility, deploymentName, func(d *Deployment) (list []scaler.Heartbeat) {
		for _, h := range d.heartbeats {
			list = append(list, h.Heartbeat)
		}
		return list
	})
}

// CountPinnedWorkflows implements scaler.Temporal.
func (c TemporalClient) CountPinnedWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error) {
	return read(ctx, c, "count the workflows of "+buildID, budget.Visibility, deploymentName, func(d *Deployment) int64 {
		if c.Overlooks == PinnedWorkflows {
			return 0
		}
		return int64(len(d.PinnedTo(buildID)))
	})
}

// CountOpenWorkflows implements scaler.Temporal. All of the example worker's workflows are pinned.
func (c TemporalClient) CountOpenWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error) {
	return c.CountPinnedWorkflows(ctx, deploymentName, buildID)
}

// ReadDeployment implements rollout.Temporal.
func (c TemporalClient) ReadDeployment(ctx context.Context, name string) (rollout.Deployment, error) {
	return read(ctx, c, "describe deployment", budget.DeploymentRead, name, func(d *Deployment) rollout.Deployment {
		if !d.exists {
			return rollout.Deployment{}
		}
		report := rollout.Deployment{Exists: true, Routing: d.Routing, ConflictToken: d.conflictToken(), Versions: map[string]plan.Version{}}
		for buildID, v := range d.Versions {
			if report.Versions[buildID] = c.Temporal.record(v); v.staleSummary {
				report.Versions[buildID] = plan.Version{Status: plan.Draining, EverRouted: true}
			}
		}
		return report
	})
}

// ReadRecord implements rollout.Temporal.
func (c TemporalClient) ReadRecord(ctx context.Context, deploymentName, buildID string) (plan.Version, error) {
	return read(ctx, c, "describe version", budget.DeploymentRead, deploymentName, func(d *Deployment) plan.Version {
		return c.Temporal.record(d.Versions[buildID])
	})
}

func (t *Temporal) record(v *Version) plan.Version {
	if v == nil {
		return plan.Version{Status: plan.NotRegistered}
	}
	return plan.Version{Status: v.Status, EverRouted: v.everRouted, DrainedAt: t.serverTime(v.drainedAt)}
}

func (d *Deployment) conflictToken() []byte { return fmt.Append(nil, d.token) }

// ReadService implements rollout.Temporal.
func (c TemporalClient) ReadService(ctx context.Context, deploymentName, currentBuildID, targetBuildID string) (plan.Service, error) {
	service, err := read(ctx, c, "describe versions and pollers", budget.DeploymentRead, deploymentName, func(d *Deployment) plan.Service {
		service := plan.Service{CurrentQueues: d.queuesOf(currentBuildID), TargetQueues: d.queuesOf(targetBuildID)}
		for _, q := range service.TargetQueues {
			for _, p := range d.pollers {
				if p.queue == q.Name && p.buildID == targetBuildID {
					service.Pollers = append(service.Pollers, plan.Poller{Queue: q, Identity: p.identity, LastAccess: c.lastAccess(p)})
				}
			}
		}
		return service
	})
	if err != nil {
		return service, err
	}
	heartbeats, err := c.ListHeartbeats(ctx, deploymentName)
	for _, h := range heartbeats {
		if h.BuildID == targetBuildID {
			service.Workers = append(service.Workers, plan.Worker{Identity: h.Identity, TaskQueue: h.TaskQueue, At: h.HeartbeatAt, Busy: h.Busy(), Stopped: h.Stopped})
		}
	}
	return service, err
}

func (d *Deployment) queuesOf(buildID string) (queues []plan.Queue) {
	if v := d.Versions[buildID]; v != nil {
		for _, name := range slices.Sorted(slices.Values(v.Queues)) {
			for _, queueType := range slices.Sorted(slices.Values(queueTypes)) {
				queues = append(queues, plan.Queue{Name: name, Type: string(queueType)})
			}
		}
	}
	return queues
}

// ReadWork implements rollout.Temporal.
func (c TemporalClient) ReadWork(ctx context.Context, deploymentName, buildID string) (plan.Work, error) {
	pinned, err := c.CountPinnedWorkflows(ctx, deploymentName, buildID)
	work := plan.Work{PinnedWorkflows: pinned}
	if err != nil || pinned > 0 {
		return work, err
	}
	report, err := c.ReadVersion(ctx, deploymentName, buildID)
	for _, stats := range report.Queues {
		work.Backlog = work.Backlog || stats.Waiting() > 0
	}
	return work, err
}

// ReadHealth implements rollout.Temporal.
func (c TemporalClient) ReadHealth(ctx context.Context, deploymentName string, routing plan.Routing, _ []string) (plan.Health, error) {
	return read(ctx, c, "count outcomes", budget.Visibility, deploymentName, func(d *Deployment) (health plan.Health) {
		byBuild := map[string]*plan.Outcomes{routing.Ramping: &health.Target, routing.Current: &health.Current}
		for _, w := range slices.Concat(d.closed, d.Workflows) {
			if outcomes := byBuild[w.BuildID]; outcomes != nil && w.BuildID != "" && !w.StartedAt.Before(routing.RampChangedAt) {
				if outcomes.Started++; w.Failed {
					outcomes.Failed++
				}
			}
		}
		return health
	})
}

// ReadGate implements rollout.Temporal.
func (c TemporalClient) ReadGate(ctx context.Context, workflowID string) (state plan.GateState, err error) {
	err = c.call(ctx, "describe workflow", budget.QueueRead, func() error {
		switch w := c.Temporal.gate(workflowID); {
		case w == nil:
		case !w.Closed:
			state = plan.GateRunning
		case w.timedOut:
			state = plan.GateTimedOut
		case w.Failed:
			state = plan.GateFailed
		default:
			state = plan.GatePassed
		}
		return nil
	})
	return state, err
}

func (t *Temporal) gate(workflowID string) *Workflow {
	for _, d := range t.deployments {
		for _, w := range slices.Concat(d.closed, d.Workflows) {
			if w.gateID == workflowID {
				return w
			}
		}
	}
	return nil
}
