package temporal

import (
	"context"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

var _ scaler.Temporal = (*Client)(nil)

var queueTypes = map[policy.QueueType]enumspb.TaskQueueType{
	policy.Workflow: enumspb.TASK_QUEUE_TYPE_WORKFLOW,
	policy.Activity: enumspb.TASK_QUEUE_TYPE_ACTIVITY,
	policy.Nexus:    enumspb.TASK_QUEUE_TYPE_NEXUS,
}

// ReadVersion implements scaler.Temporal.
func (c *Client) ReadVersion(ctx context.Context, deploymentName, buildID string) (scaler.VersionReport, error) {
	report, err := c.versionReport(ctx, deploymentName, buildID, true)
	if len(report.Queues) == 0 {
		return report, err
	}
	old, err := c.olderThan(ctx, "1.30")
	if old {
		err = c.readOldStats(ctx, deploymentName, buildID, report)
	}
	return report, err
}

// describeVersion returns nil for a version that Temporal does not know. Leave statistics out where
// you can: a read fills Temporal's cache, which would then give the scaler's next read old figures.
func (c *Client) describeVersion(
	ctx context.Context, deploymentName, buildID string, withStats bool,
) (*workflowservice.DescribeWorkerDeploymentVersionResponse, error) {
	response, err := describe(ctx, c, c.api.DescribeWorkerDeploymentVersion, &workflowservice.DescribeWorkerDeploymentVersionRequest{
		Namespace: c.namespace, DeploymentVersion: versionOf(deploymentName, buildID), ReportTaskQueueStats: withStats,
	})
	if err != nil {
		return nil, fmt.Errorf("describe build %q: %w", buildID, err)
	}
	return response, nil
}

func (c *Client) versionReport(ctx context.Context, deploymentName, buildID string, withStats bool) (scaler.VersionReport, error) {
	response, err := c.describeVersion(ctx, deploymentName, buildID, withStats)
	if err != nil {
		return scaler.VersionReport{}, err
	} else if response == nil {
		return scaler.VersionReport{Status: policy.NotRegistered}, nil
	}
	info := response.GetWorkerDeploymentVersionInfo()
	report := scaler.VersionReport{
		Status: policy.Status(statusName(info.GetStatus())), CreatedAt: timeOf(info.GetCreateTime()), Queues: map[policy.QueueID]policy.Stats{},
	}
	for _, q := range response.GetVersionTaskQueues() {
		for name, queueType := range queueTypes {
			if q.GetType() == queueType {
				report.Queues[policy.QueueID{Name: q.GetName(), Type: name}] = statsOf(q.GetStats())
			}
		}
	}
	return report, nil
}

// ReadLineage implements scaler.Temporal. A version's own description has a field for when it was last Current, but servers leave that empty.
func (c *Client) ReadLineage(ctx context.Context, deploymentName string) (lineage scaler.Lineage, err error) {
	response, err := c.describeDeployment(ctx, deploymentName)
	info := response.GetWorkerDeploymentInfo()
	for _, v := range info.GetVersionSummaries() {
		buildID := v.GetDeploymentVersion().GetBuildId()
		if buildID == info.GetRoutingConfig().GetCurrentDeploymentVersion().GetBuildId() {
			lineage.CurrentCreatedAt = timeOf(v.GetCreateTime())
		}
		if !timeOf(v.GetLastCurrentTime()).IsZero() {
			lineage.EverCurrent = append(lineage.EverCurrent, buildID)
		}
	}
	return lineage, err
}

// ReadQueue implements scaler.Temporal.
func (c *Client) ReadQueue(ctx context.Context, id policy.QueueID) (scaler.QueueReport, error) {
	return c.describeQueue(ctx, id, true)
}

// describeQueue avoids the call's enhanced mode, which shares a cache with the server's own guards and can blind them.
func (c *Client) describeQueue(ctx context.Context, id policy.QueueID, withStats bool) (scaler.QueueReport, error) {
	response, err := c.api.DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: c.namespace, TaskQueueType: queueTypes[id.Type], ReportStats: withStats,
		TaskQueue: &taskqueuepb.TaskQueue{Name: id.Name, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
	})
	if err != nil {
		return scaler.QueueReport{}, fmt.Errorf("describe task queue %q: %w", id.Name, err)
	}
	report := scaler.QueueReport{Sum: statsOf(response.GetStats()), RoutedAt: timeOf(response.GetVersioningInfo().GetUpdateTime())}
	for _, p := range response.GetPollers() {
		poller := scaler.VersionPoller{Poller: policy.Poller{Identity: p.GetIdentity(), LastAccess: timeOf(p.GetLastAccessTime())}}
		if options := p.GetDeploymentOptions(); options.GetWorkerVersioningMode() == enumspb.WORKER_VERSIONING_MODE_VERSIONED {
			poller.DeploymentName, poller.BuildID = options.GetDeploymentName(), options.GetBuildId()
		}
		report.Pollers = append(report.Pollers, poller)
	}
	return report, nil
}

func statsOf(stats *taskqueuepb.TaskQueueStats) policy.Stats {
	return policy.Stats{
		Backlog: stats.GetApproximateBacklogCount(), BacklogAge: stats.GetApproximateBacklogAge().AsDuration(),
		AddRate: float64(stats.GetTasksAddRate()), DispatchRate: float64(stats.GetTasksDispatchRate()),
	}
}
