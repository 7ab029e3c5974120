package temporal

import "time"

// WorkflowsInPage bounds the calls that one ActivityPage takes.
const WorkflowsInPage = 50

// ActivityPage is the running activities of some open workflows.
type ActivityPage struct {
	Running []RunningActivity
	// Next is empty on the last page.
	Next []byte
}

// RunningActivity is an activity that a worker has taken.
type RunningActivity struct {
	// TaskQueue is empty if the server does not say.
	TaskQueue string
	// Identity is the worker's.
	Identity string
}

// Outcomes counts some workflows, and those of them that failed or timed out.
type Outcomes struct {
	Started, Failed int64
}

// Cohort selects the workflows of one version that began on some queues since a time.
type Cohort struct {
	// An empty BuildID selects those of unversioned workers.
	DeploymentName, BuildID string
	TaskQueues              []string
	Since                   time.Time
}

// RunState is how far a workflow has come.
type RunState int

// The states of a workflow.
const (
	NotStarted RunState = iota
	Running
	Completed
	Failed
	TimedOut
)

// PinnedWorkflow is a workflow to start on one version, whatever the routing.
type PinnedWorkflow struct {
	ID, Type, TaskQueue     string
	DeploymentName, BuildID string
	Identity                string
	Timeout                 time.Duration
	// Input is nil for a workflow without arguments.
	Input                 []byte
	Encoding, MessageType string
}
