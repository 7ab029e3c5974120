package frontend

import (
	"context"
	"fmt"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// isOpen also finds paused workflows, which are not Running. Older servers would refuse that status by name.
const isOpen = "ExecutionStatus NOT IN ('Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew', 'TimedOut')"

// queryOf joins some conditions with those that select a subject's workflows. The zero subject selects all.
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

// HasWorkflows reports whether Temporal knows any workflow of a subject, open or closed.
func (c *Client) HasWorkflows(ctx context.Context, subject temporal.Subject) (bool, error) {
	list, err := c.list(ctx, 1, subject)
	return len(list.GetExecutions()) > 0, err
}

// ListRunningActivities returns those of a subject's open workflows that began before a time.
// It costs a call for each workflow, and so gives ErrTooManyWorkflows beyond temporal.MaxWorkflowsToDescribe.
func (c *Client) ListRunningActivities(ctx context.Context, subject temporal.Subject, startedBefore time.Time) ([]temporal.RunningActivity, error) {
	list, err := c.list(ctx, temporal.MaxWorkflowsToDescribe+1, subject, isOpen, "StartTime <= "+quoteTime(startedBefore))
	if err != nil {
		return nil, err
	} else if len(list.GetExecutions()) > temporal.MaxWorkflowsToDescribe || len(list.GetNextPageToken()) > 0 {
		return nil, temporal.ErrTooManyWorkflows
	}
	var running []temporal.RunningActivity
	for _, listed := range list.GetExecutions() {
		response, err := c.describeWorkflow(ctx, listed.GetExecution())
		if err != nil && !is[*serviceerror.NotFound](err) {
			return nil, err
		}
		for _, a := range response.GetPendingActivities() {
			// One that waits for a retry still names the worker of its last attempt.
			if state := a.GetState(); state != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED && state != enumspb.PENDING_ACTIVITY_STATE_PAUSED {
				running = append(running, temporal.RunningActivity{TaskQueue: a.GetActivityOptions().GetTaskQueue().GetName(), Identity: a.GetLastWorkerIdentity()})
			}
		}
	}
	return running, nil
}

func (c *Client) list(ctx context.Context, pageSize int32, subject temporal.Subject, conditions ...string) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	query, err := queryOf(subject, conditions...)
	if err != nil {
		return nil, err
	}
	list, err := c.api.ListWorkflowExecutions(ctx, &workflowservice.ListWorkflowExecutionsRequest{Namespace: c.namespace, PageSize: pageSize, Query: query})
	if err != nil {
		return nil, fmt.Errorf("list workflows: %w", err)
	}
	return list, nil
}
