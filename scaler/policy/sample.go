package policy

import (
	"slices"
	"time"
)

// QueueType is a kind of task. Temporal keeps one backlog for each kind.
type QueueType string

// The kinds of task.
const (
	Workflow QueueType = "workflow"
	Activity QueueType = "activity"
	Nexus    QueueType = "nexus"
)

// Status is a version's place in its deployment's routing.
type Status string

// The statuses of a version.
const (
	NotRegistered Status = "NotRegistered"
	Inactive      Status = "Inactive"
	Ramping       Status = "Ramping"
	Current       Status = "Current"
	Draining      Status = "Draining"
	Drained       Status = "Drained"
)

// GetsTraffic reports whether new workflows are routed to a version of this status.
func (s Status) GetsTraffic() bool { return s == Current || s == Ramping }

// Sample is all that is known about one version.
type Sample struct {
	// WatchedSince is when sampling began. What happened before it is unknown.
	WatchedSince time.Time
	// OutageEndedAt is the end of the last outage that may have hidden a worker, or zero.
	OutageEndedAt time.Time

	// VersionRead covers Version and the statistics in Queues.
	VersionRead Reading
	Version     Version
	Queues      []Queue
	// QueuesGrewAt is when a queue last joined Queues.
	QueuesGrewAt time.Time

	// PollersRead covers the pollers in Queues.
	PollersRead Reading

	WorkersRead Reading
	Workers     []Worker
	// FirstListAt is the first success of WorkersRead.
	FirstListAt time.Time

	OpenWorkflowsRead Reading
	OpenWorkflows     int64
}

// Reading says how far a part of a Sample can be trusted.
type Reading struct {
	// At is the last success, and Expires is when that becomes too old to act on.
	At, Expires time.Time
	// Err is set while the latest attempt is a failure.
	Err error
}

// Version is what Temporal records about a version, apart from its queues.
type Version struct {
	Status     Status
	CreatedAt  time.Time
	WasCurrent bool
	// CurrentCreatedAt is the creation time of the deployment's Current version, or zero if there is none.
	CurrentCreatedAt time.Time
	// Deleted tells a record that Temporal dropped from one that it never had.
	Deleted bool
}

// QueueID names one backlog.
type QueueID struct {
	Name string
	Type QueueType
}

// Stats are Temporal's figures for one backlog. The rates are per second over
// the last 30 s, and spike after a queue loads.
type Stats struct {
	Backlog      int64
	BacklogAge   time.Duration
	AddRate      float64
	DispatchRate float64
}

// Waiting is the number of tasks in the backlog. After a server crash the count
// can read 0 while the age is right, so an age counts as one task.
func (s Stats) Waiting() int64 {
	if s.BacklogAge > 0 {
		return max(s.Backlog, 1)
	}
	return max(s.Backlog, 0)
}

// Plus returns the figures of two backlogs together.
func (s Stats) Plus(other Stats) Stats {
	return Stats{s.Backlog + other.Backlog, max(s.BacklogAge, other.BacklogAge), s.AddRate + other.AddRate, s.DispatchRate + other.DispatchRate}
}

// Quiet reports whether no task waits, and none came or went in the last 30 s.
func (s Stats) Quiet() bool {
	return s.Waiting() == 0 && s.AddRate == 0 && s.DispatchRate == 0
}

// Queue is one backlog of a version.
type Queue struct {
	QueueID
	Stats
	Pollers []Poller
	// LastDispatch is the latest time at which a worker may have taken a task.
	// A time that was not observed counts as one.
	LastDispatch time.Time
	// LastSurge is the latest time at which every worker may have taken a task:
	// work began after a quiet spell, or tasks had to wait.
	LastSurge time.Time
}

// Poller is a client that Temporal lists on a queue. The entry outlives its process by five minutes.
type Poller struct {
	Identity   string
	LastAccess time.Time
	// unlisted marks one that Temporal has forgotten. LastAccess is then when that was noticed.
	unlisted bool
}

// Settled reports whether the version is known to have no work and no worker.
// After the roll call, only a change in its queues' statistics or pollers can end that.
func (s Sample) Settled() bool {
	return !s.VersionRead.At.IsZero() && !s.WorkersRead.At.IsZero() && s.PollersRead.Err == nil && !s.ShowsLife() &&
		!slices.ContainsFunc(s.Queues, func(q Queue) bool { return s.WorkersRead.At.Before(q.LastDispatch) })
}

// ShowsLife reports whether there is any sign of a task or of a worker.
func (s Sample) ShowsLife() bool {
	return slices.ContainsFunc(s.Queues, func(q Queue) bool { return !q.Quiet() || len(s.silentPollers(q)) > 0 }) ||
		slices.ContainsFunc(s.Workers, func(w Worker) bool { return w.Alive(s.WorkersRead.At) })
}

// LiveWorkers returns the workers that were alive at the last read. Only a read
// can show that heartbeats have stopped, so the passing of time alone kills none.
func (s Sample) LiveWorkers() []Worker {
	return slices.DeleteFunc(slices.Clone(s.Workers), func(w Worker) bool { return !w.Alive(s.WorkersRead.At) })
}

// NeedsOpenWorkflows reports whether Decide would consult OpenWorkflows, which is costly to read.
func (s Sample) NeedsOpenWorkflows() bool {
	return s.Version.Status == NotRegistered ||
		slices.ContainsFunc(s.Queues, func(q Queue) bool { return len(s.silentPollers(q)) > 0 })
}
