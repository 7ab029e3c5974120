// Package scaler samples Temporal in the background, and answers "how many
// pods?" from those samples, however often it is asked.
//
// It holds the goroutines and the locks. What to read is chosen by package schedule,
// what the reads mean by package evidence, and the size by package policy.
package scaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

const (
	// answerTimeout bounds the wait for a read in progress. KEDA's polls have no deadline of their own.
	answerTimeout = 4 * time.Second
	// maxWaitingCalls bounds the calls that wait so. Each holds a goroutine and its request.
	maxWaitingCalls = 1000
	// linger is how long a trigger is sampled after the last question about it.
	linger = 2 * time.Minute
	// DefaultMaxTriggers is the default of Options.MaxTriggers. That many fit in the chart's memory.
	DefaultMaxTriggers = 5000
)

// ErrTooManyTriggers refuses a new trigger of a Kubernetes namespace that has had its share of Options.MaxTriggers.
var ErrTooManyTriggers = errors.New("too many triggers")

// Options configure a Scaler.
type Options struct {
	Dial Dial
	// Interval is the pause between two rounds of reads.
	Interval time.Duration
	// MaxTriggers is shared among Kubernetes namespaces by the rule of fair.Quota.
	MaxTriggers int
	Log         *slog.Logger
	// OnChange, if set, is called when a trigger's decision, its version's
	// status or the set of pods that must stay changes. A first decision that a
	// drained version sleeps is no change. It must not block.
	OnChange func(Report)
	// OnPool, if set, is called when a ScaledObject has a new trigger, and when any of their outcomes changes.
	// It must not block, and must lead to a call of SetPool: until the first, no answer is zero.
	OnPool func(Ref)
	// OnWake, if set, hears how long the oldest task had waited when it woke a version.
	OnWake func(waited time.Duration)
}

// Scaler is safe for concurrent use.
type Scaler struct {
	options  Options
	ctx      context.Context
	cancel   context.CancelFunc
	expiring sync.WaitGroup
	rounds   *rounds
	lists    *workerLists
	searches *activitySearches

	triggers, waitingCalls *fair.Quota

	mu      sync.Mutex // guards the fields below; taken before a group's own
	groups  map[groupKey]*group
	watches map[Ref][]*watch
}

