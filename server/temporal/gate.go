package temporal

import (
	"context"
	"fmt"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// ReadGate implements rollout.Temporal.
func (c *Client) ReadGate(ctx context.Context, workflowID string) (plan.GateState, error) {
	response, err := c.describeWorkflow(ctx, &commonpb.WorkflowExecution{WorkflowId: workflowID})
	if is[*serviceerror.NotFound](err) {
		return plan.GateNotStarted, nil
	} else if err != nil {
		return 0, err
	}
	switch response.GetWorkflowExecutionInfo().GetStatus() {
	case enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		return plan.GatePassed, nil
	case enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		return plan.GateTimedOut, nil
	case enumspb.WORKFLOW_EXECUTION_STATUS_FAILED, enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED, enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return plan.GateFailed, nil
	default:
		return plan.GateRunning, nil
	}
}

// StartGate implements rollout.Temporal.
func (c *Client) StartGate(ctx context.Context, gate rollout.Gate) error {
	request := &workflowservice.StartWorkflowExecutionRequest{
		Namespace: c.namespace, WorkflowId: gate.WorkflowID, Identity: gate.Identity,
		WorkflowType:             &commonpb.WorkflowType{Name: gate.WorkflowType},
		TaskQueue:                &taskqueuepb.TaskQueue{Name: gate.TaskQueue, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		WorkflowExecutionTimeout: durationpb.New(gate.Timeout),
		WorkflowIdReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		VersioningOverride: &workflowpb.VersioningOverride{Override: &workflowpb.VersioningOverride_Pinned{
			Pinned: &workflowpb.VersioningOverride_PinnedOverride{
				Behavior: workflowpb.VersioningOverride_PINNED_OVERRIDE_BEHAVIOR_PINNED,
				Version:  versionOf(gate.DeploymentName, gate.BuildID),
			},
		}},
	}
	if gate.Input != nil {
		payload := &commonpb.Payload{Data: gate.Input, Metadata: map[string][]byte{"encoding": []byte(gate.Encoding)}}
		if gate.MessageType != "" {
			payload.Metadata["messageType"] = []byte(gate.MessageType)
		}
		request.Input = &commonpb.Payloads{Payloads: []*commonpb.Payload{payload}}
	}
	if _, err := c.api.StartWorkflowExecution(ctx, request); err != nil && !is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
		return fmt.Errorf("start gate %s on task queue %q: %w", gate.WorkflowType, gate.TaskQueue, err)
	}
	return nil
}
