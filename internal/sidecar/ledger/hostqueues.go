package ledger

import (
	"regexp"
	"strings"
	"time"
)

// hostQueueLinger is how long a drain serves a host queue after the pod's last task.
// Between two activities that must run on one host, nothing is in flight there.
const hostQueueLinger = 10 * time.Second

var uuid = regexp.MustCompile(`(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}`)

func namedForHost(taskQueue, hostName string) bool {
	return hostName != "" && strings.Contains(taskQueue, hostName) || uuid.MatchString(taskQueue)
}

func (p *poller) sameProcess(other *poller) bool {
	return p.Namespace == other.Namespace && p.Identity == other.Identity
}

func (l *Ledger) hasSessions(p *poller) bool {
	return l.find(func(other *poller) bool { return other.startsSessions && p.sameProcess(other) }) != nil
}

// servesSessions is true for the queue that Go names RESOURCE@HOST.
func (l *Ledger) servesSessions(p *poller) bool {
	return !p.startsSessions && strings.Contains(p.TaskQueue, "@") && l.hasSessions(p)
}

// mainOf returns the poller that a host queue counts towards, and for any other queue p itself.
// A host queue is one that only this pod polls, beside a queue that it shares.
func (l *Ledger) mainOf(p *poller) *poller {
	if l.servesSessions(p) {
		return l.find(func(other *poller) bool { return other.startsSessions && p.sameProcess(other) })
	}
	if !p.namedForHost || p.startsSessions {
		return p
	}
	shared := func(other *poller) bool {
		return other.Namespace == p.Namespace && !other.namedForHost && !l.servesSessions(other)
	}
	if main := l.find(func(other *poller) bool { return shared(other) && p.sameProcess(other) }); main != nil {
		return main
	}
	if main := l.find(shared); main != nil {
		return main
	}
	return p
}

// stillServes reports whether a drain lets a poller go on. Only a host queue does, since no other pod can take its tasks.
func (l *Ledger) stillServes(now time.Time, p *poller) bool {
	if l.mainOf(p) == p || l.cutOff(now) {
		return false
	}
	if l.servesSessions(p) {
		for _, t := range l.tasks {
			if t.session || t.adopted {
				return true
			}
		}
		return p.inherited
	}
	return p.inherited || len(l.tasks) > 0 || now.Sub(l.lastTaskEnd) < hostQueueLinger
}

// HostQueues returns the queues that count as this pod's own by their names alone.
func (l *Ledger) HostQueues() []Worker {
	var workers []Worker
	for _, p := range l.pollers {
		if l.mainOf(p) != p && !l.servesSessions(p) {
			workers = append(workers, p.Worker)
		}
	}
	return workers
}

// Shared notes that another worker polls a queue of HostQueues, so that a drain can leave its tasks to that one.
func (l *Ledger) Shared(worker Worker) {
	for _, p := range l.pollers {
		if p.Worker == worker {
			p.namedForHost = false
		}
	}
}
