// Package ledger counts the tasks in flight in one pod, and decides what a drain lets through and when it ends.
//
// It is pure: the caller tells it what passed through the sidecar, and when. It is not safe for concurrent use.
// Where it cannot tell whether a task still runs, it counts the task.
package ledger

import (
	"slices"
	"time"
)

const (
	// reconnectTime is how long a worker whose connection has closed has to come back.
	reconnectTime = 10 * time.Second
	// forgetAfter is how long a worker with no task is reported after its last call.
	forgetAfter = 5 * time.Minute
)

// Kind is a kind of slot. A query takes a workflow slot.
type Kind int

// The kinds of slot.
const (
	Workflow Kind = iota
	Activity
	Nexus
	kinds
)

// Worker says who polls, and what. A sticky queue, and the queue that starts sessions, go by the name of their normal queue.
type Worker struct {
	Namespace, TaskQueue, Identity string
	// These are empty for an unversioned worker.
	DeploymentName, BuildID string
}

// Conn is a connection from a process in the pod. Start with the zero value.
type Conn struct {
	greeted  bool
	closedAt time.Time
}

// Poll is a request for a task.
type Poll struct {
	Worker
	Kind Kind
	// Instance is the SDK's key for the worker. Older SDKs send none.
	Instance string
	// StickyQueue is set on a poll of a sticky queue.
	StickyQueue string
	// StartsSessions is set on a poll of the queue that starts sessions.
	StartsSessions bool
}

// Call is a call that is open at the server, and whose answer may bring tasks.
type Call struct {
	owner
	poll *Poll // Nil unless the call is a poll.
}

// owner says whose a call or a task is.
type owner struct {
	// poller is nil while the worker is unknown, as it is if an eager start comes before its first poll.
	poller *poller
	// These matter only then.
	conn                 *Conn
	namespace, taskQueue string
}

// resolve looks for the poller of an owner that has none, or whose poller has been forgotten.
func (l *Ledger) resolve(o *owner) {
	if !slices.Contains(l.pollers, o.poller) {
		o.poller = l.find(func(p *poller) bool {
			return p.conn == o.conn && p.Namespace == o.namespace && p.TaskQueue == o.taskQueue
		})
	}
}

// poller is one worker of the SDK, on one queue.
type poller struct {
	Worker
	instance    string
	conn        *Conn
	lastCall    time.Time
	stickyQueue string
	slots       [kinds]slots

	startsSessions bool
	// namedForHost is set if the queue's name suggests that no other pod polls it, until another is seen to.
	namedForHost bool
	// inherited is set while the worker may have tasks that it took before this sidecar started.
	inherited bool
	// stopped is set once the worker has told the server that it stops.
	stopped bool
	// reported is set once the server has been told of the worker, or that has been tried.
	reported bool

	// gaugeFrom is the instance whose heartbeats have passed, and mixedGauges is set if there were several.
	gaugeFrom   string
	mixedGauges bool
}

// slots is what is known of a poller's slots of one kind.
type slots struct {
	polled             bool
	polls, stickyPolls int
	lastPoll           time.Time
	lastTask           time.Time
	processed, failed  int64
	// inferred is the number of tasks at which the worker stopped polling, or 0.
	inferred int
	gauge    gauge
}

// Ledger is the state of one sidecar.
type Ledger struct {
	hostName     string
	startedAt    time.Time
	drainTimeout time.Duration

	pollers []*poller
	tasks   map[string]*task // By token.
	calls   int
	// heard is set once any worker has made itself known.
	heard       bool
	lastTaskEnd time.Time
	drainBegan  time.Time
}

// New returns the ledger of a sidecar that starts now.
func New(now time.Time, hostName string, drainTimeout time.Duration) *Ledger {
	return &Ledger{hostName: hostName, startedAt: now, drainTimeout: drainTimeout, tasks: map[string]*task{}}
}

// Greet notes a call of GetSystemInfo, with which every SDK begins. A worker that polls
// without it was running before this sidecar started, and may have tasks that nobody counted.
func (l *Ledger) Greet(conn *Conn) { conn.greeted, l.heard = true, true }

// Disconnect notes that a connection has closed.
func (l *Ledger) Disconnect(now time.Time, conn *Conn) { conn.closedAt = now }

func (c *Conn) closed() bool { return !c.closedAt.IsZero() }

func (c *Conn) lost(now time.Time) bool { return c.closed() && now.Sub(c.closedAt) >= reconnectTime }

// OpenPoll returns nil if the poll must not reach the server.
func (l *Ledger) OpenPoll(now time.Time, conn *Conn, poll Poll) *Call {
	p := l.pollerOf(conn, poll.Worker, poll.Instance)
	l.heardFrom(now, conn, p)
	p.stopped = false
	p.startsSessions = p.startsSessions || poll.StartsSessions
	if poll.StickyQueue != "" {
		p.stickyQueue = poll.StickyQueue
	}
	p.slots[poll.Kind].polled = true
	if l.Draining() && !l.stillServes(now, p) {
		return nil
	}
	p.countPoll(now, &poll, +1)
	l.calls++
	return &Call{owner: owner{poller: p, conn: conn}, poll: &poll}
}

