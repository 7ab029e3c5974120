package frontend

import (
	"cmp"
	"context"
	"fmt"
	"math"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

var queueTypes = map[temporal.QueueType]enumspb.TaskQueueType{
	temporal.Workflow: enumspb.TASK_QUEUE_TYPE_WORKFLOW,
	temporal.Activity: enumspb.TASK_QUEUE_TYPE_ACTIVITY,
	temporal.Nexus:    enumspb.TASK_QUEUE_TYPE_NEXUS,
}

// DescribeQueue reads one backlog across all versions. It avoids the call's enhanced mode, which shares a cache with the server's own guards and can blind them.
func (c *Client) DescribeQueue(ctx context.Context, id temporal.QueueID, detail temporal.Detail) (temporal.Queue, error) {
	response, err := c.api.DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: c.namespace, TaskQueueType: queueTypes[id.Type], ReportStats: bool(detail),
		TaskQueue: &taskqueuepb.TaskQueue{Name: id.Name, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
	})
	if err != nil {
		return temporal.Queue{}, fmt.Errorf("describe task queue %q: %w", id.Name, err)
	}
	routing := response.GetVersioningInfo()
	report := temporal.Queue{
		Sum: statsOf(response.GetStats()), RoutedAt: timeOf(routing.GetUpdateTime()),
		Versioned: routing.GetCurrentDeploymentVersion() != nil || routing.GetRampingDeploymentVersion() != nil,
		Owner:     cmp.Or(routing.GetCurrentDeploymentVersion(), routing.GetRampingDeploymentVersion()).GetDeploymentName(),
	}
	if limit := response.GetEffectiveRateLimit(); limit.GetRateLimitSource() == enumspb.RATE_LIMIT_SOURCE_API || limit.GetRateLimitSource() == enumspb.RATE_LIMIT_SOURCE_WORKER {
		// A limit of 0 stops the queue.
		report.RateLimit = max(float64(limit.GetRequestsPerSecond()), math.SmallestNonzeroFloat32)
	}
	for _, p := range response.GetPollers() {
		poller := temporal.Poller{Identity: p.GetIdentity(), LastAccess: timeOf(p.GetLastAccessTime())}
		if options := p.GetDeploymentOptions(); options.GetWorkerVersioningMode() == enumspb.WORKER_VERSIONING_MODE_VERSIONED {
			poller.DeploymentName, poller.BuildID, report.Versioned = options.GetDeploymentName(), options.GetBuildId(), true
		}
		report.Pollers = append(report.Pollers, poller)
	}
	return report, nil
}

func statsOf(stats *taskqueuepb.TaskQueueStats) temporal.Stats {
	return temporal.Stats{
		Backlog: stats.GetApproximateBacklogCount(), BacklogAge: stats.GetApproximateBacklogAge().AsDuration(),
		AddRate: float64(stats.GetTasksAddRate()), DispatchRate: float64(stats.GetTasksDispatchRate()),
	}
}
