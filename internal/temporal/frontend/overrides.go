package frontend

import (
	"context"
	"fmt"
	"strings"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func pinTo(deploymentName, buildID string) *workflowpb.VersioningOverride {
	return &workflowpb.VersioningOverride{Override: &workflowpb.VersioningOverride_Pinned{
		Pinned: &workflowpb.VersioningOverride_PinnedOverride{
			Behavior: workflowpb.VersioningOverride_PINNED_OVERRIDE_BEHAVIOR_PINNED, Version: versionOf(deploymentName, buildID),
		},
	}}
}

func runOf(info *workflowpb.WorkflowExecutionInfo) temporal.Run {
	return temporal.Run{WorkflowID: info.GetExecution().GetWorkflowId(), RunID: info.GetExecution().GetRunId()}
}

// ListPinned returns the newest open workflows of a cohort that are pinned to its version.
func (c *Client) ListPinned(ctx context.Context, cohort temporal.Cohort) (runs []temporal.Run, err error) {
	list, err := c.listPage(ctx, allOf(append(conditionsOf(cohort), isOpen, isPinned)...), nil)
	for _, listed := range list.GetExecutions() {
		runs = append(runs, runOf(listed))
	}
	return runs, err
}

// SetOverride succeeds for a workflow that has closed.
func (c *Client) SetOverride(ctx context.Context, change temporal.Change, override temporal.Override) error {
	options := &workflowpb.WorkflowExecutionOptions{}
	if override.BuildID != "" {
		options.VersioningOverride = pinTo(change.DeploymentName, override.BuildID)
	}
	_, err := c.api.UpdateWorkflowExecutionOptions(ctx, &workflowservice.UpdateWorkflowExecutionOptionsRequest{
		Namespace: c.namespace, Identity: change.Identity,
		WorkflowExecution:        &commonpb.WorkflowExecution{WorkflowId: override.WorkflowID, RunId: override.RunID},
		WorkflowExecutionOptions: options, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"versioning_override"}},
	})
	if err != nil && !is[*serviceerror.NotFound](err) {
		return fmt.Errorf("set the versioning override of workflow %q: %w", override.WorkflowID, err)
	}
	return nil
}

// ListMoved reads one page of moved workflows, at a call for each. nil is the first.
func (c *Client) ListMoved(ctx context.Context, moved temporal.Moved, page []byte) (found temporal.MovedPage, err error) {
	can, err := c.Capabilities(ctx)
	if err != nil {
		return found, err
	}
	conditions := append(conditionsOf(temporal.Cohort{DeploymentName: moved.DeploymentName, BuildID: moved.BuildID, Until: moved.StartedBefore}), isOpen)
	if can.RecordsUsedVersions {
		var used []string
		for _, buildID := range moved.From {
			used = append(used, "TemporalUsedWorkerDeploymentVersions = "+quote(moved.DeploymentName+":"+buildID))
		}
		conditions = append(conditions, "("+strings.Join(used, " OR ")+")")
	}
	workflows, next, err := c.describePage(ctx, allOf(conditions...), page)
	for _, workflow := range workflows {
		info := workflow.GetWorkflowExecutionInfo().GetVersioningInfo()
		switch {
		case info.GetVersioningOverride().GetPinned().GetVersion().GetBuildId() != moved.BuildID:
		case info.GetDeploymentVersion().GetBuildId() != moved.BuildID:
			found.Waiting++
		// An older server also lists those that a person has overridden. A pinned one stays where it is all the same.
		case can.RecordsUsedVersions || info.GetBehavior() == enumspb.VERSIONING_BEHAVIOR_PINNED:
			found.Arrived = append(found.Arrived, runOf(workflow.GetWorkflowExecutionInfo()))
		}
	}
	found.Next = next
	return found, err
}
