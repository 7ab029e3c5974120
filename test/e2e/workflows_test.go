//go:build e2e

package e2e

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

type workflowRun = temporalclient.WorkflowRun

func (w *world) deploymentName() string { return w.namespace + "/" + rolloutName }

// routing is Temporal's own word, not Neaptide's.
type routing struct {
	exists           bool
	current, ramping string
	percent          float32
	manager          string
	builds, draining []string
	rampChangedAt    time.Time
	currentChangedAt time.Time
}

func (w *world) routing() (r routing) {
	w.Helper()
	var response *workflowservice.DescribeWorkerDeploymentResponse
	var denials int
	w.await("Temporal to describe the deployment", func() (err error) {
		response, err = w.temporal.WorkflowService().DescribeWorkerDeployment(w.Context(),
			&workflowservice.DescribeWorkerDeploymentRequest{Namespace: w.namespace, DeploymentName: w.deploymentName()})
		// The old server also says so, for a moment, of a deployment that has just changed.
		if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
			if denials++; denials > 2 || !oldServer() {
				return nil
			}
		}
		return err
	})
	info := response.GetWorkerDeploymentInfo()
	config := info.GetRoutingConfig()
	r = routing{
		exists: info != nil, manager: info.GetManagerIdentity(), percent: config.GetRampingVersionPercentage(),
		current: config.GetCurrentDeploymentVersion().GetBuildId(), ramping: config.GetRampingDeploymentVersion().GetBuildId(),
		rampChangedAt: config.GetRampingVersionPercentageChangedTime().AsTime(), currentChangedAt: config.GetCurrentVersionChangedTime().AsTime(),
	}
	for _, v := range info.GetVersionSummaries() {
		r.builds = append(r.builds, v.GetDeploymentVersion().GetBuildId())
		if v.GetStatus() == enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_DRAINING {
			r.draining = append(r.draining, v.GetDeploymentVersion().GetBuildId())
		}
	}
	return r
}

func (w *world) isCurrent(build string) func() error {
	return func() error { return await.Equal(w.routing().current, build) }
}

func (w *world) isRamping(build string, percent float32) func() error {
	return func() error {
		r := w.routing()
		return errors.Join(await.Equal(r.ramping, build), await.Equal(r.percent, percent))
	}
}

// setCurrent and setManager act as a person would.
func (w *world) setCurrent(build string) { w.Helper(); w.setCurrentAs("on-call", build) }

func (w *world) setCurrentAs(identity, build string) {
	w.Helper()
	w.await("Temporal to make "+build+" Current", func() error {
		_, err := w.temporal.WorkflowService().SetWorkerDeploymentCurrentVersion(w.Context(), &workflowservice.SetWorkerDeploymentCurrentVersionRequest{
			Namespace: w.namespace, DeploymentName: w.deploymentName(), BuildId: build, Identity: identity, IgnoreMissingTaskQueues: true,
		})
		return err
	})
}

func (w *world) setManager(identity string) {
	w.Helper()
	w.await("Temporal to set the manager", func() error {
		_, err := w.temporal.WorkflowService().SetWorkerDeploymentManager(w.Context(), &workflowservice.SetWorkerDeploymentManagerRequest{
			Namespace: w.namespace, DeploymentName: w.deploymentName(), Identity: "on-call",
			NewManagerIdentity: &workflowservice.SetWorkerDeploymentManagerRequest_ManagerIdentity{ManagerIdentity: identity},
		})
		return err
	})
}

// deleteVersion borrows the manager's identity.
func (w *world) deleteVersion(build string) {
	w.Helper()
	w.await("Temporal to delete "+build, func() error {
		_, err := w.temporal.WorkflowService().DeleteWorkerDeploymentVersion(w.Context(), &workflowservice.DeleteWorkerDeploymentVersionRequest{
			Namespace: w.namespace, Identity: w.routing().manager,
			DeploymentVersion: &deploymentpb.WorkerDeploymentVersion{DeploymentName: w.deploymentName(), BuildId: build},
		})
		return err
	})
}

// hasPollers checks how many pollers of a build Temporal lists for activities, dead or alive.
func (w *world) hasPollers(build, taskQueue string, least int) func() error {
	return func() error {
		n, err := w.countPollers(build, taskQueue, enumspb.TASK_QUEUE_TYPE_ACTIVITY)
		return errors.Join(err, await.That(n >= least, "%s has %d pollers on %s", build, n, taskQueue))
	}
}

// hasNoPollers checks every type of task, since each has its own last poll and so expires by itself.
func (w *world) hasNoPollers(build, taskQueue string) (err error) {
	for _, kind := range []enumspb.TaskQueueType{enumspb.TASK_QUEUE_TYPE_WORKFLOW, enumspb.TASK_QUEUE_TYPE_ACTIVITY, enumspb.TASK_QUEUE_TYPE_NEXUS} {
		n, countErr := w.countPollers(build, taskQueue, kind)
		err = errors.Join(err, countErr, await.That(n == 0, "%s has %d %s pollers on %s", build, n, kind, taskQueue))
	}
	return err
}

