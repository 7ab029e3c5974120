package sidecar

import (
	"cmp"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workerpb "go.temporal.io/api/worker/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// This file holds what the sidecar knows of Temporal's messages. The numbers are those of their fields.

const (
	// The server sends commands to a worker, such as to cancel an activity, as Nexus tasks on a queue of its process.
	commandQueuePrefix = "temporal-sys/worker-commands/"

	// longestWorkflowTask is the most that the server allows.
	longestWorkflowTask = 2 * time.Minute
	// longestRequest bounds a query, whose task carries no timeout, and a Nexus task that has none.
	longestRequest = time.Minute
)

// readPoll returns false for a poll that brings no work.
func readPoll(kind ledger.Kind, request message) (ledger.Poll, bool) {
	queue, identity := request.child(2), request.text(3)
	if kind == ledger.Nexus {
		queue, identity = request.child(3), request.text(2)
	}
	poll := ledger.Poll{Kind: kind, Instance: request.text(8)}
	poll.Namespace, poll.Identity = request.text(1), identity
	id := temporal.QueueID{Name: queue.text(1)}
	poll.TaskQueue, poll.StartsSessions = id.WorkerQueue(), id.IsForSessions()
	queueKind := queue.number(2)
	if queueKind == int64(enumspb.TASK_QUEUE_KIND_STICKY) {
		poll.StickyQueue, poll.TaskQueue = queue.text(1), cmp.Or(queue.text(3), queue.text(1))
	}
	if options := request.child(6); options.number(3) == int64(enumspb.WORKER_VERSIONING_MODE_VERSIONED) {
		poll.DeploymentName, poll.BuildID = options.text(1), options.text(2)
	}
	return poll, queueKind != int64(enumspb.TASK_QUEUE_KIND_WORKER_COMMANDS) && !strings.HasPrefix(poll.TaskQueue, commandQueuePrefix)
}

// readTask reads the answer to a poll, and returns no task for an empty one.
func readTask(kind ledger.Kind, namespace string, response message) []ledger.Task {
	task := ledger.Task{Token: response.text(1), Kind: kind}
	if task.Token == "" {
		return nil
	}
	switch kind {
	case ledger.Workflow:
		task.Timeout = workflowTaskTimeout(response)
	case ledger.Activity:
		execution := response.child(4)
		task.ID = ledger.ActivityID{Namespace: namespace, WorkflowID: execution.text(1), RunID: execution.text(2), ActivityID: response.text(6)}
		task.Attempt = int32(response.number(13)) //nolint:gosec // It is an int32.
		task.Timeout, task.HeartbeatTimeout = activityTimeout(response), response.duration(16)
	default:
		task.Timeout = nexusTimeout(response.child(2))
	}
	return []ledger.Task{task}
}

func workflowTaskTimeout(task message) time.Duration {
	if query := task.child(10); query != nil {
		return longestRequest
	}
	var timeout time.Duration
	if nextPage := task.child(9); len(nextPage) == 0 {
		for event := range task.child(8).each(1) {
			if scheduled := event.child(10); scheduled != nil {
				timeout = scheduled.duration(2)
			}
		}
	}
	return cmp.Or(timeout, longestWorkflowTask)
}

func activityTimeout(task message) time.Duration {
	timeout := cmp.Or(task.duration(15), longestDuration)
	scheduleToClose, scheduled, started := task.duration(14), task.duration(10), task.duration(12)
	if scheduleToClose > 0 && scheduled > 0 && started > 0 {
		// Both times are the server's, so the pod's clock does not matter.
		timeout = min(timeout, scheduleToClose-(started-scheduled))
	}
	return timeout
}

func nexusTimeout(request message) time.Duration {
	for header := range request.each(1) {
		if strings.EqualFold(header.text(1), "request-timeout") {
			if timeout, err := time.ParseDuration(header.text(2)); err == nil {
				return timeout
			}
		}
	}
	return longestRequest
}

// completion is a RespondWorkflowTaskCompletedRequest.
type completion message

func (c completion) token() string     { return message(c).text(1) }
func (c completion) namespace() string { return message(c).text(9) }

// isLastPage is false for the leading parts of a completion that is too large for one call.
func (c completion) isLastPage() bool { return message(c).number(22) == 0 }

// askForNoTasks reports whether it changed the request.
func (c completion) askForNoTasks() (changed bool) {
	for command := range message(c).each(2) {
		changed = command.child(2).switchOff(12) || changed
	}
	// An SDK forces a new workflow task to keep a local activity alive, and must get it.
	if forced := message(c).number(6) != 0; !forced {
		changed = message(c).switchOff(5) || changed
	}
	return changed
}

// tasksIn returns the next workflow task and the eager activities in the answer.
func (c completion) tasksIn(response message) []ledger.Task {
	tasks := readTask(ledger.Workflow, "", response.child(1))
	for activity := range response.each(2) {
		tasks = append(tasks, readTask(ledger.Activity, c.namespace(), activity)...)
	}
	return tasks
}

// start is a StartWorkflowExecutionRequest.
type start message

func (s start) namespace() string { return message(s).text(1) }
func (s start) taskQueue() string { return message(s).child(4).text(1) }
func (s start) isEager() bool     { return message(s).number(17) != 0 }
func (s start) askForNoTask()     { message(s).switchOff(17) }

func (start) tasksIn(response message) []ledger.Task {
	return readTask(ledger.Workflow, "", response.child(2))
}

// The field that holds the task's token in a reply.
const (
	tokenField      protowire.Number = 1
	nexusTokenField protowire.Number = 3
)

// outcomeOfFailure reads a RespondActivityTaskFailedRequest. An application may mark an error as expected.
func outcomeOfFailure(request message) ledger.Outcome {
	if category := request.child(2).child(5).number(5); category == int64(enumspb.APPLICATION_ERROR_CATEGORY_BENIGN) {
		return ledger.Completed
	}
	return ledger.Failed
}

// readActivityHeartbeat reads a RecordActivityTaskHeartbeatRequest.
func readActivityHeartbeat(request message) (token, namespace, identity string) {
	return request.text(1), request.text(4), request.text(3)
}

// readActivityID reads a request that ends an activity by its ID.
func readActivityID(request message) ledger.ActivityID {
	return ledger.ActivityID{Namespace: request.text(1), WorkflowID: request.text(2), RunID: request.text(3), ActivityID: request.text(4)}
}

// readShutdown reads a ShutdownWorkerRequest.
func readShutdown(request message) (namespace, identity, instance string) {
	return request.text(1), request.text(3), request.text(6)
}

// The field that holds the SDK's own heartbeats.
const (
	recordedHeartbeatsField  protowire.Number = 3
	nexusPollHeartbeatsField protowire.Number = 7
)

func readSDKHeartbeats(request message, field protowire.Number) []ledger.SDKHeartbeat {
	var heartbeats []ledger.SDKHeartbeat
	for encoded := range request.each(field) {
		var h workerpb.WorkerHeartbeat
		if proto.Unmarshal(encoded, &h) != nil || h.GetStatus() == enumspb.WORKER_STATUS_SHUTDOWN {
			continue
		}
		heartbeat := ledger.SDKHeartbeat{
			Worker:     ledger.Worker{Namespace: request.text(1), TaskQueue: h.GetTaskQueue(), Identity: h.GetWorkerIdentity()},
			Instance:   h.GetWorkerInstanceKey(),
			Overcounts: temporal.SDK{Name: h.GetSdkName(), Version: h.GetSdkVersion()}.OvercountsSlots(),
		}
		if version := h.GetDeploymentVersion(); version.GetDeploymentName() != "" {
			heartbeat.DeploymentName, heartbeat.BuildID = version.GetDeploymentName(), version.GetBuildId()
		}
		heartbeat.Slots[ledger.Workflow] = readSDKSlots(h.GetWorkflowTaskSlotsInfo())
		heartbeat.Slots[ledger.Activity] = readSDKSlots(h.GetActivityTaskSlotsInfo())
		heartbeat.Slots[ledger.Nexus] = readSDKSlots(h.GetNexusTaskSlotsInfo())
		heartbeats = append(heartbeats, heartbeat)
	}
	return heartbeats
}

func readSDKSlots(info *workerpb.WorkerSlotsInfo) ledger.SDKSlots {
	return ledger.SDKSlots{Supplier: info.GetSlotSupplierKind(), Used: int(info.GetCurrentUsedSlots()), Available: int(info.GetCurrentAvailableSlots())}
}
