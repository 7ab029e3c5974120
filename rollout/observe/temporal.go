package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// temporalReader puts together the reads about one worker deployment that take several calls.
type temporalReader struct {
	client         connection.Temporal
	deploymentName string
}

func (r temporalReader) version(ctx context.Context, buildID string) (temporal.Version, error) {
	return r.client.DescribeVersion(ctx, r.deploymentName, buildID, temporal.WithoutStats)
}

// queues fails for a version that Temporal does not know. Both builds are known to exist, and
// a wrong NotFound for Current, read as no queues, would leave the target nothing to prove.
func (r temporalReader) queues(ctx context.Context, buildID string) ([]temporal.QueueID, error) {
	v, err := r.version(ctx, buildID)
	if err == nil && v.Status == temporal.NotRegistered {
		err = fmt.Errorf("the deployment lists build %s, and Temporal does not find that version", buildID)
	}
	return slices.SortedFunc(maps.Keys(v.Queues), temporal.QueueID.Compare), err
}

// service compares two builds' queues. current may be empty.
func (r temporalReader) service(ctx context.Context, current, target string) (service plan.Service, err error) {
	if current != "" {
		if service.CurrentQueues, err = r.queues(ctx, current); err != nil {
			return service, err
		}
	}
	if service.TargetQueues, err = r.queues(ctx, target); err != nil {
		return service, err
	}
	service.Owners = map[temporal.QueueID]string{}
	for _, id := range service.TargetQueues {
		queue, err := r.client.DescribeQueue(ctx, id, temporal.WithoutStats)
		if err != nil {
			return service, err
		}
		if queue.Owner != "" && queue.Owner != r.deploymentName {
			service.Owners[id] = queue.Owner
		}
		for _, p := range queue.Pollers {
			if p.BuildID == "" || (p.DeploymentName == r.deploymentName && p.BuildID == target) {
				service.Pollers = append(service.Pollers, plan.Poller{Poller: p, Queue: id})
			}
		}
	}
	heartbeats, err := r.client.ListHeartbeats(ctx, r.deploymentName)
	if service.HeartbeatsUnsupported = errors.Is(err, temporal.ErrUnsupported); err != nil && !service.HeartbeatsUnsupported {
		return service, err
	}
	service.Heartbeats = slices.DeleteFunc(heartbeats, func(h temporal.Heartbeat) bool { return h.BuildID != target })
	return service, nil
}

func (r temporalReader) gates(ctx context.Context, runs []plan.GateRun) (_ []plan.GateRun, err error) {
	for i, run := range runs {
		if runs[i].State, err = r.client.RunState(ctx, run.WorkflowID); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (r temporalReader) work(ctx context.Context, buildID string) (work plan.Work, err error) {
	if work.PinnedWorkflows, err = r.client.CountPinnedWorkflows(ctx, r.deploymentName, buildID); err != nil || work.PinnedWorkflows > 0 {
		return work, err
	}
	v, err := r.client.DescribeVersion(ctx, r.deploymentName, buildID, temporal.WithStats)
	for _, stats := range v.Queues {
		work.Backlog = work.Backlog || stats.Waiting() > 0
	}
	return work, err
}
