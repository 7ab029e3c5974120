package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

const checkInterval = 100 * time.Millisecond

// pollOnce plays a build that looks alive in Temporal and is not. Its first
// start dies with its pollers listed; later ones stay up and never poll.
func pollOnce(ctx context.Context, c client.Client, s settings) error {
	queues, err := registeredQueues(ctx, c, s)
	if err != nil {
		return err
	}
	if queues > 0 {
		return idle(ctx)
	}
	go func() {
		for !listedEverywhere(ctx, c, s) {
			time.Sleep(checkInterval)
		}
		slog.Error("dying on purpose")
		os.Exit(1) // A graceful stop would take the pollers off the list.
	}()
	return serve(ctx, c, s)
}

// registeredQueues counts the pairs of queue and type that Temporal knows for this build.
func registeredQueues(ctx context.Context, c client.Client, s settings) (int, error) {
	version, err := c.WorkflowService().DescribeWorkerDeploymentVersion(ctx, &workflowservice.DescribeWorkerDeploymentVersionRequest{
		Namespace:         s.namespace,
		DeploymentVersion: &deploymentpb.WorkerDeploymentVersion{DeploymentName: s.deploymentName, BuildId: s.config.BuildID},
	})
	if notFound := new(serviceerror.NotFound); err != nil && !errors.As(err, &notFound) {
		return 0, fmt.Errorf("describe version %q: %w", s.config.BuildID, err)
	}
	return len(version.GetVersionTaskQueues()), nil
}

// listedEverywhere waits for every queue and type. A build that died sooner would
// be held back for its missing queues, and would prove nothing about dead pollers.
func listedEverywhere(ctx context.Context, c client.Client, s settings) bool {
	kinds := []enumspb.TaskQueueType{enumspb.TASK_QUEUE_TYPE_ACTIVITY}
	if !s.config.ActivitiesOnly {
		kinds = append(kinds, enumspb.TASK_QUEUE_TYPE_WORKFLOW, enumspb.TASK_QUEUE_TYPE_NEXUS)
	}
	if count, err := registeredQueues(ctx, c, s); err != nil || count < len(s.queues)*len(kinds) {
		return false
	}
	ours := func(poller *taskqueuepb.PollerInfo) bool { return poller.GetIdentity() == s.identity() }
	for queue := range s.queues {
		for _, kind := range kinds {
			description, err := c.DescribeTaskQueue(ctx, queue, kind)
			if err != nil || !slices.ContainsFunc(description.GetPollers(), ours) {
				return false
			}
		}
	}
	return true
}
