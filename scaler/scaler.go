// Package scaler samples Temporal in the background, and answers "how many
// pods?" from those samples, however often it is asked.
package scaler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

const (
	// answerTimeout bounds the wait for a read in progress. KEDA's polls have no deadline of their own.
	answerTimeout = 4 * time.Second
	// linger is how long a trigger is sampled after the last question about it.
	linger = 2 * time.Minute
	// DefaultMaxWatches is the default of Options.MaxWatches.
	DefaultMaxWatches = 20_000
)

// ErrTooManyWatches refuses a new trigger once Options.MaxWatches are being sampled.
var ErrTooManyWatches = errors.New("too many triggers are being watched")

// Options configure a Scaler.
type Options struct {
	Dial Dial
	// Interval is the pause between two rounds of reads.
	Interval   time.Duration
	MaxWatches int
	Log        *slog.Logger
	// OnChange, if set, is called when a trigger's decision, its version's
	// status or the set of its busy workers changes. A first decision that a
	// drained version sleeps is no change. It must not block.
	OnChange func(Report)
	// OnWake, if set, hears how long the oldest task had waited when it woke a version.
	OnWake func(waited time.Duration)
}

// Ref names a ScaledObject.
type Ref struct{ Namespace, Name string }

// Request is one trigger of one ScaledObject.
type Request struct {
	Ref     Ref
	Trigger trigger.Trigger
}

// Report is a decision with all that led to it.
type Report struct {
	Request
	Sample policy.Sample
	// Decision is meaningful only if Err is nil.
	Decision policy.Decision
	Err      error
}

// Scaler is safe for concurrent use.
type Scaler struct {
	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	loops   sync.WaitGroup

	mu          sync.Mutex // guards the fields below; taken before a deployment's own
	deployments map[deploymentKey]*deployment
	watches     int
}

// New returns a Scaler that samples until Close.
func New(options Options) *Scaler {
	if options.MaxWatches == 0 {
		options.MaxWatches = DefaultMaxWatches
	}
	s := &Scaler{options: options, deployments: map[deploymentKey]*deployment{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.loops.Go(s.expireWatches)
	return s
}

// Close stops all sampling.
func (s *Scaler) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.loops.Wait()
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

// Decide is Peek, but waits a bounded time for reads that the answer depends on.
func (s *Scaler) Decide(ctx context.Context, request Request) Report {
	w, err := s.watch(request)
	if err != nil {
		return Report{Request: request, Err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for {
		report, updated := w.report(request)
		if !errors.Is(report.Err, policy.ErrPending) {
			return report
		}
		select {
		case <-updated:
		case <-ctx.Done():
			return report
		}
	}
}

// Follow calls visit with a report now and after every new sample, until ctx
// ends or a callback fails. It asks current for the request each time, and
// returns nil when ctx ends.
func (s *Scaler) Follow(ctx context.Context, current func() (Request, error), visit func(Report) error) error {
	renew := time.NewTicker(linger / 4)
	defer renew.Stop()
	for {
		request, err := current()
		if err != nil {
			return err
		}
		w, err := s.watch(request)
		if err != nil {
			return err
		}
		report, updated := w.report(request)
		if err := visit(report); err != nil {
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

// Reports returns the latest report on every watched trigger that match accepts.
func (s *Scaler) Reports(match func(Request) bool) []Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reports []Report
	for _, d := range s.deployments {
		reports = d.appendReports(reports, match)
	}
	return reports
}

func (s *Scaler) watch(request Request) (*watch, error) {
	key := deploymentKey{source: request.Trigger.Source, name: request.Trigger.DeploymentName}
	if key.source.Connection != "" {
		key.kubeNamespace = request.Ref.Namespace
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.deployments[key]
	if d != nil {
		if w := d.renew(request); w != nil {
			return w, nil
		}
	}
	if err := s.ctx.Err(); err != nil {
		return nil, fmt.Errorf("the scaler is stopping: %w", err)
	}
	if s.watches >= s.options.MaxWatches {
		return nil, fmt.Errorf("%w: the limit is %d", ErrTooManyWatches, s.options.MaxWatches)
	}
	if d == nil {
		d = newDeployment(key, s.options)
		s.deployments[key] = d
		defer d.start(s.ctx, &s.loops)
	}
	s.watches++
	return d.add(request), nil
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
	s.watches = 0
	for key, d := range s.deployments {
		left := d.expire(unusedSince)
		if left == 0 {
			d.stop()
			delete(s.deployments, key)
		}
		s.watches += left
	}
}
