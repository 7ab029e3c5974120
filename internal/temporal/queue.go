package temporal

import (
	"cmp"
	"strings"
	"time"
)

const (
	// StatsCacheLife is how long Temporal keeps the statistics that a read computed.
	StatsCacheLife = 5 * time.Second
	// RateWindow is how long a task shows in a queue's rates.
	RateWindow = 30 * time.Second
	// MaxQueuesPerVersion is Temporal's own limit.
	MaxQueuesPerVersion = 100
)

// QueueType is a kind of task. Temporal keeps one backlog for each kind.
type QueueType string

// The kinds of task.
const (
	Workflow QueueType = "workflow"
	Activity QueueType = "activity"
	Nexus    QueueType = "nexus"
)

// QueueID names one backlog.
type QueueID struct {
	Name string
	Type QueueType
}

// Compare orders by name, and then by type.
func (id QueueID) Compare(other QueueID) int {
	return cmp.Or(cmp.Compare(id.Name, other.Name), cmp.Compare(id.Type, other.Type))
}

// NamesOf returns the names of the backlogs of one type.
func NamesOf(ids []QueueID, t QueueType) (names []string) {
	for _, id := range ids {
		if id.Type == t {
			names = append(names, id.Name)
		}
	}
	return names
}

// sessionSuffix makes the name of the queue on which Go workers are asked for a session.
const sessionSuffix = "__internal_session_creation"

// SessionQueueOf returns the backlog of requests for sessions that goes with a task queue.
func SessionQueueOf(taskQueue string) QueueID { return QueueID{taskQueue + sessionSuffix, Activity} }

// IsForSessions reports whether it is such a backlog.
func (id QueueID) IsForSessions() bool { return strings.HasSuffix(id.Name, sessionSuffix) }

// WorkerQueue returns the name by which the workers of a backlog know it.
func (id QueueID) WorkerQueue() string { return strings.TrimSuffix(id.Name, sessionSuffix) }

// Queue describes one backlog across all versions.
type Queue struct {
	Sum     Stats
	Pollers []Poller
	// RoutedAt is when the queue's Current or Ramping version last changed.
	RoutedAt time.Time
	// Versioned means that it has a Current or Ramping version, or a versioned poller.
	Versioned bool
	// Owner is the worker deployment of its Current version, or else of its Ramping one, if any.
	Owner string
	// RateLimit is the most tasks a second that a user lets it give out, or 0 for no limit.
	RateLimit float64
}

// Detail says whether a read asks for statistics.
type Detail bool

// Leave statistics out where you can. A read fills Temporal's cache, which would then give the scaler's next read old figures.
const (
	WithStats    Detail = true
	WithoutStats Detail = false
)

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
