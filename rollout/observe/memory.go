package observe

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// observationGap is the longest time without a look at Temporal that still counts as watching.
const observationGap = time.Minute

// Memory is what a process knows about one rollout beyond its objects. Losing it costs
// only time. Passes of one rollout never overlap, so only Orphaned needs protection.
type Memory struct {
	// Orphaned is set once a deletion with --cascade=orphan has been seen, and Marked once the marker has.
	Orphaned atomic.Bool
	Marked   bool
	Answers  workload.Answers
	// Copied has, by build ID, the revision whose copies were last found in order.
	Copied map[string]types.UID
	// These are the time for old builds: to read their records, their work and their counts of workflows, to find why work cannot run, and to act on them.
	VersionReads, WorkReads, PinnedReads, Diagnoses, Writes Allowance
	DepartureFailingSince                                   time.Time

	identity                     string
	observingSince, lastObserved time.Time
	absentSince                  time.Time
	// release is the spec's generation with its config.
	release unchanged[string]
	// pools are by the name of their objects.
	pools   map[string]*poolMemory
	ignored map[temporal.QueueID]aged[plan.IgnoredQueue]
	// These are by build ID.
	foreign map[string]aged[plan.ForeignVersion]
	pinned  map[string]pinnedCount
	scans   map[string]scan

	look      recent[plan.Reading[plan.Health]]
	strangers recent[[]temporal.Poller]
	checks    recent[map[string]plan.CheckResult]
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory {
	return &Memory{
		Answers: workload.Answers{}, Copied: map[string]types.UID{},
		pools: map[string]*poolMemory{}, pinned: map[string]pinnedCount{}, scans: map[string]scan{},
		foreign: map[string]aged[plan.ForeignVersion]{}, ignored: map[temporal.QueueID]aged[plan.IgnoredQueue]{},
	}
}

// unchanged times how long a value has been the same.
type unchanged[T comparable] struct {
	value T
	at    time.Time
}

func (u *unchanged[T]) since(now time.Time, value T) time.Time {
	if u.at.IsZero() || value != u.value {
		u.value, u.at = value, now
	}
	return u.at
}

// noteLook notes an answer from Temporal.
func (m *Memory) noteLook(now time.Time, deployment temporal.Deployment) {
	if now.Sub(m.lastObserved) > observationGap {
		m.observingSince = now
	}
	m.lastObserved, m.absentSince = now, cmp.Or(m.absentSince, now)
	if deployment.Exists {
		m.absentSince = time.Time{}
	}
}

const (
	// The time that one pass has for old builds, while its target waits and while it does not.
	inAHurry = time.Second
	atRest   = 20 * time.Second
	// pauseAfterOverrun is how long passes in a hurry leave out old builds that have proved slow.
	pauseAfterOverrun = 15 * time.Second
)

// Allowance bounds the time that passes spend on old builds, so that slow calls about those never hold up the target.
type Allowance struct {
	// turn is where the next pass begins. Otherwise one slow build would starve all after it.
	turn        int
	pausedUntil time.Time
}

// Spend calls do with each number below n, while time is left and ctx lasts, and reports whether
// it came to all. The context that do gets ends with that time.
func (a *Allowance) Spend(ctx context.Context, hurry bool, n int, do func(ctx context.Context, i int)) (finished bool) {
	limit := atRest
	if hurry {
		limit = inAHurry
	}
	if n == 0 || (hurry && time.Now().Before(a.pausedUntil)) {
		return n == 0
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done := 0
	for ; done < n && ctx.Err() == nil; done++ {
		do(ctx, (a.turn+done)%n)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		a.turn, a.pausedUntil = (a.turn+done)%n, time.Now().Add(pauseAfterOverrun)
	}
	return done == n
}
