// Package worker holds the workflows that the tests and the demo run. Command
// cmd/worker serves them in pods, and Register serves them in any other process.
package worker

import (
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// DefaultQueue is the task queue that the worker polls unless told otherwise.
const DefaultQueue = "jobs"

// The workflow types.
const (
	// Job takes a JobInput, runs one activity, and returns a Result.
	Job = "Job"
	// Wait takes nothing, and returns a Result after FinishSignal.
	Wait = "Wait"
	// Session takes a duration, and runs one activity of that length in a session. It
	// then keeps the session open until FinishSignal, and returns the activity's Result.
	Session = "Session"
	// Smoke is a gate. It takes one payload or none, and returns a SmokeResult.
	Smoke = "Smoke"
	// CallNexus takes a NexusInput, and returns a Result that names the handler's build.
	CallNexus = "CallNexus"
	// Echo takes bytes, passes them through an activity, and returns them after DoubleUpdate.
	Echo = "Echo"
)

// Result says who did the work, and when.
type Result struct {
	BuildID string
	Pod     string
	// Setting is the worker's variable WORKER_SETTING.
	Setting string

	// Of a Job's activity.
	Attempt   int
	Scheduled time.Time // When the first attempt was scheduled.
	Started   time.Time // When the successful attempt began.

	// Pokes is how many PokeSignals a Wait got.
	Pokes int
}

// Config says who a worker is, and which faults its build has.
type Config struct {
	BuildID string
	Pod     string
	Setting string
	// ActivitiesOnly leaves out the workflows and the Nexus service.
	ActivitiesOnly bool
	// StopTimeout is how long an activity goes on once its worker is told to stop.
	StopTimeout time.Duration

	// Panic makes every workflow panic in its first task.
	Panic bool
	// FailPercent is the share of Jobs that fail, chosen by workflow ID.
	FailPercent int
	// FailActivities makes every attempt of every activity fail.
	FailActivities bool
	// Hang makes every Job wait for ever.
	Hang bool
	// FailGate makes Smoke fail.
	FailGate bool
}

// reportTimeout lets an activity that gave up say so, so that it is retried at
// once and not after its timeout.
const reportTimeout = 5 * time.Second

// Options returns the options of a worker in a Worker Deployment, whose
// workflows stay pinned to the build on which they start. With no deployment
// name, the worker is unversioned.
func Options(deploymentName string, config Config) worker.Options {
	options := worker.Options{DisableWorkflowWorker: config.ActivitiesOnly, WorkerStopTimeout: config.StopTimeout + reportTimeout}
	if deploymentName != "" {
		options.DeploymentOptions = worker.DeploymentOptions{
			UseVersioning:             true,
			Version:                   worker.WorkerDeploymentVersion{DeploymentName: deploymentName, BuildID: config.BuildID},
			DefaultVersioningBehavior: workflow.VersioningBehaviorPinned,
		}
	}
	return options
}

// Register adds everything in this package to a worker.
func Register(registry worker.Registry, config Config) {
	b := build{config}
	registry.RegisterActivityWithOptions(b.sleep, activity.RegisterOptions{Name: sleepActivity})
	if config.ActivitiesOnly {
		return
	}
	registry.RegisterWorkflowWithOptions(b.job, workflow.RegisterOptions{Name: Job})
	registry.RegisterWorkflowWithOptions(b.wait, workflow.RegisterOptions{Name: Wait})
	registry.RegisterWorkflowWithOptions(b.session, workflow.RegisterOptions{Name: Session})
	registry.RegisterWorkflowWithOptions(b.smoke, workflow.RegisterOptions{Name: Smoke})
	registry.RegisterWorkflowWithOptions(b.callNexus, workflow.RegisterOptions{Name: CallNexus})
	registry.RegisterWorkflowWithOptions(echo, workflow.RegisterOptions{Name: Echo})
	registry.RegisterActivityWithOptions(echoAsClient, activity.RegisterOptions{Name: echoActivity})
	registry.RegisterNexusService(b.nexusService())
}

// build is the code of one build: its methods are the workflows and activities.
type build struct{ Config }

func (b build) result() Result { return Result{BuildID: b.BuildID, Pod: b.Pod, Setting: b.Setting} }

func (b build) panicIfBroken() {
	if b.Panic {
		panic("build " + b.BuildID + " is broken on purpose")
	}
}
