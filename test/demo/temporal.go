package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/test/await"
)

// pollerReadInterval bounds the error of a first poll's time: Temporal keeps only a poller's latest.
const pollerReadInterval = 100 * time.Millisecond

type firstPoll struct {
	queue string
	at    time.Time
	err   error
}

// watchFirstPolls sends the latest of the first polls that a build other than
// oldBuildID makes, over both queues and every kind of task.
func (d *demo) watchFirstPolls(ctx context.Context, oldBuildID string) <-chan firstPoll {
	result := make(chan firstPoll, 1)
	go func() { result <- d.lastFirstPoll(ctx, oldBuildID) }()
	return result
}

func (d *demo) lastFirstPoll(ctx context.Context, oldBuildID string) (last firstPoll) {
	for _, queue := range []string{promptQueue, lateQueue} {
		for _, kind := range []enumspb.TaskQueueType{enumspb.TASK_QUEUE_TYPE_WORKFLOW, enumspb.TASK_QUEUE_TYPE_ACTIVITY, enumspb.TASK_QUEUE_TYPE_NEXUS} {
			at, err := d.awaitPoller(ctx, queue, kind, oldBuildID)
			if err != nil {
				return firstPoll{err: err}
			}
			if at.After(last.at) {
				last = firstPoll{queue: queue, at: at}
			}
		}
	}
	return last
}

func (d *demo) awaitPoller(ctx context.Context, queue string, kind enumspb.TaskQueueType, oldBuildID string) (at time.Time, err error) {
	err = await.Every(pollerReadInterval).Until(ctx, fmt.Sprintf("a poller on task queue %q", queue), func(ctx context.Context) error {
		response, err := d.temporal.DescribeTaskQueue(ctx, queue, kind)
		for _, poller := range response.GetPollers() {
			if poller.GetDeploymentOptions().GetBuildId() != oldBuildID {
				at = poller.GetLastAccessTime().AsTime()
			}
		}
		return errors.Join(await.GiveUp(err), await.That(!at.IsZero(), "there is none"))
	})
	return at, err
}

func (d *demo) workerDeployment() temporalclient.WorkerDeploymentHandle {
	return d.temporal.WorkerDeploymentClient().GetHandle(deploymentName)
}

// promotedAt returns when the Current version last changed.
func (d *demo) promotedAt(ctx context.Context) (time.Time, error) {
	response, err := d.workerDeployment().Describe(ctx, temporalclient.WorkerDeploymentDescribeOptions{})
	if err != nil {
		return time.Time{}, fmt.Errorf("describe worker deployment: %w", err)
	}
	return response.Info.RoutingConfig.CurrentVersionChangedTime, nil
}

func (d *demo) isForgotten(ctx context.Context, buildID string) error {
	_, err := d.workerDeployment().DescribeVersion(ctx, temporalclient.WorkerDeploymentDescribeVersionOptions{BuildID: buildID})
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return await.That(gone, "describing it gives: %v", err)
}

func (d *demo) hasEnded(ctx context.Context, run temporalclient.WorkflowRun) error {
	response, err := d.temporal.DescribeWorkflowExecution(ctx, run.GetID(), run.GetRunID())
	running := response.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
	return errors.Join(await.GiveUp(err), await.That(!running, "it is running"))
}
