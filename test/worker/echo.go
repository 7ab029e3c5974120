package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"
)

// What an Echo workflow listens to.
const (
	// SizeQuery returns the length of the workflow's input.
	SizeQuery = "size"
	// DoubleUpdate takes a number, returns twice that, and lets the workflow end.
	DoubleUpdate = "double"
)

const echoActivity = "Echo"

func echo(ctx workflow.Context, input []byte) (output []byte, err error) {
	if err := workflow.SetQueryHandler(ctx, SizeQuery, func() (int, error) { return len(input), nil }); err != nil {
		return nil, fmt.Errorf("handle query %q: %w", SizeQuery, err)
	}
	updated := false
	if err := workflow.SetUpdateHandler(ctx, DoubleUpdate, func(_ workflow.Context, n int) (int, error) { updated = true; return 2 * n, nil }); err != nil {
		return nil, fmt.Errorf("handle update %q: %w", DoubleUpdate, err)
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{ScheduleToCloseTimeout: time.Minute})
	if err := workflow.ExecuteActivity(ctx, echoActivity, input).Get(ctx, &output); err != nil {
		return nil, err
	}
	return output, workflow.Await(ctx, func() bool { return updated })
}

// echoAsClient returns its input after two calls of its own: a health check, which is of a service that the
// sidecar does not know, and a second start of its workflow, which must be refused with an error of the right type.
func echoAsClient(ctx context.Context, input []byte) ([]byte, error) {
	if _, err := activity.GetClient(ctx).CheckHealth(ctx, nil); err != nil {
		return nil, fmt.Errorf("check Temporal's health: %w", err)
	}
	info := activity.GetInfo(ctx)
	_, err := activity.GetClient(ctx).ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: info.WorkflowExecution.ID, TaskQueue: info.TaskQueue, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, Echo)
	// The run's ID comes from the error's details.
	if refusal, ok := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); !ok || refusal.RunId != info.WorkflowExecution.RunID {
		return nil, fmt.Errorf("a second start was not refused as a duplicate: %w", err)
	}
	return input, nil
}
