//go:build e2e

package e2e

import (
	"flag"
	"slices"
	"sync"
	"testing"
)

var atOnce = flag.Int("at-once", 12, "how many tests run at once, if -parallel allows as many; a long one counts as half")

// turns lets the longest tests begin first, so that none is left to run alone at the end.
// Long tests mostly wait, so they fill only half of the places while others could use the processor.
var turns struct {
	mu          sync.Mutex
	short, long int     // These are running.
	waiting     []*turn // The longest is first.
}

type turn struct {
	minutes int
	begin   chan struct{}
}

func (t *turn) isShort() bool { return t.minutes < 2 }

func (t *turn) count() *int {
	if t.isShort() {
		return &turns.short
	}
	return &turns.long
}

// inTurn makes a test parallel, and returns once it may begin. minutes is about how long it takes.
func inTurn(t *testing.T, minutes int) {
	mine := &turn{minutes, make(chan struct{})}
	t.Parallel()
	changeTurns(func() {
		turns.waiting = append(turns.waiting, mine)
		slices.SortStableFunc(turns.waiting, func(a, b *turn) int { return b.minutes - a.minutes })
	})
	<-mine.begin
	t.Cleanup(func() { changeTurns(func() { *mine.count()-- }) })
}

// changeTurns makes a change, and then begins the tests for which there is room.
func changeTurns(change func()) {
	turns.mu.Lock()
	defer turns.mu.Unlock()
	change()
	for len(turns.waiting) > 0 && turns.short+turns.long/2 < *atOnce {
		i := 0
		if turns.long >= *atOnce {
			i = max(0, slices.IndexFunc(turns.waiting, (*turn).isShort))
		}
		next := turns.waiting[i]
		turns.waiting = slices.Delete(turns.waiting, i, i+1)
		*next.count()++
		close(next.begin)
	}
}
