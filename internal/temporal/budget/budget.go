// Package budget rations calls to one Temporal namespace, whose rate limits are
// shared with every other client of that namespace.
package budget

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Class is a group of calls that share one of Temporal's limits.
type Class string

// The classes of call.
const (
	DeploymentRead Class = "deployment-read"
	QueueRead      Class = "queue-read"
	Visibility     Class = "visibility"
	Write          Class = "write"
)

// Limits holds the calls per second for each class.
type Limits struct {
	DeploymentReads, QueueReads, Visibility, Writes float64
}

// DefaultLimits stays within half of a self-hosted server's default limits.
func DefaultLimits() Limits {
	return Limits{DeploymentReads: 20, QueueReads: 200, Visibility: 5, Writes: 5}
}

// Share returns one replica's part of the limits.
func (l Limits) Share(replicas int) Limits {
	n := float64(replicas)
	return Limits{l.DeploymentReads / n, l.QueueReads / n, l.Visibility / n, l.Writes / n}
}

// Priority says how a call competes for the budget.
type Priority int

const (
	// Routine calls wait their turn, and together leave room for Urgent ones.
	Routine Priority = iota
	// Urgent calls serve a wake or a rollout, and pass waiting Routine calls.
	Urgent
	// Bulk calls come in floods. Only a few wait among the Routine ones, and the rest soon give up.
	Bulk
	// Spare calls are made only if they need not wait.
	Spare
)

// Optional reports whether ErrSpent is an expected answer to a call of this priority.
func (p Priority) Optional() bool { return p == Bulk || p == Spare }

type priorityKey struct{}

// WithPriority sets the priority of the calls made with the returned context.
func WithPriority(ctx context.Context, p Priority) context.Context {
	return context.WithValue(ctx, priorityKey{}, p)
}

// PriorityOf returns the priority of the calls made with ctx.
func PriorityOf(ctx context.Context) Priority {
	priority, _ := ctx.Value(priorityKey{}).(Priority)
	return priority
}

// ErrSpent means that the budget had no room for a call, which was not made.
var ErrSpent = errors.New("the call budget for this Temporal namespace is spent")

const (
	routineShare = 0.75
	// bulkPlaces is how many Bulk calls wait among the Routine ones. The others wait bulkPatience for a place.
	bulkPlaces   = 8
	bulkPatience = time.Second
	// When Temporal throttles a class its rate halves, down to minShare, and
	// then climbs back to the full rate over recoveryTime.
	minShare     = 1.0 / 16
	recoveryTime = time.Minute
)

// Budget admits the calls to one namespace. It is safe for concurrent use.
type Budget struct {
	buckets map[Class]*bucket
}

// New returns a budget with the given limits, all of which must be positive.
func New(l Limits) *Budget {
	return &Budget{buckets: map[Class]*bucket{
		DeploymentRead: newBucket(l.DeploymentReads),
		QueueRead:      newBucket(l.QueueReads),
		Visibility:     newBucket(l.Visibility),
		Write:          newBucket(l.Writes),
	}}
}

// Wait blocks until a call may be made. It returns ErrSpent at once if that would outlast ctx.
func (b *Budget) Wait(ctx context.Context, class Class) error {
	bucket := b.buckets[class]
	bucket.recover(time.Now())
	if bucket.admit(ctx, PriorityOf(ctx)) {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return fmt.Errorf("%w (class %s)", ErrSpent, class)
}

// Throttled slows a class down, after Temporal refused one of its calls.
func (b *Budget) Throttled(class Class) { b.buckets[class].backOff(time.Now()) }

// bucket limits one class. Routine calls queue in front of total, so that an
// Urgent call never finds a long line there.
type bucket struct {
	perSecond      float64
	total, routine *rate.Limiter
	bulk           chan struct{}

	mu          sync.Mutex // guards the fields below
	share       float64    // of perSecond, just after throttledAt
	throttledAt time.Time
}

func newBucket(perSecond float64) *bucket {
	burst := max(int(math.Ceil(perSecond/4)), 2)
	return &bucket{
		perSecond: perSecond,
		total:     rate.NewLimiter(rate.Limit(perSecond), burst),
		routine:   rate.NewLimiter(rate.Limit(perSecond*routineShare), burst),
		bulk:      make(chan struct{}, bulkPlaces),
		share:     1,
	}
}

func (b *bucket) admit(ctx context.Context, priority Priority) bool {
	switch priority {
	case Urgent:
		return b.total.Wait(ctx) == nil
	case Bulk:
		return b.admitBulk(ctx)
	case Spare:
		return b.total.Tokens() >= 1 && b.routine.Allow() && b.total.Allow()
	default:
		return b.routine.Wait(ctx) == nil && b.total.Wait(ctx) == nil
	}
}

// admitBulk never refuses in less than bulkPatience, so its caller can try again at once.
func (b *bucket) admitBulk(ctx context.Context) bool {
	patience := time.After(bulkPatience)
	select {
	case b.bulk <- struct{}{}:
		defer func() { <-b.bulk }()
		if b.admit(ctx, Routine) {
			return true
		}
		<-patience
	case <-patience:
	}
	return false
}

func (b *bucket) backOff(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Calls that were in flight together are refused together, and count once.
	if now.Sub(b.throttledAt) < time.Second {
		return
	}
	b.share, b.throttledAt = max(b.shareAt(now)/2, minShare), now
	b.setShare(now, b.share)
}

func (b *bucket) recover(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setShare(now, b.shareAt(now))
}

func (b *bucket) shareAt(now time.Time) float64 {
	return min(b.share+now.Sub(b.throttledAt).Seconds()/recoveryTime.Seconds(), 1)
}

func (b *bucket) setShare(now time.Time, share float64) {
	b.total.SetLimitAt(now, rate.Limit(b.perSecond*share))
	b.routine.SetLimitAt(now, rate.Limit(b.perSecond*share*routineShare))
}
