package frontend

import (
	"context"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// isOpen also finds paused workflows, which are not Running. Older servers would refuse that status by name.
const isOpen = "ExecutionStatus NOT IN ('Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew', 'TimedOut')"

// queryOf joins some conditions with those that select a subject's workflows.
func queryOf(subject temporal.Subject, conditions ...string) (string, error) {
	if !searchable(subject.DeploymentName + subject.BuildID) {
		return "", temporal.Errorf(temporal.Refused, `Temporal cannot count the workflows of a version whose name holds " or \: rename it`)
	}
	selected := conditionsOf(temporal.Cohort{
		DeploymentName: subject.DeploymentName, BuildID: subject.BuildID, TaskQueues: subject.TaskQueues,
		AnyVersion: !subject.IsVersion() && !subject.UnversionedOnly,
	})
	return allOf(append(selected, conditions...)...), nil
}

// CountOpenWorkflows counts a subject's running and paused workflows.
func (c *Client) CountOpenWorkflows(ctx context.Context, subject temporal.Subject) (int64, error) {
	return c.countOf(ctx, subject, isOpen)
}

// CountPinnedWorkflows counts the open workflows that no other version can finish.
func (c *Client) CountPinnedWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error) {
	return c.countOf(ctx, temporal.Subject{DeploymentName: deploymentName, BuildID: buildID}, isOpen, isPinned)
}

func (c *Client) countOf(ctx context.Context, subject temporal.Subject, conditions ...string) (int64, error) {
	query, err := queryOf(subject, conditions...)
	if err != nil {
		return 0, err
	}
	response, err := c.count(ctx, query)
	return response.GetCount(), err
}
