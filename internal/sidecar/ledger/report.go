package ledger

import (
	"slices"
	"time"
)

// fullAfter is how long a worker with tasks must go without a poll to count as full.
const fullAfter = 2 * time.Second

// Report is the state of one worker, with its host queues.
type Report struct {
	Worker
	// Slots is indexed by Kind.
	Slots [kinds]Slots
}

// Slots is the state of one kind of slot.
type Slots struct {
	// Polled is false for a kind that the worker has never asked for.
	Polled bool
	Used   int
	// Capacity is 0 if it is unknown or not fixed.
	Capacity int
	// Supplier is the SDK's name for what limits the slots, if it has said.
	Supplier           string
	Polls, StickyPolls int
	// Processed includes Failed.
	Processed, Failed int64
}

// Reports returns one report for each worker, in the order of their first calls.
func (l *Ledger) Reports(now time.Time) []Report {
	l.expire(now)
	counts := map[*poller][kinds]int{}
	for _, t := range l.tasks {
		count := counts[t.poller]
		count[t.Kind]++
		counts[t.poller] = count
	}
	var reports []Report
	for _, p := range l.pollers {
		main := l.mainOf(p)
		i := slices.IndexFunc(reports, func(r Report) bool { return r.Worker == main.Worker })
		if i < 0 {
			i, reports = len(reports), append(reports, Report{Worker: main.Worker})
		}
		for kind := range kinds {
			own, sum := &p.slots[kind], &reports[i].Slots[kind]
			used := max(0, counts[p][kind]-own.gauge.surplus)
			if p.inherited {
				used = max(used, own.gauge.used)
			}
			sum.Polled = sum.Polled || own.polled
			sum.Used += used
			sum.Processed += own.processed
			sum.Failed += own.failed
			// An open poll of a host queue does not show that the worker takes shared work.
			if p == main && !p.conn.closed() {
				sum.Polls += own.polls
				sum.StickyPolls += own.stickyPolls
				sum.Supplier = own.gauge.said.Supplier
				sum.Capacity += l.capacity(now, p, kind, used)
			}
		}
	}
	return reports
}

// Sent notes that reports have gone to the server, or that this has failed.
func (l *Ledger) Sent(reports []Report) {
	for _, p := range l.pollers {
		main := l.mainOf(p)
		p.reported = p.reported || slices.ContainsFunc(reports, func(r Report) bool { return r.Worker == main.Worker })
	}
}

// Unreported is true for a poll whose worker has been in no report that was sent.
func (c *Call) Unreported() bool { return !c.poller.reported }

// capacity takes the SDK's word. Until there is one, a worker that has stopped polling is taken to be full.
func (l *Ledger) capacity(now time.Time, p *poller, kind Kind, used int) int {
	s := &p.slots[kind]
	if s.gauge.capacity > 0 || s.gauge.said.Supplier != "" && s.gauge.said.Supplier != FixedSupplier {
		return s.gauge.capacity
	}
	polling := s.polls+s.stickyPolls > 0
	switch {
	case polling && used >= s.inferred:
		s.inferred = 0
	case !polling && used > 0 && now.Sub(s.lastPoll) >= fullAfter && !l.Draining() && !p.inherited:
		s.inferred = max(s.inferred, used)
	}
	return s.inferred
}
