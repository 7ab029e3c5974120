package temporal

import "time"

const (
	// MaxHeartbeatInterval is the SDKs' default, and the longest that they allow.
	MaxHeartbeatInterval = time.Minute
	// LivePollerAge is the most that a live poller's time lags: one long poll, and slack.
	LivePollerAge = 90 * time.Second
)

// Poller is a client that Temporal lists on a queue. The entry outlives its process by five minutes.
type Poller struct {
	Identity string
	// LastAccess is when its latest poll began, on the server's clock.
	LastAccess time.Time
	// DeploymentName and BuildID are empty for an unversioned worker.
	DeploymentName, BuildID string
}

// Origin returns what the poller says of where it runs.
func (p Poller) Origin() Origin { return Origin{Identity: p.Identity} }

// Heartbeat is the latest report of one SDK worker. A process runs one for each
// task queue. Its times are on the worker's own clock.
type Heartbeat struct {
	Origin
	// Key tells one run of a worker from all others.
	Key string
	// DeploymentName and BuildID are empty for an unversioned worker.
	DeploymentName, BuildID string
	TaskQueue               string
	SDK                     SDK
	Stopped                 bool

	StartedAt, SentAt time.Time
	// Interval is the time since the heartbeat before. It is zero in the first
	// one, which is sent before the worker takes any task.
	Interval time.Duration

	Workflow, Activity, Nexus, LocalActivity Slots
	// Tasks counts the tasks finished since the worker started, and NewTasks those since the heartbeat before.
	Tasks, NewTasks int64
}

// Slots counts a worker's slots for one kind of task.
type Slots struct {
	Used int64
	// Total is zero where the worker has no fixed number.
	Total int64
	// NotPolling means that the worker had no poll open for this kind of task.
	NotPolling bool
}

// Busy reports whether the worker was running a task.
func (h Heartbeat) Busy() bool {
	local := h.LocalActivity.Used
	if h.SDK.UsesCore() {
		local-- // It may be overcounted, and a real one also holds the slot of its workflow task.
	}
	return h.Workflow.Used+h.Activity.Used+h.Nexus.Used > 0 || local > 0
}

// SlotsFor returns the slots that take the tasks of a type of queue.
func (h Heartbeat) SlotsFor(t QueueType) Slots {
	switch t {
	case Workflow:
		return h.Workflow
	case Activity:
		return h.Activity
	default:
		return h.Nexus
	}
}
