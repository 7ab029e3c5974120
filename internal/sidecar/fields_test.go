package sidecar

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commandpb "go.temporal.io/api/command/v1"
	commonpb "go.temporal.io/api/common/v1"
	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	historypb "go.temporal.io/api/history/v1"
	nexuspb "go.temporal.io/api/nexus/v1"
	querypb "go.temporal.io/api/query/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workerpb "go.temporal.io/api/worker/v1"
	ws "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
)

func encode(t *testing.T, m proto.Message) message {
	encoded, err := proto.Marshal(m)
	require.NoError(t, err)
	return encoded
}

func TestPollsAreRead(t *testing.T) {
	versioned := &deploymentpb.WorkerDeploymentOptions{DeploymentName: "orders", BuildId: "v1", WorkerVersioningMode: enumspb.WORKER_VERSIONING_MODE_VERSIONED}
	worker := ledger.Worker{Namespace: "shop", TaskQueue: "jobs", Identity: "me", DeploymentName: "orders", BuildID: "v1"}
	for request, want := range map[proto.Message]ledger.Poll{
		&ws.PollWorkflowTaskQueueRequest{
			Namespace: "shop", Identity: "me", WorkerInstanceKey: "one", DeploymentOptions: versioned,
			TaskQueue: &taskqueuepb.TaskQueue{Name: "sticky", Kind: enumspb.TASK_QUEUE_KIND_STICKY, NormalName: "jobs"},
		}: {Worker: worker, Kind: ledger.Workflow, Instance: "one", StickyQueue: "sticky"},
		&ws.PollActivityTaskQueueRequest{
			Namespace: "shop", Identity: "me", WorkerInstanceKey: "one", DeploymentOptions: versioned,
			TaskQueue: &taskqueuepb.TaskQueue{Name: "jobs__internal_session_creation"},
		}: {Worker: worker, Kind: ledger.Activity, Instance: "one", StartsSessions: true},
		&ws.PollNexusTaskQueueRequest{
			Namespace: "shop", Identity: "me", WorkerInstanceKey: "one", DeploymentOptions: versioned, TaskQueue: &taskqueuepb.TaskQueue{Name: "jobs"},
		}: {Worker: worker, Kind: ledger.Nexus, Instance: "one"},
	} {
		poll, bringsWork := readPoll(want.Kind, encode(t, request))
		assert.True(t, bringsWork)
		assert.Equal(t, want, poll)
	}
	_, bringsWork := readPoll(ledger.Nexus, encode(t, &ws.PollNexusTaskQueueRequest{TaskQueue: &taskqueuepb.TaskQueue{Name: "q", Kind: enumspb.TASK_QUEUE_KIND_WORKER_COMMANDS}}))
	assert.False(t, bringsWork)
}

func TestTasksAreReadWithTheirTimeouts(t *testing.T) {
	token := []byte("t")
	scheduled := func(timeout time.Duration) *historypb.HistoryEvent {
		return &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_WorkflowTaskScheduledEventAttributes{
			WorkflowTaskScheduledEventAttributes: &historypb.WorkflowTaskScheduledEventAttributes{StartToCloseTimeout: durationpb.New(timeout)},
		}}
	}
	history := &historypb.History{Events: []*historypb.HistoryEvent{scheduled(time.Second), scheduled(7 * time.Second), {EventId: 3}}}
	for response, want := range map[proto.Message]ledger.Task{
		&ws.PollWorkflowTaskQueueResponse{TaskToken: token, History: history}:                                  {Timeout: 7 * time.Second},
		&ws.PollWorkflowTaskQueueResponse{TaskToken: token, History: history, NextPageToken: token}:            {Timeout: longestWorkflowTask},
		&ws.PollWorkflowTaskQueueResponse{TaskToken: token, History: history, Query: &querypb.WorkflowQuery{}}: {Timeout: longestRequest},
		&ws.PollActivityTaskQueueResponse{
			TaskToken: token, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: "w", RunId: "r"}, ActivityId: "5", Attempt: 2,
			StartToCloseTimeout: durationpb.New(time.Hour), ScheduleToCloseTimeout: durationpb.New(time.Hour), HeartbeatTimeout: durationpb.New(time.Second),
			ScheduledTime: timestamppb.New(time.Unix(1e9, 0)), StartedTime: timestamppb.New(time.Unix(1e9+600, 0)),
		}: {
			Kind: ledger.Activity, Timeout: 50 * time.Minute, HeartbeatTimeout: time.Second, Attempt: 2,
			ID: ledger.ActivityID{Namespace: "shop", WorkflowID: "w", RunID: "r", ActivityID: "5"},
		},
		&ws.PollActivityTaskQueueResponse{TaskToken: token, StartToCloseTimeout: &durationpb.Duration{Seconds: 3e11}}: {
			Kind: ledger.Activity, Timeout: longestDuration, ID: ledger.ActivityID{Namespace: "shop"},
		},
		&ws.PollNexusTaskQueueResponse{TaskToken: token, Request: &nexuspb.Request{Header: map[string]string{"Request-Timeout": "9500ms"}}}: {
			Kind: ledger.Nexus, Timeout: 9500 * time.Millisecond,
		},
	} {
		want.Token = "t"
		assert.Equal(t, []ledger.Task{want}, readTask(want.Kind, "shop", encode(t, response)))
	}
	assert.Empty(t, readTask(ledger.Activity, "shop", nil))
}

