package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/test/await"
)

type versionQueue = workflowservice.DescribeWorkerDeploymentVersionResponse_VersionTaskQueue

func (f *fleet) client() temporalclient.Client { return f.temporal[f.namespace()] }

// queues returns the task queues that a build has polled.
func (f *fleet) queues(ctx context.Context, buildID string, withStats bool) ([]*versionQueue, error) {
	response, err := f.client().WorkflowService().DescribeWorkerDeploymentVersion(ctx, &workflowservice.DescribeWorkerDeploymentVersionRequest{
		Namespace:            f.namespace(),
		DeploymentVersion:    &deploymentpb.WorkerDeploymentVersion{DeploymentName: f.name, BuildId: buildID},
		ReportTaskQueueStats: withStats,
	})
	return response.GetVersionTaskQueues(), giveUpUnlessPassing(err)
}

func (f *fleet) awaitRegistration(ctx context.Context, buildID string) error {
	return f.await(ctx, "the first polls of "+buildID, func(ctx context.Context) error {
		queues, err := f.queues(ctx, buildID, false)
		polled := func(kind enumspb.TaskQueueType) bool {
			return slices.ContainsFunc(queues, func(q *versionQueue) bool { return q.GetType() == kind })
		}
		return cmp.Or(err, await.That(polled(enumspb.TASK_QUEUE_TYPE_WORKFLOW) && polled(enumspb.TASK_QUEUE_TYPE_ACTIVITY), "it has polled only %v", queues))
	})
}

func (f *fleet) setCurrent(ctx context.Context, buildID string) error {
	handle := f.client().WorkerDeploymentClient().GetHandle(f.name)
	return f.await(ctx, "the promotion of "+buildID, func(ctx context.Context) error {
		_, err := handle.SetCurrentVersion(ctx, temporalclient.WorkerDeploymentSetCurrentVersionOptions{BuildID: buildID})
		return giveUpUnlessPassing(err)
	})
}

func (f *fleet) isQuiet(ctx context.Context, buildID string) error {
	queues, err := f.queues(ctx, buildID, true)
	quiet := len(queues) > 0 && !slices.ContainsFunc(queues, func(q *versionQueue) bool {
		stats := q.GetStats()
		return stats.GetApproximateBacklogCount() > 0 || stats.GetTasksAddRate() > 0 || stats.GetTasksDispatchRate() > 0
	})
	return cmp.Or(err, await.That(quiet, "its queues show %v", queues))
}

// giveUpUnlessPassing waits out only the errors of a version that is still registering, and of a busy server.
func giveUpUnlessPassing(err error) error {
	_, unknown := errors.AsType[*serviceerror.NotFound](err)
	_, early := errors.AsType[*serviceerror.FailedPrecondition](err)
	_, busy := errors.AsType[*serviceerror.ResourceExhausted](err)
	_, slow := errors.AsType[*serviceerror.DeadlineExceeded](err)
	if unknown || early || busy || slow || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return await.GiveUp(err)
}
