package temporal

import (
	"errors"
	"time"
)

// MaxWorkflowsToDescribe bounds the calls that one look for running activities takes.
const MaxWorkflowsToDescribe = 50

// ErrTooManyWorkflows means that more workflows are open than MaxWorkflowsToDescribe.
var ErrTooManyWorkflows = errors.New("too many workflows are open to describe each")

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
