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
	// DeploymentName and BuildID are empty for an unversioned worker.
	DeploymentName, BuildID string
}

// Outcomes counts some workflows. Failed includes those that timed out.
type Outcomes struct {
	Started, Open, Completed, Failed int64
}

// Cohort selects the workflows of one version that began on some queues in some time.
type Cohort struct {
	// An empty BuildID selects those of unversioned workers.
	DeploymentName, BuildID string
	// AnyVersion lifts the condition on the version.
	AnyVersion bool
	// No TaskQueues means all.
	TaskQueues []string
	// A zero time sets no bound.
	Since, Until time.Time
	// ClosedWithin, if set, selects only those that took no longer.
	ClosedWithin time.Duration
}

// FailuresToRetry is how often an activity must have failed for it to count as failing again and again.
const FailuresToRetry = 2

// Retries is what the newest open workflows of a cohort show of activities that fail again and again.
type Retries struct {
	// Examined is at most WorkflowsInPage.
	Examined int64
	// ByBuild counts workflows, by the build that last ran such an activity of theirs.
	ByBuild map[string]int64
	// TaskQueues are those of the workflows counted.
	TaskQueues []string
}

// Run names one run of a workflow.
type Run struct{ WorkflowID, RunID string }

// Override pins a run to a build, whatever it was pinned to. An empty BuildID lifts that.
type Override struct {
	Run
	BuildID string
}

// Moved selects the workflows that overrides have moved to a build.
type Moved struct {
	DeploymentName, BuildID string
	From                    []string
	StartedBefore           time.Time
}

// MovedPage is those among some moved workflows that still have their override.
type MovedPage struct {
	// Arrived have finished a task on their new build, and so would stay there without it.
	Arrived []Run
	// Waiting counts the others.
	Waiting int64
	// Next is empty on the last page.
	Next []byte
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

// WorkflowWork says what one workflow needs of workers. The zero value is a workflow that Temporal does not know.
type WorkflowWork struct {
	// Status is Temporal's word, such as Running.
	Status    string
	Open      bool
	TaskQueue string
	// DeploymentName and BuildID are empty unless it is pinned.
	DeploymentName, BuildID string
	Tasks                   []PendingTask
}

// PendingTask is a workflow task or an activity that has not ended.
type PendingTask struct {
	Queue QueueID
	// Activity is the activity's type.
	Activity string
	Attempt  int32
	// Started means that a worker has it, and BackingOff that it waits for the time of its next attempt.
	Started, BackingOff bool
}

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
