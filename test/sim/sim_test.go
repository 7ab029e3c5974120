package sim

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	seed        = flag.Uint64("seed", 1, "the first seed, or the one to replay")
	seeds       = flag.Uint64("seeds", 20, "how many seeds to play")
	explore     = flag.Duration("explore", 0, "play fresh seeds for this long instead")
	survey      = flag.Bool("survey", false, "go on after a failure, and shrink none")
	unversioned = flag.Bool("unversioned", false, "skip the seeds that have a rollout")
	events      = flag.String("events", "", "the numbers of the events to replay, with commas between; the default is all")
)

func TestStories(t *testing.T) {
	// A story keeps 2 MB and allocates 30, so the usual pace of collection takes a third of the time.
	usual := debug.SetGCPercent(1500)
	t.Cleanup(func() { debug.SetGCPercent(usual) })
	first, deadline := *seed, time.Now().Add(*explore)
	more := func(n uint64) bool { return n < *seeds }
	if *explore > 0 {
		first, more = uint64(time.Now().UnixNano()), func(uint64) bool { return time.Now().Before(deadline) }
	}
	var started, played atomic.Uint64
	t.Cleanup(func() { t.Logf("Played %d seeds from %d", played.Load(), first) })
	for worker := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint(worker), func(worker *testing.T) {
			worker.Parallel()
			for n := started.Add(1) - 1; more(n) && (*survey || !t.Failed()); n = started.Add(1) - 1 {
				if !*unversioned || isUnversioned(first+n) {
					requireSound(worker, draw(first+n))
					played.Add(1)
				}
			}
		})
	}
}

// requireSound fails with the shortest story that breaks the same invariant.
func requireSound(t *testing.T, s story) {
	found := play(t, s).violation
	if found == nil {
		return
	}
	if *survey {
		t.Errorf("Seed %d: %.200s", s.seed, found)
		return
	}
	s = s.shrink(func(shorter story) bool {
		again := play(t, shorter).violation
		if same := again != nil && again.invariant == found.invariant; !same {
			return false
		}
		found = again
		return true
	})
	t.Errorf("%s\n%s", found, s)
}

func TestReplay(t *testing.T) {
	s := draw(*seed).only(func(number int) bool {
		return *events == "" || slices.Contains(strings.Split(*events, ","), fmt.Sprint(number))
	})
	first, second := play(t, s), play(t, s)
	t.Logf("%s\n%s", s, strings.Join(first.trace, "\n"))
	require.Nil(t, first.violation)
	require.Equal(t, first.trace, second.trace, "a story must play the same way twice")
}
