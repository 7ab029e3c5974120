//go:build e2e

package e2e

import (
	"flag"
	"slices"
	"sync"
	"testing"
)

var atOnce = flag.Int("at-once", 12, "how many tests run at once, if -parallel allows as many")

// turns lets the long tests begin first, so that none is left to run alone at the end. They get
// only two thirds of the places while short ones wait, because they leave the processor idle.
var turns struct {
	mu                   sync.Mutex
	running, runningLong int
	waiting              []*turn // The longest is first.
}

type turn struct {
	// minutes is about how long the test takes, or 0 for a short one.
	minutes int
	begin   chan struct{}
}

// inTurn makes a test parallel, and returns once it may begin.
func inTurn(t *testing.T, minutes int) {
	t.Parallel()
	mine := &turn{minutes, make(chan struct{})}
	turns.mu.Lock()
	turns.waiting = append(turns.waiting, mine)
	slices.SortStableFunc(turns.waiting, func(a, b *turn) int { return b.minutes - a.minutes })
	beginNext()
	turns.mu.Unlock()
	<-mine.begin
	t.Cleanup(func() {
		turns.mu.Lock()
		defer turns.mu.Unlock()
		turns.running, turns.runningLong = turns.running-1, turns.runningLong-min(minutes, 1)
		beginNext()
	})
}

// beginNext needs turns.mu.
func beginNext() {
	if turns.running >= *atOnce || len(turns.waiting) == 0 {
		return
	}
	i := 0
	if turns.runningLong*3 >= *atOnce*2 {
		i = max(0, slices.IndexFunc(turns.waiting, func(t *turn) bool { return t.minutes == 0 }))
	}
	next := turns.waiting[i]
	turns.waiting = slices.Delete(turns.waiting, i, i+1)
	turns.running, turns.runningLong = turns.running+1, turns.runningLong+min(next.minutes, 1)
	close(next.begin)
}
