// Package evidence folds reads of Temporal into a Sample of one subject. It is
// pure: the time and the result of each read arrive as arguments.
package evidence

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Sample is all that is known about one version or set of queues. Its With methods return a
// new one, and never edit a slice, so copies can be read without a lock.
type Sample struct {
	temporal.Subject
	// WatchedSince is when sampling began. What happened before it is unknown.
	WatchedSince time.Time
	Seen         Seen
	// Outage is the last one that may have hidden a worker.
	Outage Gap

	Version Version
	Queues  []Queue
	// OtherQueues are those that the pods of a set of queues poll beside it.
	OtherQueues []Queue
	// QueuesGrewAt is when a queue last joined Queues.
	QueuesGrewAt time.Time
	// AllQueuesReadAt is when a set of queues last had even its unused backlogs read.
	AllQueuesReadAt time.Time
	// RoundTook is how long the latest round of a set of queues took.
	RoundTook time.Duration
	// Declared holds the sums of the queues on which tasks wait in vain for a version that is not registered.
	Declared []Queue

	Workers []Worker
	// ActivitySlots is how many activities a worker runs at once, or 0 if none has said. It outlasts their sleep.
	ActivitySlots int64
	OpenWorkflows int64
	// Activities holds the workers that run an activity from one of the queues.
	Activities []temporal.Origin
	// OwnActivities are those of them that are the subject's. They outlast a search that is under way.
	OwnActivities []temporal.Origin
	// SearchedAt is when a search for them was last taken in.
	SearchedAt time.Time

	// Each trigger has its own of these.
	Pool Pool
	// RunningWorkflows is the count for includeRunningWorkflowCount.
	RunningWorkflows Count
}

// Seen holds the Coverage of each part of a Sample.
type Seen struct {
	// Version covers reads of the version itself.
	Version Coverage
	// Backlogs covers the statistics in Queues. It is newer than Version while the queues' sums show that nothing changed.
	Backlogs Coverage
	// Pollers covers the pollers in Queues.
	Pollers       Coverage
	Workers       Coverage
	OpenWorkflows Coverage
	// Activities is Unsupported while a search is under way.
	Activities Coverage
}

// Version is what Temporal records about a version, apart from its queues.
type Version struct {
	Status     temporal.Status
	CreatedAt  time.Time
	WasCurrent bool
	// WasCurrentUnsupported means that the server cannot tell, and the version was not seen to be Current.
	WasCurrentUnsupported bool
	// CurrentCreatedAt is the creation time of the deployment's Current version, or zero if there is none.
	CurrentCreatedAt time.Time
	// Deleted tells a record that Temporal dropped from one that it never had.
	Deleted bool
}

// Queue is one backlog of a subject.
type Queue struct {
	temporal.QueueID
	temporal.Stats
	Pollers []Poller
	// Used means that it was seen to have a task or a poller, and Versioned that some version serves it.
	Used, Versioned bool
	// RateLimit is 0 for none. It binds TotalDispatchRate, which covers all versions.
	RateLimit, TotalDispatchRate float64
	// LastDispatch is the latest time at which a worker may have taken a task.
	// A time that was not observed counts as one.
	LastDispatch time.Time
	// LastSurge is the latest time at which every worker may have taken a task:
	// work began after a quiet spell, or tasks had to wait.
	LastSurge time.Time
}

// New returns the Sample of a subject that has not been read yet.
func New(now time.Time, subject temporal.Subject) Sample {
	return Sample{Subject: subject, WatchedSince: now}
}

// Settled reports whether the version is known to have no work and no worker.
// Once its list of workers is complete, only a change in its queues' statistics or pollers can end that.
func (s Sample) Settled() bool {
	return s.Seen.Backlogs.Began() && s.Seen.Workers.Began() && s.Seen.Pollers.Err == nil && !s.ShowsLife() &&
		!slices.ContainsFunc(s.Queues, func(q Queue) bool { return s.Seen.Workers.Until.Before(q.LastDispatch) })
}

// ShowsWork reports whether a task waits, or came or went in the last 30 s.
func (s Sample) ShowsWork() bool {
	return slices.ContainsFunc(s.Queues, func(q Queue) bool { return !q.Quiet() })
}

// ShowsLife reports whether there is any sign of a task or of a worker.
func (s Sample) ShowsLife() bool {
	return s.ShowsWork() || s.hasSilentPollers() || slices.ContainsFunc(s.Workers, func(w Worker) bool { return w.alive(s.Seen.Workers.Until) })
}
