package ledger

import (
	"slices"
	"time"
)

const (
	// lateness allows for a server that fires a timeout late, and so still takes the result.
	lateness = 5 * time.Second
	// replyRetryTime is how long an SDK goes on trying to deliver a result.
	replyRetryTime = 70 * time.Second
	// heartbeatGap is twice the longest that an SDK holds back an activity's heartbeat by default.
	heartbeatGap = 2 * time.Minute
)

// Task is a task that the server has handed out.
type Task struct {
	Token string
	Kind  Kind
	// Timeout is how long from now the server takes a result.
	Timeout time.Duration
	// HeartbeatTimeout is 0 if there is none.
	HeartbeatTimeout time.Duration
	// ID and Attempt are set for an activity.
	ID      ActivityID
	Attempt int32
}

// ActivityID names an activity. WorkflowID is empty for one that has no workflow.
type ActivityID struct{ Namespace, WorkflowID, RunID, ActivityID string }

// Outcome is how a task ended.
type Outcome int

const (
	// Completed includes an activity that gave way to its cancellation.
	Completed Outcome = iota
	// Failed counts among the worker's failures.
	Failed
	// Vanished means that it ended with no word from the worker: elsewhere, or by a timeout.
	Vanished
)

type task struct {
	Task
	owner
	// session is set on the activity that stands for an open session.
	session bool
	// adopted is set on an activity that is known only by its heartbeats, and so has no known timeouts.
	adopted bool

	deliveredAt time.Time
	// lastSign is when the task was last known to run, or was last asked about.
	lastSign time.Time
	// limit is when Timeout ends. The deadline is no later, and moves with heartbeats.
	limit, deadline time.Time
}

func (t *task) connection() *Conn {
	if t.poller != nil {
		return t.poller.conn
	}
	return t.conn
}

func (l *Ledger) add(now time.Time, call *Call, delivered Task) {
	t := &task{Task: delivered, owner: call.owner, deliveredAt: now, limit: now.Add(delivered.Timeout).Add(lateness)}
	t.session = call.poll != nil && call.poll.StartsSessions
	if l.resolve(&t.owner); t.poller != nil {
		t.poller.slots[t.Kind].lastTask = now
	}
	t.renew(now)
	l.tasks[t.Token] = t
}

func (t *task) renew(now time.Time) {
	t.lastSign, t.deadline = now, t.limit
	if t.HeartbeatTimeout > 0 {
		t.deadline = earlier(t.limit, now.Add(t.HeartbeatTimeout).Add(lateness))
	}
}

// Heartbeat notes an activity's heartbeat that the server has not refused.
func (l *Ledger) Heartbeat(now time.Time, conn *Conn, token, namespace, identity string) {
	t := l.tasks[token]
	if t == nil {
		if conn.greeted {
			return // The process acts as a client, for an activity that runs elsewhere.
		}
		p := l.find(func(p *poller) bool {
			return p.Namespace == namespace && p.Identity == identity && p.slots[Activity].polled
		})
		l.add(now, &Call{owner: owner{poller: p, conn: conn}}, Task{Token: token, Kind: Activity, Timeout: heartbeatGap})
		l.tasks[token].adopted = true
		return
	}
	if t.poller != nil && t.poller.conn.closed() {
		l.heardFrom(now, conn, t.poller)
	}
	t.conn = conn
	if t.adopted {
		t.limit = now.Add(heartbeatGap)
	}
	t.renew(now)
}

// End notes that the server has taken a task's result, or has refused it for good.
func (l *Ledger) End(now time.Time, token string, outcome Outcome) {
	if t := l.tasks[token]; t != nil {
		l.end(now, t, outcome)
	}
}

// EndActivity notes that a client has ended an activity by its ID. An empty RunID means any run.
func (l *Ledger) EndActivity(now time.Time, id ActivityID) {
	for _, t := range l.tasks {
		own := t.ID
		if id.RunID == "" {
			own.RunID = ""
		}
		if t.Kind == Activity && id.ActivityID != "" && own == id {
			l.end(now, t, Vanished)
		}
	}
}

// Undelivered notes that a task's result did not reach the server. The task counts while the SDK may try again.
func (l *Ledger) Undelivered(now time.Time, token string) {
	if t := l.tasks[token]; t != nil {
		t.deadline = earlier(t.limit, now.Add(replyRetryTime))
	}
}

func (l *Ledger) end(now time.Time, t *task, outcome Outcome) {
	delete(l.tasks, t.Token)
	l.lastTaskEnd = now
	if t.poller == nil {
		return
	}
	s := &t.poller.slots[t.Kind]
	s.processed++
	s.lastTask = now
	switch outcome {
	case Failed:
		s.failed++
	case Vanished:
		s.gauge.surplus = max(0, s.gauge.surplus-1)
	case Completed:
	}
}

// The pauses between two questions to the server about one activity.
const (
	askInDrain   = 5 * time.Second
	askInService = time.Minute
)

// Doubtful returns at most limit activities that the server should be asked about, since they may have been
// completed elsewhere. Outside a drain it leaves out those of a worker whose own count agrees with ours.
func (l *Ledger) Doubtful(now time.Time, limit int) []Task {
	var due []*task
	for _, t := range l.tasks {
		quiet := now.Sub(t.lastSign)
		agreed := t.poller != nil && t.poller.slots[Activity].gauge.agrees()
		if t.ID.WorkflowID != "" && (l.Draining() && quiet >= askInDrain || !agreed && quiet >= askInService) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *task) int { return a.lastSign.Compare(b.lastSign) })
	var tasks []Task
	for _, t := range due[:min(limit, len(due))] {
		t.lastSign = now
		tasks = append(tasks, t.Task)
	}
	return tasks
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
