package frontend

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

var escape = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// quote makes a literal of a visibility query.
func quote(text string) string { return "'" + escape.Replace(text) + "'" }

func quoteTime(t time.Time) string { return quote(t.UTC().Format(time.RFC3339Nano)) }

// searchable reports whether a query can find text. Temporal's SQL stores escape
// these two characters wrongly, and then silently match nothing.
func searchable(text string) bool { return !strings.ContainsAny(text, `"\`) }

const (
	unversioned = "TemporalWorkerDeploymentVersion IS NULL"
	isRunning   = "ExecutionStatus = 'Running'"
	isPinned    = "TemporalWorkflowVersioningBehavior = 'Pinned'"
)

func onVersion(deploymentName, buildID string) string {
	return "TemporalWorkerDeploymentVersion = " + quote(deploymentName+":"+buildID)
}

// onQueues matches every queue if one of the names is not searchable.
func onQueues(names []string) string {
	if !searchable(strings.Join(names, "")) {
		return "TaskQueue IS NOT NULL"
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return "TaskQueue IN (" + strings.Join(quoted, ", ") + ")"
}

func (c *Client) count(ctx context.Context, query string) (*workflowservice.CountWorkflowExecutionsResponse, error) {
	response, err := c.api.CountWorkflowExecutions(ctx, &workflowservice.CountWorkflowExecutionsRequest{Namespace: c.namespace, Query: query})
	if err != nil {
		return nil, fmt.Errorf("count workflows: %w", err)
	}
	return response, nil
}

// conditionsOf returns those that select a cohort.
func conditionsOf(cohort temporal.Cohort) []string {
	var conditions []string
	switch {
	case cohort.AnyVersion:
	case cohort.BuildID == "":
		conditions = append(conditions, unversioned)
	default:
		conditions = append(conditions, onVersion(cohort.DeploymentName, cohort.BuildID))
	}
	if len(cohort.TaskQueues) > 0 {
		conditions = append(conditions, onQueues(cohort.TaskQueues))
	}
	if !cohort.Since.IsZero() {
		conditions = append(conditions, "StartTime >= "+quoteTime(cohort.Since))
	}
	if !cohort.Until.IsZero() {
		conditions = append(conditions, "StartTime < "+quoteTime(cohort.Until))
	}
	if cohort.ClosedWithin > 0 {
		conditions = append(conditions, fmt.Sprintf("ExecutionDuration <= %d", cohort.ClosedWithin))
	}
	return conditions
}

func allOf(conditions ...string) string { return strings.Join(conditions, " AND ") }

// CountOutcomes counts the workflows of a cohort.
func (c *Client) CountOutcomes(ctx context.Context, cohort temporal.Cohort) (temporal.Outcomes, error) {
	var outcomes temporal.Outcomes
	response, err := c.count(ctx, allOf(conditionsOf(cohort)...)+" GROUP BY ExecutionStatus")
	for _, group := range response.GetGroups() {
		outcomes.Started += group.GetCount()
		for _, value := range group.GetGroupValues() {
			var status string
			if err := json.Unmarshal(value.GetData(), &status); err != nil {
				return outcomes, fmt.Errorf("decode a workflow status: %w", err)
			}
			switch status {
			case enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING.String():
				outcomes.Open += group.GetCount()
			case enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED.String(), enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW.String():
				outcomes.Completed += group.GetCount()
			case enumspb.WORKFLOW_EXECUTION_STATUS_FAILED.String(), enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT.String():
				outcomes.Failed += group.GetCount()
			}
		}
	}
	return outcomes, err
}

// CountStuck counts, by build ID, the newest workflows whose tasks keep failing. One that has never
// finished a task on a build has no version in visibility, so each is described.
func (c *Client) CountStuck(ctx context.Context, deploymentName string, taskQueues []string) (map[string]int64, error) {
	if can, err := c.Capabilities(ctx); err != nil {
		return nil, err
	} else if !can.ReportsProblems {
		return nil, fmt.Errorf("list stuck workflows: %w", temporal.ErrUnsupported)
	}
	found, _, err := c.describePage(ctx, allOf(onQueues(taskQueues), isRunning, "TemporalReportedProblems IS NOT NULL"), nil)
	if err != nil {
		return nil, err
	}
	stuck := map[string]int64{}
	for _, response := range found {
		info := response.GetWorkflowExecutionInfo().GetVersioningInfo()
		version := info.GetDeploymentVersion()
		if pinned := info.GetVersioningOverride().GetPinned().GetVersion(); pinned != nil {
			version = pinned
		}
		if moving := info.GetVersionTransition(); moving != nil {
			version = moving.GetDeploymentVersion()
		}
		if version == nil || version.GetDeploymentName() == deploymentName {
			stuck[version.GetBuildId()]++
		}
	}
	return stuck, nil
}

// listPage lists some workflows, newest first. A nil page is the first.
func (c *Client) listPage(ctx context.Context, query string, page []byte) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	list, err := c.api.ListWorkflowExecutions(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Namespace: c.namespace, Query: query, PageSize: temporal.WorkflowsInPage, NextPageToken: page,
	})
	if err != nil {
		return nil, fmt.Errorf("list workflows: %w", err)
	}
	return list, nil
}

// describePage is listPage, with a further call for each workflow.
func (c *Client) describePage(ctx context.Context, query string, page []byte) (found []*workflowservice.DescribeWorkflowExecutionResponse, next []byte, err error) {
	list, err := c.listPage(ctx, query, page)
	for _, listed := range list.GetExecutions() {
		response, err := c.describeWorkflow(ctx, listed.GetExecution())
		if is[*serviceerror.NotFound](err) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		found = append(found, response)
	}
	return found, list.GetNextPageToken(), err
}

func (c *Client) describeWorkflow(ctx context.Context, execution *commonpb.WorkflowExecution) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	response, err := c.api.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{Namespace: c.namespace, Execution: execution})
	if err != nil {
		return nil, fmt.Errorf("describe workflow %q: %w", execution.GetWorkflowId(), err)
	}
	return response, nil
}
