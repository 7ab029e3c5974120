package frontend

import (
	"context"
	"fmt"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// isOpen also finds paused workflows, which are not Running. Older servers would refuse that status by name.
const isOpen = "ExecutionStatus NOT IN ('Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew', 'TimedOut')"

// queryOf joins some conditions with those that select a subject's workflows.
func queryOf(subject temporal.Subject, conditions ...string) (string, error) {
	if !searchable(subject.DeploymentName + subject.BuildID) {
		return "", temporal.Errorf(temporal.Refused, `Temporal cannot count the workflows of a version whose name holds " or \: rename it`)
	}
	var selected []string
	if subject.IsVersion() {
		selected = append(selected, onVersion(subject.DeploymentName, subject.BuildID))
	} else if subject.UnversionedOnly {
		selected = append(selected, unversioned)
	}
	if len(subject.TaskQueues) > 0 {
		selected = append(selected, onQueues(subject.TaskQueues))
	}
	return strings.Join(append(selected, conditions...), " AND "), nil
}

// CountOpenWorkflows counts a subject's running and paused workflows.
func (c *Client) CountOpenWorkflows(ctx context.Context, subject temporal.Subject) (int64, error) {
	return c.countOf(ctx, subject, isOpen)
}

// CountPinnedWorkflows counts the open workflows that no other version can finish.
func (c *Client) CountPinnedWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error) {
	return c.countOf(ctx, temporal.Subject{DeploymentName: deploymentName, BuildID: buildID}, isOpen, "TemporalWorkflowVersioningBehavior = 'Pinned'")
}

func (c *Client) countOf(ctx context.Context, subject temporal.Subject, conditions ...string) (int64, error) {
	query, err := queryOf(subject, conditions...)
	if err != nil {
		return 0, err
	}
	response, err := c.count(ctx, query)
	return response.GetCount(), err
}

// ListRunningActivities reads one page of the namespace's open workflows, at a call for each. nil is the first.
func (c *Client) ListRunningActivities(ctx context.Context, page []byte) (temporal.ActivityPage, error) {
	list, err := c.api.ListWorkflowExecutions(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Namespace: c.namespace, Query: isOpen, PageSize: temporal.WorkflowsInPage, NextPageToken: page,
	})
	if err != nil {
		return temporal.ActivityPage{}, fmt.Errorf("list workflows: %w", err)
	}
	found := temporal.ActivityPage{Next: list.GetNextPageToken()}
	for _, listed := range list.GetExecutions() {
		response, err := c.describeWorkflow(ctx, listed.GetExecution())
		if err != nil && !is[*serviceerror.NotFound](err) {
			return temporal.ActivityPage{}, err
		}
		for _, a := range response.GetPendingActivities() {
			// One that waits for a retry still names the worker of its last attempt.
			if state := a.GetState(); state != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED && state != enumspb.PENDING_ACTIVITY_STATE_PAUSED {
				found.Running = append(found.Running, temporal.RunningActivity{
					TaskQueue: a.GetActivityOptions().GetTaskQueue().GetName(), Identity: a.GetLastWorkerIdentity(),
				})
			}
		}
	}
	return found, nil
}
