package sizing

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var showSizes = flag.Bool("sizes", false, "log the replicas of each first run, every 10 s")

const seeds = 3

// mean averages some runs, and adds up their retries.
func mean(t *testing.T, w workload, m mode) (mean result) {
	for seed := range uint64(seeds) {
		r := run(t, w, m, seed)
		mean.podSeconds, mean.need, mean.retried = mean.podSeconds+r.podSeconds, mean.need+r.need, mean.retried+r.retried
		mean.p95Wait += r.p95Wait / seeds
		if seed == 0 {
			mean.sizes = r.sizes
		}
	}
	var sizes string
	for i := 0; *showSizes && i < len(mean.sizes); i += 10 {
		sizes += fmt.Sprint(" ", mean.sizes[i])
	}
	t.Logf("%-16s %-13s cost %.2f, p95 wait %6s, retried %2d%s", w.name, m.name, mean.cost(), mean.p95Wait.Round(time.Second/10), mean.retried, sizes)
	return mean
}

func TestNoJobIsRetriedOnDefaultSettings(t *testing.T) {
	for _, w := range []workload{squareWave, randomJobs, falling, bursty} {
		require.Zero(t, mean(t, w, byDefault).retried, w.name)
	}
}

func TestPodsFollowTheLoadWherePackingIsSafe(t *testing.T) {
	for _, c := range []struct {
		workload
		// These are the most pod-seconds over need.
		sidecar, packing float64
	}{{squareWave, 1.5, 1.7}, {randomJobs, 1.45, 1.45}, {falling, 1.6, 1.6}, {bursty, 1.7, 1.9}} {
		peer := mean(t, c.workload, tunedKEDA)
		require.NotZero(t, peer.retried, "the plant must be able to lose a job")
		for m, most := range map[mode]float64{withSidecar: c.sidecar, withPacking: c.packing} {
			r := mean(t, c.workload, m)
			assert.LessOrEqual(t, r.cost(), most, "%s, %s", c.name, m.name)
			assert.LessOrEqual(t, r.p95Wait, peer.p95Wait/3, "%s, %s", c.name, m.name)
		}
	}
}

func TestPodsOfABurstGoAlthoughEachHasATask(t *testing.T) {
	for _, m := range []mode{withSidecar, withPacking} {
		sizes := run(t, manySlots, m, 0).sizes
		require.GreaterOrEqual(t, slices.Max(sizes), 8, m.name)
		require.LessOrEqual(t, slices.Max(sizes[180:]), 2, m.name)
	}
}