// New returns a Scaler that samples until Close.
func New(options Options) *Scaler {
	s := &Scaler{
		options: options, rounds: newRounds(), groups: map[groupKey]*group{}, watches: map[Ref][]*watch{},
		triggers: fair.NewQuota(cmp.Or(options.MaxTriggers, DefaultMaxTriggers)), waitingCalls: fair.NewQuota(maxWaitingCalls),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.lists = &workerLists{ctx: s.ctx, next: map[listKey]*pendingList{}}
	s.searches = &activitySearches{byNamespace: map[listKey]*namespaceSearch{}}
	s.expiring.Go(s.expireWatches)
	return s
}

// MaxTriggers returns the limit that is in force.
func (s *Scaler) MaxTriggers() int { return s.triggers.Limit() }

// Close stops all sampling.
func (s *Scaler) Close() {
	s.mu.Lock()
	s.cancel()
	for _, g := range s.groups {
		g.stop()
	}
	s.mu.Unlock()
	s.expiring.Wait()
	s.rounds.wait()
	s.lists.running.Wait()
}

// Peek reports on a trigger without waiting, and starts sampling its version if need be.
func (s *Scaler) Peek(request Request) Report {
	w, err := s.watch(request)
	if err != nil {
		return Report{Request: request, Err: err}
	}
	report, _ := w.report(request)
	return report
}

// Decide is Peek, but waits a bounded time for reads that the answer depends on, unless too many calls do.
func (s *Scaler) Decide(ctx context.Context, request Request) Report {
	w, err := s.watch(request)
	if err != nil {
		return Report{Request: request, Err: err}
	}
	report, updated := w.report(request)
	if !errors.Is(report.Err, evidence.ErrPending) || !s.waitingCalls.Take(request.Ref.Namespace, 1) {
		return report
	}
	defer s.waitingCalls.Release(request.Ref.Namespace, 1)
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for errors.Is(report.Err, evidence.ErrPending) {
		select {
		case <-updated:
			report, updated = w.report(request)
		case <-ctx.Done():
			return report
		}
	}
	return report
}

// Follow calls visit with a report now and after every new sample, until ctx
// ends or a callback fails. It asks current for the request each time, and
// returns nil when ctx ends.
func (s *Scaler) Follow(ctx context.Context, current func() (Request, error), visit func(Report) error) error {
	renew := time.NewTicker(linger / 4)
	defer renew.Stop()
	for {
		updated, err := s.followOnce(current, visit)
		if err != nil {
			return err
		}
		select {
		case <-updated:
		case <-renew.C:
		case <-ctx.Done():
			return nil
		}
	}
}

// followOnce keeps the report off the stack of Follow, which thousands of streams wait in.
func (s *Scaler) followOnce(current func() (Request, error), visit func(Report) error) (updated <-chan struct{}, err error) {
	request, err := current()
	if err != nil {
		return nil, err
	}
	w, err := s.watch(request)
	if err != nil {
		return nil, err
	}
	report, updated := w.report(request)
	return updated, visit(report)
}

// Reports returns what every watched trigger that match accepts would be told now, in no order.
// It changes nothing, and holds no lock while it matches or decides.
func (s *Scaler) Reports(match func(Request) bool) []Report {
	s.mu.Lock()
	groups := slices.Collect(maps.Values(s.groups))
	s.mu.Unlock()
	var reports []Report
	for _, g := range groups {
		for _, c := range g.copyWatches() {
			if match(c.request) {
				reports = append(reports, c.report())
			}
		}
	}
	return reports
}

// watch returns the request's watch, and makes one if need be.
func (s *Scaler) watch(request Request) (*watch, error) {
	key := groupOf(request)
	s.mu.Lock()
	g := s.groups[key]
	s.mu.Unlock()
	if w := g.renew(request); w != nil {
		return w, nil
	}
	w, err := s.addWatch(key, request)
	if err == nil && s.options.OnPool != nil {
		s.options.OnPool(request.Ref)
	}
	return w, err
}

func (s *Scaler) addWatch(key groupKey, request Request) (*watch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.groups[key]
	if w := g.renew(request); w != nil {
		return w, nil // Another call has added it meanwhile.
	}
	if err := s.ctx.Err(); err != nil {
		return nil, fmt.Errorf("the scaler is stopping: %w", err)
	}
	if !s.triggers.Take(key.kubeNamespace, request.Places()) {
		return nil, fmt.Errorf("%w: namespace %q has %d of the %d that --max-triggers allows, and the rest is taken or kept for other namespaces",
			ErrTooManyTriggers, key.kubeNamespace, s.triggers.Held(key.kubeNamespace), s.triggers.Limit())
	}
	if g == nil {
		g = s.newGroup(key)
		s.groups[key] = g
	}
	w := g.add(request)
	s.watches[request.Ref] = append(s.watches[request.Ref], w)
	return w, nil
}

func (s *Scaler) expireWatches() {
	tick := time.NewTicker(linger / 8)
	defer tick.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case now := <-tick.C:
			s.expire(now.Add(-linger))
		}
	}
}

func (s *Scaler) expire(unusedSince time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, g := range s.groups {
		dropped, empty := g.expire(unusedSince)
		for w, request := range dropped {
			s.triggers.Release(key.kubeNamespace, request.Places())
			if s.watches[request.Ref] = slices.DeleteFunc(s.watches[request.Ref], func(other *watch) bool { return other == w }); len(s.watches[request.Ref]) == 0 {
				delete(s.watches, request.Ref)
			}
		}
		if empty {
			g.stop()
			delete(s.groups, key)
		}
	}
}
