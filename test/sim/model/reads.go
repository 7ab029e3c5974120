package model

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

// DescribeDeployment implements scaler.Temporal.
func (c TemporalClient) DescribeDeployment(ctx context.Context, name string) (temporal.Deployment, error) {
	return read(ctx, c, Call{Name: "describe deployment", Class: budget.DeploymentRead}, name, func(d *Deployment) temporal.Deployment {
		if !d.exists {
			return temporal.Deployment{}
		}
		report := temporal.Deployment{Exists: true, Routing: d.Routing, ConflictToken: d.conflictToken(), Versions: map[string]temporal.Version{}}
		for buildID, v := range d.Versions {
			summary := c.Temporal.record(v)
			if summary.WasCurrent = v.wasCurrent; v.staleSummary {
				summary.Status, summary.DrainedAt = temporal.Draining, time.Time{}
			}
			report.Versions[buildID] = summary
		}
		return report
	})
}

// DescribeVersion implements scaler.Temporal.
func (c TemporalClient) DescribeVersion(ctx context.Context, deploymentName, buildID string, detail temporal.Detail) (temporal.Version, error) {
	return read(ctx, c, Call{Name: "describe version", Class: budget.DeploymentRead, BuildID: buildID}, deploymentName, func(d *Deployment) temporal.Version {
		v := d.Versions[buildID]
		if v == nil {
			return temporal.Version{Status: temporal.NotRegistered}
		}
		report := c.Temporal.record(v)
		report.Queues = map[temporal.QueueID]temporal.Stats{}
		for _, queue := range v.Queues {
			for _, queueType := range queueTypes {
				report.Queues[temporal.QueueID{Name: queue, Type: queueType}] = temporal.Stats{}
			}
			if detail == temporal.WithStats {
				report.Queues[temporal.QueueID{Name: queue, Type: temporal.Workflow}] = d.stats(backlog{buildID, queue, temporal.Workflow})
			}
		}
		return report
	})
}

// queueTypes are those that the example worker polls. A version's tasks all wait on the first.
var queueTypes = []temporal.QueueType{temporal.Workflow, temporal.Activity, temporal.Nexus}

func (t *Temporal) record(v *Version) temporal.Version {
	return temporal.Version{Status: v.Status, EverRouted: v.everRouted, CreatedAt: t.serverTime(v.createdAt), DrainedAt: t.serverTime(v.drainedAt)}
}

// serverTime is a moment as the server's clock showed it.
func (t *Temporal) serverTime(at time.Time) time.Time {
	if at.IsZero() {
		return at
	}
	return at.Add(t.ServerSkew)
}

func (d *Deployment) conflictToken() []byte { return fmt.Append(nil, d.token) }

// DescribeQueue implements scaler.Temporal.
func (c TemporalClient) DescribeQueue(ctx context.Context, id temporal.QueueID, detail temporal.Detail) (report temporal.Queue, err error) {
	err = c.call(ctx, Call{Name: "describe queue", Class: budget.QueueRead}, func() error {
		d := c.Temporal.Serving(id.Name)
		report = temporal.Queue{RoutedAt: d.routedAt, Versioned: d.Routing.Current != "" || d.Routing.Ramping != "", RateLimit: d.rateLimit(id.Name, id.Type)}
		if report.Versioned {
			report.Owner = d.name
		}
		if detail == temporal.WithStats {
			report.Sum = d.stats(backlog{everyBuild, id.Name, id.Type})
		}
		for _, p := range d.pollers {
			if at := p.lastPoll(id.Type); p.queue == id.Name && time.Since(at) <= c.Temporal.timings.PollerLife {
				report.Pollers = append(report.Pollers, temporal.Poller{Identity: p.identity, LastAccess: c.lastAccess(at), DeploymentName: d.name, BuildID: p.buildID})
				report.Versioned = report.Versioned || p.buildID != ""
			}
		}
		return nil
	})
	return report, err
}

func (c TemporalClient) lastAccess(polledAt time.Time) time.Time {
	if c.Overlooks == AgeOfPollers {
		return c.Temporal.serverTime(time.Now())
	}
	return c.Temporal.serverTime(polledAt)
}

// ReadUnversionedStats implements scaler.Temporal.
func (c TemporalClient) ReadUnversionedStats(ctx context.Context, id temporal.QueueID) (stats temporal.Stats, err error) {
	err = c.call(ctx, Call{Name: "describe queue", Class: budget.QueueRead}, func() error {
		stats = c.Temporal.Serving(id.Name).stats(backlog{"", id.Name, id.Type})
		return nil
	})
	return stats, err
}

// ListHeartbeats implements scaler.Temporal.
func (c TemporalClient) ListHeartbeats(ctx context.Context, deploymentName string) (list []temporal.Heartbeat, err error) {
	err = c.call(ctx, Call{Name: "list workers", Class: budget.Visibility}, func() error {
		for _, d := range c.Temporal.named(deploymentName) {
			for _, h := range d.heartbeats {
				list = append(list, h.Heartbeat)
			}
		}
		return nil
	})
	return list, err
}

// named returns one deployment, or for no name all.
func (t *Temporal) named(name string) []*Deployment {
	if name == "" {
		return t.deployments
	}
	return []*Deployment{t.Deployment(name)}
}

// RunState implements connection.Temporal.
func (c TemporalClient) RunState(ctx context.Context, workflowID string) (state temporal.RunState, err error) {
	err = c.call(ctx, Call{Name: "describe workflow", Class: budget.QueueRead}, func() error {
		switch w := c.Temporal.gate(workflowID); {
		case w == nil:
		case !w.Closed:
			state = temporal.Running
		case w.timedOut:
			state = temporal.TimedOut
		case w.Failed:
			state = temporal.Failed
		default:
			state = temporal.Completed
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

// DescribeWork implements connection.Temporal. Only a person's question leads to it, and no story asks one.
func (TemporalClient) DescribeWork(context.Context, string) (temporal.WorkflowWork, error) {
	return temporal.WorkflowWork{}, temporal.ErrUnsupported
}
