package frontend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workerpb "go.temporal.io/api/worker/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// ListHeartbeats returns those of a deployment's workers, or with no name those of all.
// A server that keeps none gives ErrUnsupported.
func (c *Client) ListHeartbeats(ctx context.Context, deploymentName string) ([]temporal.Heartbeat, error) {
	request := &workflowservice.ListWorkersRequest{Namespace: c.namespace, PageSize: 1000}
	// This filter compares a literal without unescaping it, so such a name would silently match nothing.
	if deploymentName != "" && !strings.ContainsAny(deploymentName, `'"\`) {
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
			if h := info.GetWorkerHeartbeat(); h != nil && isOf(h.GetDeploymentVersion(), deploymentName) {
				heartbeats = append(heartbeats, heartbeatOf(h))
			}
		}
		if request.NextPageToken = response.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return heartbeats, nil
		}
	}
}

func isOf(version *deploymentpb.WorkerDeploymentVersion, deploymentName string) bool {
	return deploymentName == "" || version.GetDeploymentName() == deploymentName
}

// workerInfos asks for each worker where the server no longer puts slots in the list.
func (c *Client) workerInfos(ctx context.Context, list *workflowservice.ListWorkersResponse, deploymentName string) ([]*workerpb.WorkerInfo, error) {
	infos := list.GetWorkersInfo() //nolint:staticcheck // Its replacement has no slots.
	if len(infos) > 0 {
		return infos, nil
	}
	for _, w := range list.GetWorkers() {
		if !isOf(w.GetDeploymentVersion(), deploymentName) {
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
	slots := func(info *workerpb.WorkerSlotsInfo, pollers ...*workerpb.WorkerPollerInfo) temporal.Slots {
		tasks += int64(info.GetTotalProcessedTasks())
		newTasks += int64(info.GetLastIntervalProcessedTasks())
		s := temporal.Slots{Used: int64(info.GetCurrentUsedSlots())}
		if free := int64(info.GetCurrentAvailableSlots()); free >= 0 && info.GetSlotSupplierKind() == "Fixed" {
			s.Total = s.Used + free
		}
		s.NotPolling = len(pollers) > 0 && pollers[0] != nil && !slices.ContainsFunc(pollers, func(p *workerpb.WorkerPollerInfo) bool { return p.GetCurrentPollers() > 0 })
		return s
	}
	host := h.GetHostInfo()
	heartbeat := temporal.Heartbeat{
		Origin: temporal.Origin{Identity: h.GetWorkerIdentity(), Host: host.GetHostName(), Process: cmp.Or(host.GetWorkerGroupingKey(), host.GetProcessId())},
		Key:    h.GetWorkerInstanceKey(), TaskQueue: h.GetTaskQueue(), SDK: temporal.SDK{Name: h.GetSdkName(), Version: h.GetSdkVersion()},
		DeploymentName: h.GetDeploymentVersion().GetDeploymentName(), BuildID: h.GetDeploymentVersion().GetBuildId(),
		Stopped:   h.GetStatus() == enumspb.WORKER_STATUS_SHUTTING_DOWN || h.GetStatus() == enumspb.WORKER_STATUS_SHUTDOWN,
		StartedAt: timeOf(h.GetStartTime()), SentAt: timeOf(h.GetHeartbeatTime()),
		Interval: h.GetElapsedSinceLastHeartbeat().AsDuration(),
		Workflow: slots(h.GetWorkflowTaskSlotsInfo(), h.GetWorkflowPollerInfo(), h.GetWorkflowStickyPollerInfo()),
		Activity: slots(h.GetActivityTaskSlotsInfo(), h.GetActivityPollerInfo()),
		Nexus:    slots(h.GetNexusTaskSlotsInfo(), h.GetNexusPollerInfo()), LocalActivity: slots(h.GetLocalActivitySlotsInfo()),
	}
	heartbeat.Tasks, heartbeat.NewTasks = tasks, newTasks
	return heartbeat
}