func eagerCompletion(eager, returnNext, forced bool) *ws.RespondWorkflowTaskCompletedRequest {
	command := &commandpb.Command{Attributes: &commandpb.Command_ScheduleActivityTaskCommandAttributes{
		ScheduleActivityTaskCommandAttributes: &commandpb.ScheduleActivityTaskCommandAttributes{ActivityId: "5", RequestEagerExecution: eager},
	}}
	return &ws.RespondWorkflowTaskCompletedRequest{
		TaskToken: []byte("t"), Namespace: "shop", Commands: []*commandpb.Command{command, command},
		ReturnNewWorkflowTask: returnNext, ForceCreateNewWorkflowTask: forced,
	}
}

func TestADrainAsksOnlyForAForcedWorkflowTask(t *testing.T) {
	for _, forced := range []bool{false, true} {
		request := encode(t, eagerCompletion(true, true, forced))
		assert.True(t, completion(request).askForNoTasks())
		assert.False(t, completion(request).askForNoTasks())
		var edited ws.RespondWorkflowTaskCompletedRequest
		require.NoError(t, proto.Unmarshal(request, &edited))
		assert.True(t, proto.Equal(eagerCompletion(false, forced, forced), &edited), &edited)
	}
}

func TestOtherRequestsAreRead(t *testing.T) {
	assert.False(t, completion(encode(t, &ws.RespondWorkflowTaskCompletedRequest{IntermediatePage: true})).isLastPage())
	assert.Equal(t, ledger.Failed, outcomeOfFailure(encode(t, &ws.RespondActivityTaskFailedRequest{})))
	assert.Equal(t, ledger.Completed, outcomeOfFailure(encode(t, &ws.RespondActivityTaskFailedRequest{Failure: &failurepb.Failure{
		FailureInfo: &failurepb.Failure_ApplicationFailureInfo{ApplicationFailureInfo: &failurepb.ApplicationFailureInfo{Category: enumspb.APPLICATION_ERROR_CATEGORY_BENIGN}},
	}})))
	assert.Equal(t, ledger.ActivityID{Namespace: "n", WorkflowID: "w", RunID: "r", ActivityID: "a"},
		readActivityID(encode(t, &ws.RespondActivityTaskFailedByIdRequest{Namespace: "n", WorkflowId: "w", RunId: "r", ActivityId: "a"})))
	three := func(a, b, c string) string { return a + b + c }
	assert.Equal(t, "tni", three(readActivityHeartbeat(encode(t, &ws.RecordActivityTaskHeartbeatRequest{TaskToken: []byte("t"), Namespace: "n", Identity: "i"}))))
	assert.Equal(t, "nik", three(readShutdown(encode(t, &ws.ShutdownWorkerRequest{Namespace: "n", Identity: "i", WorkerInstanceKey: "k"}))))

	heartbeats := []*workerpb.WorkerHeartbeat{{SdkName: "temporal-typescript", SdkVersion: "1.20.3"}}
	assert.True(t, readSDKHeartbeats(encode(t, &ws.PollNexusTaskQueueRequest{WorkerHeartbeat: heartbeats}), nexusPollHeartbeatsField)[0].Overcounts)
}

func TestAnyBytesCanBeRead(t *testing.T) {
	valid := encode(t, eagerCompletion(true, true, false))
	rapid.Check(t, func(t *rapid.T) {
		m := append(message{}, valid[:rapid.IntRange(0, len(valid)).Draw(t, "length")]...)
		m = append(m, rapid.SliceOf(rapid.Byte()).Draw(t, "rest")...)
		require.NotPanics(t, func() {
			for _, kind := range []ledger.Kind{ledger.Workflow, ledger.Activity, ledger.Nexus} {
				readPoll(kind, m)
				readTask(kind, "", m)
			}
			completion(m).askForNoTasks()
			readSDKHeartbeats(m, recordedHeartbeatsField)
		})
	})
}
