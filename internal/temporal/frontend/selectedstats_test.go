package frontend

import (
	"testing"

	"github.com/stretchr/testify/require"
	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// The server has 7 tasks that are not pinned, and 2 that are pinned to the version.
func TestOldServerGivesAVersionOnlyItsOwnBacklog(t *testing.T) {
	const workflow = enumspb.TASK_QUEUE_TYPE_WORKFLOW
	backlog := func(n int64) *taskqueuepb.TaskQueueVersionInfo {
		return &taskqueuepb.TaskQueueVersionInfo{TypesInfo: map[int32]*taskqueuepb.TaskQueueTypeInfo{
			int32(workflow): {Stats: &taskqueuepb.TaskQueueStats{ApproximateBacklogCount: n}},
		}}
	}
	for status, want := range map[enumspb.WorkerDeploymentVersionStatus]int64{
		enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_CURRENT: 9, enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_DRAINED: 2,
	} {
		responses := map[string]proto.Message{
			"GetSystemInfo": &workflowservice.GetSystemInfoResponse{ServerVersion: "1.29.1"},
			"DescribeWorkerDeploymentVersion": &workflowservice.DescribeWorkerDeploymentVersionResponse{
				WorkerDeploymentVersionInfo: &deploymentpb.WorkerDeploymentVersionInfo{Status: status},
				VersionTaskQueues: []*workflowservice.DescribeWorkerDeploymentVersionResponse_VersionTaskQueue{
					{Name: "jobs", Type: workflow, Stats: &taskqueuepb.TaskQueueStats{ApproximateBacklogCount: 7}},
				},
			},
			"DescribeTaskQueue": &workflowservice.DescribeTaskQueueResponse{
				VersionsInfo: map[string]*taskqueuepb.TaskQueueVersionInfo{"": backlog(7), "orders:v1": backlog(2)},
			},
		}
		report, err := plainClient(t, func(c call) (proto.Message, error) { return responses[c.method], nil }).DescribeVersion(t.Context(), "orders", "v1", temporal.WithStats)
		require.NoError(t, err)
		require.Equal(t, want, report.Queues[temporal.QueueID{Name: "jobs", Type: temporal.Workflow}].Backlog)
	}
}
