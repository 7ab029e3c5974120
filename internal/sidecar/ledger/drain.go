package ledger

import (
	"fmt"
	"strings"
	"time"
)

// silenceAfterStart is how long a worker that was running before the sidecar may stay silent.
// One with no free slot sends only its heartbeat, once a minute.
const silenceAfterStart = 70 * time.Second

// BeginDrain reports whether this call began it. A drain cannot be undone.
func (l *Ledger) BeginDrain(now time.Time) bool {
	if l.Draining() {
		return false
	}
	l.drainBegan = now
	return true
}

// Draining reports whether the drain has begun. From then on no call may ask for an eager task.
func (l *Ledger) Draining() bool { return !l.drainBegan.IsZero() }

func (l *Ledger) cutOff(now time.Time) bool {
	return l.Draining() && now.Sub(l.drainBegan) >= l.drainTimeout
}

// Progress is what a drain waits for.
type Progress struct {
	Begun, CutOff bool
	// Tasks is indexed by Kind.
	Tasks [kinds]int
	// Calls are open, and may bring tasks.
	Calls int
	// HostQueue is set while one is still served.
	HostQueue bool
	// Inherited is set while a worker may have tasks from before the sidecar started.
	Inherited bool
	// Unheard is set while a worker may be running that has not called since the sidecar started.
	// It matters only to a caller who knows that there is a worker.
	Unheard bool
}

// Progress returns the state of the drain.
func (l *Ledger) Progress(now time.Time) Progress {
	l.expire(now)
	progress := Progress{
		Begun: l.Draining(), CutOff: l.cutOff(now), Calls: l.calls,
		Unheard: !l.heard && now.Sub(l.startedAt) < silenceAfterStart,
	}
	for _, t := range l.tasks {
		progress.Tasks[t.Kind]++
	}
	for _, p := range l.pollers {
		progress.Inherited = progress.Inherited || p.inherited
		progress.HostQueue = progress.HostQueue || l.stillServes(now, p)
	}
	return progress
}

// Drained reports whether the drain has begun and nothing is in flight.
func (p Progress) Drained() bool {
	return p.Begun && p.Tasks == [kinds]int{} && p.Calls == 0 && !p.HostQueue && !p.Inherited
}

// String says what the drain waits for.
func (p Progress) String() string {
	var parts []string
	count := func(n int, one, many string) {
		if n == 1 {
			parts = append(parts, "1 "+one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, many))
		}
	}
	count(p.Tasks[Activity], "activity", "activities")
	count(p.Tasks[Workflow], "workflow task", "workflow tasks")
	count(p.Tasks[Nexus], "Nexus task", "Nexus tasks")
	count(p.Calls, "open poll", "open polls")
	if p.HostQueue {
		parts = append(parts, "a queue of this host")
	}
	if p.Inherited {
		parts = append(parts, "any tasks from before the sidecar restarted")
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}

// Farewell is what the server can be told of a worker when the drain begins.
type Farewell struct {
	Worker
	// StickyQueue is to be unloaded, so that its workflows go to other workers at once.
	StickyQueue string
}

// Farewells returns one for each worker on a shared queue that has a sticky one.
func (l *Ledger) Farewells() []Farewell {
	var farewells []Farewell
	for _, p := range l.pollers {
		if l.mainOf(p) == p && !p.conn.closed() && p.stickyQueue != "" {
			farewells = append(farewells, Farewell{p.Worker, p.stickyQueue})
		}
	}
	return farewells
}
