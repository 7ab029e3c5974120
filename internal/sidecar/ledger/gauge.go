package ledger

import "time"

// settleTime is how long a task may take from the sidecar to the SDK's own count.
const settleTime = 5 * time.Second

// FixedSupplier is the SDKs' name for a fixed number of slots.
const FixedSupplier = "Fixed"

// SDKHeartbeat is what a worker's own heartbeat says.
type SDKHeartbeat struct {
	Worker
	Instance string
	// Overcounts is set for an SDK that may count one used slot too many.
	Overcounts bool
	// Slots is indexed by Kind.
	Slots [kinds]SDKSlots
}

// SDKSlots is the SDK's count of one kind of slot.
type SDKSlots struct {
	Supplier        string
	Used, Available int
}

// gauge is what the SDK's heartbeats have said of one kind of slot.
type gauge struct {
	said SDKSlots
	// These are 0 if unknown. The second is the capacity of an SDK that overcounts, once that is certain.
	capacity, availableWhenIdle int
	// readAt is the time of the last count that can be believed, and used is that count.
	readAt time.Time
	used   int
	// surplus is how many of our tasks the worker no longer held then. They wait to be completed elsewhere.
	surplus int
}

func (g gauge) agrees() bool { return !g.readAt.IsZero() && g.surplus == 0 }

// Observe notes a worker's own heartbeat.
func (l *Ledger) Observe(now time.Time, conn *Conn, heartbeat SDKHeartbeat) {
	p := l.find(func(p *poller) bool {
		return p.Namespace == heartbeat.Namespace && p.Identity == heartbeat.Identity && p.TaskQueue == heartbeat.TaskQueue &&
			(p.instance == heartbeat.Instance || p.instance == "")
	})
	if p == nil {
		p = l.pollerOf(conn, heartbeat.Worker, heartbeat.Instance)
	}
	l.heardFrom(now, conn, p)
	p.mixedGauges = p.mixedGauges || p.gaugeFrom != "" && p.gaugeFrom != heartbeat.Instance
	p.gaugeFrom = heartbeat.Instance

	// In Go, a worker with sessions is three workers that overwrite one count.
	believed := !p.mixedGauges && !l.hasSessions(p)
	idle := believed
	for kind := range kinds {
		used := l.readCapacity(now, p, kind, heartbeat)
		if believed {
			l.readUsed(now, p, kind, used)
		}
		idle = idle && used == 0
	}
	p.inherited = p.inherited && !idle
}

// readCapacity returns the number of used slots, less a false one where that can be told.
//
// With 100 slots, an SDK that overcounts says 1 used and 100 available while idle, and 1 and 99 with one task.
// No SDK reads the two numbers at one instant, so any one sum may be wrong, and none is kept for good.
func (l *Ledger) readCapacity(now time.Time, p *poller, kind Kind, heartbeat SDKHeartbeat) (used int) {
	said, s := heartbeat.Slots[kind], &p.slots[kind]
	g, before := &s.gauge, s.gauge.said
	g.said = said
	if said.Supplier != FixedSupplier || said.Available < 0 || said.Used+said.Available == 0 {
		return said.Used
	}
	g.capacity = said.Used + said.Available
	if !heartbeat.Overcounts {
		return said.Used
	}
	counted := len(l.tasksOf(p, kind, now))
	countedIdle := !p.inherited && counted == 0 && now.Sub(s.lastTask) >= settleTime
	lastTaskEnded := before.Used == 1 && said.Used == 1 && said.Available == before.Available+1
	if said.Used == 0 || countedIdle || lastTaskEnded || g.availableWhenIdle > 0 {
		g.availableWhenIdle = max(g.availableWhenIdle, said.Available)
	}
	if g.availableWhenIdle > 0 {
		g.capacity = g.availableWhenIdle
		return max(said.Used-1, g.capacity-said.Available)
	}
	if !p.inherited && said.Used == counted+1 {
		g.capacity--
	}
	return said.Used
}

// readUsed ends the tasks that the worker has let go of without a reply, as it does for asynchronous completion.
// That takes two idle heartbeats in a row, since a task that waits for the worker's rate limit is in no count.
func (l *Ledger) readUsed(now time.Time, p *poller, kind Kind, used int) {
	g := &p.slots[kind].gauge
	if used == 0 && g.used == 0 && !g.readAt.IsZero() {
		for _, t := range l.tasksOf(p, kind, g.readAt.Add(-settleTime)) {
			l.end(now, t, Vanished)
		}
	}
	g.readAt, g.used = now, used
	g.surplus = max(0, len(l.tasksOf(p, kind, now.Add(-settleTime)))-used)
}

// tasksOf returns the tasks that were delivered no later than a time.
func (l *Ledger) tasksOf(p *poller, kind Kind, by time.Time) []*task {
	var tasks []*task
	for _, t := range l.tasks {
		if t.poller == p && t.Kind == kind && !t.deliveredAt.After(by) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}
