package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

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

// work asks for no backlog of a build that the deployment does not list. It has none, and an old server takes a second to say so.
func (r temporalReader) work(ctx context.Context, buildID string, summary temporal.Version) (work plan.Work, err error) {
	work.PinnedWorkflows, err = r.client.CountPinnedWorkflows(ctx, r.deploymentName, buildID)
	if err != nil || work.PinnedWorkflows > 0 || summary.Status == temporal.NotRegistered {
		return work, err
	}
	v, err := r.client.DescribeVersion(ctx, r.deploymentName, buildID, temporal.WithStats)
	for _, stats := range v.Queues {
		work.Backlog = work.Backlog || stats.Waiting() > 0
	}
	return work, err
}

// backlogs reads the queues of a version that the scaler does not sample. One poller shows that it has workers, so the reads end there.
func (r temporalReader) backlogs(ctx context.Context, buildID string) (queues []plan.Queue, err error) {
	v, err := r.client.DescribeVersion(ctx, r.deploymentName, buildID, temporal.WithStats)
	var polled bool
	for _, id := range slices.SortedFunc(maps.Keys(v.Queues), temporal.QueueID.Compare) {
		if !polled {
			queue, err := r.client.DescribeQueue(ctx, id, temporal.WithoutStats)
			if err != nil {
				return nil, err
			}
			polled = slices.ContainsFunc(queue.Pollers, func(p temporal.Poller) bool {
				return p.DeploymentName == r.deploymentName && p.BuildID == buildID && time.Since(p.LastAccess) < temporal.LivePollerAge
			})
		}
		queues = append(queues, plan.Queue{QueueID: id, Stats: v.Queues[id], Unpolled: !polled})
	}
	return queues, err
}

// strangers lists the pollers of some queues, and the deployment's workers. They serve only a message, so a read that fails is left out.
func (r temporalReader) strangers(ctx context.Context, queues []temporal.QueueID) (workers []temporal.Poller) {
	for _, id := range queues {
		queue, _ := r.client.DescribeQueue(ctx, id, temporal.WithoutStats)
		workers = append(workers, queue.Pollers...)
	}
	heartbeats, _ := r.client.ListHeartbeats(ctx, r.deploymentName)
	for _, h := range heartbeats {
		workers = append(workers, temporal.Poller{Identity: h.Identity, DeploymentName: h.DeploymentName, BuildID: h.BuildID})
	}
	// Temporal's order varies, and the message must not.
	slices.SortFunc(workers, func(a, b temporal.Poller) int {
		return cmp.Or(cmp.Compare(b.BuildID, a.BuildID), cmp.Compare(a.Identity, b.Identity))
	})
	return workers
}