func (w *world) countPollers(build, taskQueue string, kind enumspb.TaskQueueType) (n int, err error) {
	response, err := w.temporal.WorkflowService().DescribeTaskQueue(w.Context(), &workflowservice.DescribeTaskQueueRequest{
		Namespace: w.namespace, TaskQueue: &taskqueuepb.TaskQueue{Name: taskQueue}, TaskQueueType: kind,
	})
	for _, p := range response.GetPollers() {
		if p.GetDeploymentOptions().GetBuildId() == build {
			n++
		}
	}
	return n, err
}

func (w *world) startOn(taskQueue, workflow string, args ...any) workflowRun {
	w.Helper()
	started, err := w.temporal.ExecuteWorkflow(w.Context(), temporalclient.StartWorkflowOptions{TaskQueue: taskQueue}, workflow, args...)
	require.NoError(w, err)
	return started
}

func (w *world) job(input worker.JobInput) workflowRun {
	w.Helper()
	return w.startOn("jobs", worker.Job, input)
}

// startPinned starts a workflow on a build whatever the routing.
func (w *world) startPinned(build, workflow string, args ...any) (started workflowRun) {
	w.Helper()
	// A build can be made Current by hand when only its queue of activities has registered.
	w.await("the build to register its queue of workflows", func() (err error) {
		started, err = w.temporal.ExecuteWorkflow(w.Context(), temporalclient.StartWorkflowOptions{
			TaskQueue: "jobs",
			VersioningOverride: &temporalclient.PinnedVersioningOverride{
				Version: sdkworker.WorkerDeploymentVersion{DeploymentName: w.deploymentName(), BuildID: build},
			},
		}, workflow, args...)
		if err == nil || !strings.Contains(err.Error(), "is not present in task queue") {
			require.NoError(w, err)
		}
		return err
	})
	return started
}

// waitOn starts a workflow that waits for a signal, and returns once it is pinned to the build.
func (w *world) waitOn(build string) workflowRun {
	w.Helper()
	started := w.startPinned(build, worker.Wait)
	w.await("the workflow's first task", func() error {
		description, err := w.temporal.DescribeWorkflowExecution(w.Context(), started.GetID(), "")
		return errors.Join(err, await.Equal(description.GetWorkflowExecutionInfo().GetVersioningInfo().GetDeploymentVersion().GetBuildId(), build))
	})
	return started
}

func (w *world) versioningOf(r workflowRun) *workflowpb.WorkflowExecutionVersioningInfo {
	description, err := w.temporal.DescribeWorkflowExecution(w.Context(), r.GetID(), "")
	require.NoError(w, err)
	return description.GetWorkflowExecutionInfo().GetVersioningInfo()
}

func (w *world) finish(waiting workflowRun) worker.Result {
	w.Helper()
	require.NoError(w, w.temporal.SignalWorkflow(w.Context(), waiting.GetID(), "", worker.FinishSignal, nil))
	return w.result(waiting)
}

func (w *world) result(r workflowRun) (result worker.Result) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	require.NoError(w, r.Get(ctx, &result))
	return result
}

func (w *world) awaitActivities(runs ...workflowRun) {
	w.Helper()
	for _, r := range runs {
		w.await("the activity to start", func() error { return w.activityRuns(r) })
	}
}

func (w *world) activityRuns(r workflowRun) error {
	description, err := w.temporal.DescribeWorkflowExecution(w.Context(), r.GetID(), "")
	pending := description.GetPendingActivities()
	return errors.Join(err, await.That(len(pending) == 1 && pending[0].GetState() == enumspb.PENDING_ACTIVITY_STATE_STARTED, "it has not"))
}

// load starts a Job at every interval, at most limit times. The function returned ends that, and gives the runs.
func (w *world) load(interval time.Duration, limit int, input func(n int) worker.JobInput) (stop func() []workflowRun) {
	var runs []workflowRun
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for n := range limit {
			r, err := w.temporal.ExecuteWorkflow(context.WithoutCancel(w.Context()), temporalclient.StartWorkflowOptions{TaskQueue: "jobs"}, worker.Job, input(n))
			if !assert.NoError(w, err) {
				return
			}
			runs = append(runs, r)
			select {
			case <-time.After(interval):
			case <-quit:
				return
			}
		}
	}()
	stop = sync.OnceValue(func() []workflowRun { close(quit); <-done; return runs })
	w.Cleanup(func() { stop() })
	return stop
}

// terminateWorkflows lets the test's versions drain. Until they do, a fast server checks each of them every second.
func (w *world) terminateWorkflows() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.Context()), 30*time.Second)
	defer cancel()
	open, _ := w.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"})
	for _, info := range open.GetExecutions() {
		_ = w.temporal.TerminateWorkflow(ctx, info.GetExecution().GetWorkflowId(), "", "the test is over") // It may just have ended.
	}
}

func quickJob(int) worker.JobInput { return worker.JobInput{} }
