package sidecar

import (
	"context"
	"slices"
	"sync"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
)

// The sidecar asks the server about what it cannot see pass. If a call fails, the drain only waits longer.

const (
	inquiryInterval = 2 * time.Second
	// activitiesPerInquiry limits the load on the server.
	activitiesPerInquiry = 4
	// livePollerAge is the age from which a listed poller may be gone.
	livePollerAge = 70 * time.Second
)

func (s *Sidecar) inquire(ctx context.Context) {
	var activities []ledger.Task
	var hostQueues []ledger.Worker
	s.record(func(l *ledger.Ledger, now time.Time) {
		if activities = l.Doubtful(now, activitiesPerInquiry); l.Draining() {
			hostQueues = l.HostQueues()
		}
	})
	for _, activity := range activities {
		if s.hasEnded(ctx, activity) {
			s.record(func(l *ledger.Ledger, now time.Time) { l.End(now, activity.Token, ledger.Vanished) })
		}
	}
	for _, worker := range hostQueues {
		if s.othersPoll(ctx, worker) {
			s.record(func(l *ledger.Ledger, _ time.Time) { l.Shared(worker) })
		}
	}
}

func (s *Sidecar) hasEnded(ctx context.Context, activity ledger.Task) bool {
	id := activity.ID
	request := &workflowservice.DescribeWorkflowExecutionRequest{Namespace: id.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: id.WorkflowID, RunId: id.RunID}}
	var response workflowservice.DescribeWorkflowExecutionResponse
	if err := s.upstream.invoke(ctx, workflowservice.WorkflowService_DescribeWorkflowExecution_FullMethodName, id.Namespace, request, &response); err != nil {
		return status.Code(err) == codes.NotFound
	}
	return !slices.ContainsFunc(response.GetPendingActivities(), func(pending *workflowpb.PendingActivityInfo) bool {
		// A reset lowers the number of an attempt that still runs.
		return pending.GetActivityId() == id.ActivityID && pending.GetAttempt() <= activity.Attempt
	})
}

func (s *Sidecar) othersPoll(ctx context.Context, worker ledger.Worker) bool {
	for _, queueType := range []enumspb.TaskQueueType{enumspb.TASK_QUEUE_TYPE_ACTIVITY, enumspb.TASK_QUEUE_TYPE_WORKFLOW} {
		request := &workflowservice.DescribeTaskQueueRequest{Namespace: worker.Namespace, TaskQueue: &taskqueuepb.TaskQueue{Name: worker.TaskQueue}, TaskQueueType: queueType}
		var response workflowservice.DescribeTaskQueueResponse
		if s.upstream.invoke(ctx, workflowservice.WorkflowService_DescribeTaskQueue_FullMethodName, worker.Namespace, request, &response) != nil {
			return false
		}
		for _, poller := range response.GetPollers() {
			if poller.GetIdentity() != worker.Identity && time.Since(poller.GetLastAccessTime().AsTime()) < livePollerAge {
				return true
			}
		}
	}
	return false
}

// sayFarewell makes the call that an SDK makes when its worker stops. The server then sends the worker's
// workflows to other workers at once. It names no instance: some servers would end its open polls, and can lose an activity by that.
func (s *Sidecar) sayFarewell(ctx context.Context) {
	var farewells []ledger.Farewell
	s.record(func(l *ledger.Ledger, _ time.Time) { farewells = l.Farewells() })
	var calls sync.WaitGroup
	for _, f := range farewells {
		calls.Go(func() {
			request := &workflowservice.ShutdownWorkerRequest{Namespace: f.Namespace, Identity: f.Identity, Reason: "the pod is draining", StickyTaskQueue: f.StickyQueue}
			err := s.upstream.invoke(ctx, workflowservice.WorkflowService_ShutdownWorker_FullMethodName, f.Namespace, request, &workflowservice.ShutdownWorkerResponse{})
			if err != nil && ctx.Err() == nil {
				s.log.Info("Cannot release the sticky queue, so its workflows will wait a few seconds for another worker", "taskQueue", f.TaskQueue, "error", err)
			}
		})
	}
	calls.Wait()
}
