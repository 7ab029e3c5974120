package frontend

import (
	"context"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// ListRunningActivities reads one page of the namespace's open workflows, at a call for each. nil is the first.
func (c *Client) ListRunningActivities(ctx context.Context, page []byte) (found temporal.ActivityPage, err error) {
	workflows, next, err := c.describePage(ctx, isOpen, page)
	for _, workflow := range workflows {
		for _, a := range workflow.GetPendingActivities() {
			if isStarted(a) {
				version := a.GetLastDeploymentVersion()
				found.Running = append(found.Running, temporal.RunningActivity{
					TaskQueue: queueOf(a), Identity: a.GetLastWorkerIdentity(), DeploymentName: version.GetDeploymentName(), BuildID: version.GetBuildId(),
				})
			}
		}
	}
	found.Next = next
	return found, err
}

// isStarted goes by the state, since one that waits for a retry still names the worker of its last attempt.
func isStarted(a *workflowpb.PendingActivityInfo) bool {
	return a.GetState() != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED && a.GetState() != enumspb.PENDING_ACTIVITY_STATE_PAUSED
}

func queueOf(a *workflowpb.PendingActivityInfo) string {
	return a.GetActivityOptions().GetTaskQueue().GetName()
}

// FindRetries looks in a cohort's newest open workflows for activities of some queues that fail again and again.
// It counts those that ran in the cohort's worker deployment, or on unversioned workers.
func (c *Client) FindRetries(ctx context.Context, cohort temporal.Cohort, activityQueues []string) (temporal.Retries, error) {
	workflows, _, err := c.describePage(ctx, allOf(append(conditionsOf(cohort), isRunning)...), nil)
	retries := temporal.Retries{Examined: int64(len(workflows)), ByBuild: map[string]int64{}}
	for _, workflow := range workflows {
		i := slices.IndexFunc(workflow.GetPendingActivities(), func(a *workflowpb.PendingActivityInfo) bool {
			version := a.GetLastDeploymentVersion()
			return keepsFailing(a) && slices.Contains(activityQueues, queueOf(a)) && (version == nil || version.GetDeploymentName() == cohort.DeploymentName)
		})
		if i < 0 {
			continue
		}
		retries.ByBuild[workflow.GetPendingActivities()[i].GetLastDeploymentVersion().GetBuildId()]++
		if name := workflow.GetWorkflowExecutionInfo().GetTaskQueue(); !slices.Contains(retries.TaskQueues, name) {
			retries.TaskQueues = append(retries.TaskQueues, name)
		}
	}
	return retries, err
}

// keepsFailing leaves out an activity that polls by retrying, if it marks its errors as benign.
func keepsFailing(a *workflowpb.PendingActivityInfo) bool {
	benign := a.GetLastFailure().GetApplicationFailureInfo().GetCategory() == enumspb.APPLICATION_ERROR_CATEGORY_BENIGN
	return a.GetAttempt() > temporal.FailuresToRetry && !benign
}