// OpenCompletion opens the completion of a workflow task, which may bring the next one and eager activities.
func (l *Ledger) OpenCompletion(conn *Conn, token string) *Call {
	l.calls++
	call := new(Call)
	if t := l.tasks[token]; t != nil {
		call.owner = t.owner
	}
	call.conn = conn
	return call
}

// OpenEagerStart opens the start of a workflow that asks for its first task. It returns nil if the start must not ask.
func (l *Ledger) OpenEagerStart(conn *Conn, namespace, taskQueue string) *Call {
	if l.Draining() {
		return nil
	}
	l.calls++
	return &Call{owner: owner{conn: conn, namespace: namespace, taskQueue: taskQueue}}
}

// Close ends a call, with the tasks that it brought. Every call must be closed once.
func (l *Ledger) Close(now time.Time, call *Call, tasks ...Task) {
	l.calls--
	if call.poll != nil {
		call.poller.countPoll(now, call.poll, -1)
	}
	for _, t := range tasks {
		l.add(now, call, t)
	}
}

// Stop notes that a worker has told the server that it stops. Its tasks may still run.
func (l *Ledger) Stop(namespace, identity, instance string) {
	for _, p := range l.pollers {
		if p.Namespace == namespace && p.Identity == identity && instance != "" && p.instance == instance {
			p.stopped = true
		}
	}
}

func (p *poller) countPoll(now time.Time, poll *Poll, change int) {
	s := &p.slots[poll.Kind]
	s.lastPoll = now
	if poll.StickyQueue != "" {
		s.stickyPolls += change
	} else {
		s.polls += change
	}
}

func (p *poller) polling() bool {
	return slices.ContainsFunc(p.slots[:], func(s slots) bool { return s.polls+s.stickyPolls > 0 })
}

func (l *Ledger) find(match func(*poller) bool) *poller {
	if i := slices.IndexFunc(l.pollers, match); i >= 0 {
		return l.pollers[i]
	}
	return nil
}

func (l *Ledger) pollerOf(conn *Conn, worker Worker, instance string) *poller {
	// Some SDKs name the instance in heartbeats only.
	p := l.find(func(p *poller) bool {
		return p.Worker == worker && (p.instance == instance || instance == "" && !p.hasPolled())
	})
	if p == nil {
		p = &poller{Worker: worker, conn: conn, inherited: !conn.greeted, namedForHost: namedForHost(worker.TaskQueue, l.hostName)}
		l.pollers, l.heard = append(l.pollers, p), true
		for _, t := range l.tasks {
			l.resolve(&t.owner)
		}
	}
	p.instance = instance
	return p
}

func (p *poller) hasPolled() bool {
	return slices.ContainsFunc(p.slots[:], func(s slots) bool { return s.polled })
}

// heardFrom lets a worker that has reconnected keep its tasks.
func (l *Ledger) heardFrom(now time.Time, conn *Conn, p *poller) {
	p.lastCall = now
	if !conn.closed() {
		p.conn = conn
	}
}

// expire drops the tasks that have timed out or lost their worker, and the workers that have gone.
func (l *Ledger) expire(now time.Time) {
	busy := map[*poller]bool{}
	for _, t := range l.tasks {
		switch {
		case t.connection().lost(now):
			l.end(now, t, Failed)
		case now.Before(t.deadline):
			busy[t.poller] = true
		case t.Kind == Workflow:
			// SDKs report only the first of a row of failures, and let the others time out.
			l.end(now, t, Failed)
		default:
			l.end(now, t, Vanished)
		}
	}
	for _, p := range slices.Clone(l.pollers) {
		// By now a task from before the start has had as long as any drain would give it.
		if now.Sub(l.startedAt) >= l.drainTimeout {
			p.inherited = false
		}
		silent := p.stopped || now.Sub(p.lastCall) >= forgetAfter
		if !busy[p] && !p.polling() && (p.conn.lost(now) || !p.inherited && (silent || p.conn.closed())) {
			l.forget(p)
		}
	}
}

// forget leaves a poller's totals with another of the same report, whose totals must not fall.
func (l *Ledger) forget(p *poller) {
	reportedAs := l.mainOf(p).Worker
	l.pollers = slices.DeleteFunc(l.pollers, func(other *poller) bool { return other == p })
	if heir := l.find(func(other *poller) bool { return other.Worker == reportedAs }); heir != nil {
		for kind := range kinds {
			heir.slots[kind].processed += p.slots[kind].processed
			heir.slots[kind].failed += p.slots[kind].failed
		}
	}
}
