package frontend

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workerpb "go.temporal.io/api/worker/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// ListHeartbeats returns those of a deployment's workers. A server that keeps none gives ErrUnsupported.
func (c *Client) ListHeartbeats(ctx context.Context, deploymentName string) ([]temporal.Heartbeat, error) {
	request := &workflowservice.ListWorkersRequest{Namespace: c.namespace, PageSize: 1000}
	// This filter compares a literal without unescaping it, so such a name would silently match nothing.
	if !strings.ContainsAny(deploymentName, `'"\`) {
		request.Query = "DeploymentName = " + quote(deploymentName)
	}
	var heartbeats []temporal.Heartbeat
	for {
		response, err := c.api.ListWorkers(ctx, request)
		if is[*serviceerror.Unimplemented](err) {
			return nil, fmt.Errorf("list workers: %w", temporal.ErrUnsupported)
		} else if err != nil {
			return nil, fmt.Errorf("list workers: %w", err)
		}
		infos, err := c.workerInfos(ctx, response, deploymentName)
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			if h := info.GetWorkerHeartbeat(); h.GetDeploymentVersion().GetDeploymentName() == deploymentName {
				heartbeats = append(heartbeats, heartbeatOf(h))
			}
		}
		if request.NextPageToken = response.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return heartbeats, nil
		}
	}
}

// workerInfos asks for each worker where the server no longer puts slots in the list.
func (c *Client) workerInfos(ctx context.Context, list *workflowservice.ListWorkersResponse, deploymentName string) ([]*workerpb.WorkerInfo, error) {
	infos := list.GetWorkersInfo() //nolint:staticcheck // Its replacement has no slots.
	if len(infos) > 0 {
		return infos, nil
	}
	for _, w := range list.GetWorkers() {
		if w.GetDeploymentVersion().GetDeploymentName() != deploymentName {
			continue
		}
		response, err := c.api.DescribeWorker(ctx, &workflowservice.DescribeWorkerRequest{
			Namespace: c.namespace, WorkerInstanceKey: w.GetWorkerInstanceKey(),
		})
		if err != nil && !is[*serviceerror.NotFound](err) {
			return nil, fmt.Errorf("describe worker %q: %w", w.GetWorkerIdentity(), err)
		}
		infos = append(infos, response.GetWorkerInfo())
	}
	return infos, nil
}

func heartbeatOf(h *workerpb.WorkerHeartbeat) temporal.Heartbeat {
	var tasks, newTasks int64
	slots := func(info *workerpb.WorkerSlotsInfo) temporal.Slots {
		tasks += int64(info.GetTotalProcessedTasks())
		newTasks += int64(info.GetLastIntervalProcessedTasks())
		s := temporal.Slots{Used: int64(info.GetCurrentUsedSlots())}
		if free := int64(info.GetCurrentAvailableSlots()); free >= 0 && info.GetSlotSupplierKind() == "Fixed" {
			s.Total = s.Used + free
		}
		return s
	}
	host := h.GetHostInfo()
	heartbeat := temporal.Heartbeat{
		Origin: temporal.Origin{Identity: h.GetWorkerIdentity(), Host: host.GetHostName(), Process: cmp.Or(host.GetWorkerGroupingKey(), host.GetProcessId())},
		Key:    h.GetWorkerInstanceKey(), BuildID: h.GetDeploymentVersion().GetBuildId(), TaskQueue: h.GetTaskQueue(),
		Stopped:   h.GetStatus() == enumspb.WORKER_STATUS_SHUTTING_DOWN || h.GetStatus() == enumspb.WORKER_STATUS_SHUTDOWN,
		StartedAt: timeOf(h.GetStartTime()), SentAt: timeOf(h.GetHeartbeatTime()),
		Interval: h.GetElapsedSinceLastHeartbeat().AsDuration(),
		Workflow: slots(h.GetWorkflowTaskSlotsInfo()), Activity: slots(h.GetActivityTaskSlotsInfo()),
		Nexus: slots(h.GetNexusTaskSlotsInfo()), LocalActivity: slots(h.GetLocalActivitySlotsInfo()),
	}
	heartbeat.Tasks, heartbeat.NewTasks = tasks, newTasks
	return heartbeat
}
