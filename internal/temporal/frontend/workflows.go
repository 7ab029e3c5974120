package frontend

import (
	"cmp"
	"context"
	"fmt"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// RunState says how far the workflow of an ID has come.
func (c *Client) RunState(ctx context.Context, workflowID string) (temporal.RunState, error) {
	response, err := c.describeWorkflow(ctx, &commonpb.WorkflowExecution{WorkflowId: workflowID})
	if is[*serviceerror.NotFound](err) {
		return temporal.NotStarted, nil
	} else if err != nil {
		return 0, err
	}
	switch response.GetWorkflowExecutionInfo().GetStatus() {
	case enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		return temporal.Completed, nil
	case enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		return temporal.TimedOut, nil
	case enumspb.WORKFLOW_EXECUTION_STATUS_FAILED, enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED, enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return temporal.Failed, nil
	default:
		return temporal.Running, nil
	}
}

// DescribeWork reads the latest run of a workflow.
func (c *Client) DescribeWork(ctx context.Context, workflowID string) (temporal.WorkflowWork, error) {
	response, err := c.describeWorkflow(ctx, &commonpb.WorkflowExecution{WorkflowId: workflowID})
	if is[*serviceerror.NotFound](err) {
		return temporal.WorkflowWork{}, nil
	} else if err != nil {
		return temporal.WorkflowWork{}, err
	}
	info := response.GetWorkflowExecutionInfo()
	work := temporal.WorkflowWork{Status: info.GetStatus().String(), Open: info.GetCloseTime() == nil, TaskQueue: info.GetTaskQueue()}
	versioning := info.GetVersioningInfo()
	pinned := versioning.GetVersioningOverride().GetPinned().GetVersion()
	if versioning.GetVersioningOverride() == nil && versioning.GetBehavior() == enumspb.VERSIONING_BEHAVIOR_PINNED {
		pinned = versioning.GetDeploymentVersion()
	}
	work.DeploymentName, work.BuildID = pinned.GetDeploymentName(), pinned.GetBuildId()
	if task := response.GetPendingWorkflowTask(); task != nil {
		work.Tasks = append(work.Tasks, temporal.PendingTask{
			Queue: temporal.QueueID{Name: work.TaskQueue, Type: temporal.Workflow}, Attempt: task.GetAttempt(),
			Started: task.GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_STARTED,
		})
	}
	for _, a := range response.GetPendingActivities() {
		work.Tasks = append(work.Tasks, temporal.PendingTask{
			Queue: temporal.QueueID{Name: cmp.Or(queueOf(a), work.TaskQueue), Type: temporal.Activity}, Activity: a.GetActivityType().GetName(), Attempt: a.GetAttempt(),
			Started: isStarted(a), BackingOff: a.GetNextAttemptScheduleTime() != nil,
		})
	}
	return work, nil
}

// StartPinned succeeds if a workflow of that ID exists already.
func (c *Client) StartPinned(ctx context.Context, workflow temporal.PinnedWorkflow) error {
	request := &workflowservice.StartWorkflowExecutionRequest{
		Namespace: c.namespace, WorkflowId: workflow.ID, Identity: workflow.Identity,
		WorkflowType:             &commonpb.WorkflowType{Name: workflow.Type},
		TaskQueue:                &taskqueuepb.TaskQueue{Name: workflow.TaskQueue, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		WorkflowExecutionTimeout: durationpb.New(workflow.Timeout),
		WorkflowIdReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		VersioningOverride:       pinTo(workflow.DeploymentName, workflow.BuildID),
	}
	if workflow.Input != nil {
		payload := &commonpb.Payload{Data: workflow.Input, Metadata: map[string][]byte{"encoding": []byte(workflow.Encoding)}}
		if workflow.MessageType != "" {
			payload.Metadata["messageType"] = []byte(workflow.MessageType)
		}
		request.Input = &commonpb.Payloads{Payloads: []*commonpb.Payload{payload}}
	}
	if _, err := c.api.StartWorkflowExecution(ctx, request); err != nil && !is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
		return fmt.Errorf("start workflow %s on task queue %q: %w", workflow.Type, workflow.TaskQueue, err)
	}
	return nil
}
