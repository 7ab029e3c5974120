// Package policy decides how many pods a worker version or a set of queues needs. It is pure:
// the time, the evidence and the settings all arrive as arguments.
package policy

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// TargetMode says when a version counts as the target of a rollout.
type TargetMode string

// The values of the rolloutTarget trigger key.
const (
	TargetAuto   TargetMode = "auto"
	TargetAlways TargetMode = "always"
	TargetNever  TargetMode = "never"
)

// Settings are a user's choices for one trigger.
type Settings struct {
	// TaskQueues and QueueTypes select the work that counts. Empty means all.
	TaskQueues []string
	QueueTypes []temporal.QueueType
	// AwaitTaskQueues must be registered before a version that gets traffic may sleep.
	AwaitTaskQueues []string
	// SelectAllActive and SelectUnversioned say whose tasks count where no version is named. With neither, all do.
	SelectAllActive, SelectUnversioned bool
	// IncludeRunningWorkflowCount keeps a pod while workflows are open, on WorkflowTaskQueueForCount if that is set.
	IncludeRunningWorkflowCount bool
	WorkflowTaskQueueForCount   string

	TargetQueueSize           int64
	ActivationTargetQueueSize int64
	// TargetSlotUtilization is a percentage.
	TargetSlotUtilization int64
	// TargetBacklogAge of zero turns growth on age off.
	TargetBacklogAge time.Duration
	ScaleDownWindow  time.Duration
	AllowPacking     bool
	MaxScaleUp       Step

	MinCount      int32
	Floor         int32
	RolloutTarget TargetMode
	// TargetTimeout bounds how long TargetAuto keeps a floor under a version that gets no traffic.
	TargetTimeout time.Duration

	// Given holds the targets that the user has set to their default value.
	Given Target
}

// Target is a setting that Neaptide adapts to the workers unless the user has set it. Several can be joined with |.
type Target uint8

// The targets.
const (
	QueueSize Target = 1 << iota
	SlotUtilization
	Window
)

// IsSet reports whether the user has chosen a target's value.
func (s Settings) IsSet(t Target) bool {
	switch defaults := Defaults(); t {
	case QueueSize:
		return s.Given&t != 0 || s.TargetQueueSize != defaults.TargetQueueSize
	case SlotUtilization:
		return s.Given&t != 0 || s.TargetSlotUtilization != defaults.TargetSlotUtilization
	default:
		return s.Given&t != 0 || s.ScaleDownWindow != defaults.ScaleDownWindow
	}
}

// Defaults returns the settings of a trigger that names only its version.
func Defaults() Settings {
	return Settings{
		TargetQueueSize:       5,
		TargetSlotUtilization: 80,
		TargetBacklogAge:      10 * time.Second,
		ScaleDownWindow:       2 * time.Minute,
		MinCount:              1,
		RolloutTarget:         TargetAuto,
		TargetTimeout:         time.Hour,
	}
}

// SelectedQueues returns those of a sample whose work counts.
func (s Settings) SelectedQueues(sample evidence.Sample) []evidence.Queue {
	return slices.DeleteFunc(slices.Clone(sample.Queues), func(q evidence.Queue) bool { return !s.selects(q.QueueID) })
}

// Backlog returns the statistics of those queues together.
func (s Settings) Backlog(sample evidence.Sample) (tasks int64, oldest time.Duration) {
	for _, q := range sample.Queues {
		if s.selects(q.QueueID) {
			tasks, oldest = tasks+q.Waiting(), max(oldest, q.BacklogAge)
		}
	}
	return tasks, oldest
}

func (s Settings) selectsName(taskQueue string) bool {
	return len(s.TaskQueues) == 0 || slices.Contains(s.TaskQueues, taskQueue)
}

func (s Settings) selects(id temporal.QueueID) bool {
	return (s.selectsName(id.Name) || s.selectsName(id.WorkerQueue())) && (len(s.QueueTypes) == 0 || slices.Contains(s.QueueTypes, id.Type))
}
