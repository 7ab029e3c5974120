package main

import (
	"context"
	"encoding/xml"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func second(n int) time.Time { return time.Unix(int64(1000+n), 0) }

var (
	// One pod that stops late, a spell at zero, and then three.
	exampleSizes = history{{second(0), 1, 1}, {second(8), 0, 1}, {second(10), 0, 0}, {second(20), 3, 0}, {second(21), 3, 3}}
	exampleLoad  = pattern{
		leadIn: 2 * time.Second, shortest: 4 * time.Second, longest: 4 * time.Second,
		stages: []stage{{2 * time.Second, 1}, {10 * time.Second, 2}, {10 * time.Second, 0.5}},
	}.load(options{})
)

func TestPodSecondsCountStoppingPodsWithinTheWindow(t *testing.T) {
	assert.InDelta(t, 5*1+4*3, exampleSizes.podSeconds(second(5), second(25)), 1e-9)
}

func TestAWakeCountsOnlyFromZero(t *testing.T) {
	delay, err := exampleSizes.wakeAfter(second(16))
	require.NoError(t, err)
	assert.Equal(t, 4*time.Second, delay)

	_, err = exampleSizes.wakeAfter(second(9))
	assert.ErrorContains(t, err, "not at zero")
}

func TestTheLeadInIsNotMeasured(t *testing.T) {
	jobs := make([]job, len(exampleLoad.arrivals))
	assert.Len(t, jobs, 2+25)
	assert.Len(t, exampleLoad.measured(jobs), 25)
	// The lead-in's two jobs reach 2 s and 3 s into the window, and the last job 2 s out of it.
	assert.InDelta(t, (25*4+2+3-2)/float64(slotsPerPod), exampleLoad.need(exampleLoad.leadIn, exampleLoad.length), 1e-9)
}

func TestRandomJobsNeedEightPodsInEveryRun(t *testing.T) {
	l := randomJobs.load(options{})
	assert.InDelta(t, 8, l.need(l.leadIn, l.length)/(l.length-l.leadIn).Seconds(), 0.5)
	assert.Equal(t, l, randomJobs.load(options{}))
}

func TestPercentilesInterpolate(t *testing.T) {
	assert.InDelta(t, 2.5, median([]float64{4, 1, 3, 2}), 1e-9)
	assert.InDelta(t, 7, percentile([]float64{7}, 99), 1e-9)
}

func TestTheTableGivesRatiosAndVerdictsBesideAFailure(t *testing.T) {
	values := byContender[float64]{onDefaults: 3, withSidecar: 4.5, tunedKEDA: 30}
	table := resultTable(allContenders()[:4], []row{
		{"a", inSeconds, values, []goal{{of: onDefaults, limit: 3}, {of: withPacking, limit: 3}, {of: withSidecar, factor: 0.2, peer: tunedKEDA}}},
		{"b", inSeconds, values, []goal{{of: withSidecar, limit: 1, factor: 1, peer: onDefaults}, {of: withSidecar, factor: 9, peer: withPacking}}},
		{"c", asCount, byContender[float64]{onDefaults: 0, withPacking: 0, withSidecar: 1, tunedKEDA: 0}, noRetries},
	})
	assert.Equal(t, [][]string{
		{"a", "3.0 s (0.10)", "failed", "4.5 s (0.15)", "30.0 s", "neaptide ≤ 3.0 s: met; neaptide-sidecar ≤ 0.2 × keda-tuned: met"},
		{"b", "3.0 s (0.10)", "failed", "4.5 s (0.15)", "30.0 s", "neaptide-sidecar ≤ neaptide + 1.0 s: missed"},
		{"c", "0", "0", "1", "0", "neaptide ≤ 0: met; neaptide-sidecar ≤ 0: missed"},
	}, table[1:])
}

func TestAFleetThatFailsLeavesTheOthersTheirResults(t *testing.T) {
	b := &bench{options: options{contenders: allContenders()[:2]}}
	failed := make(chan struct{})
	results, err := eachFleet(t.Context(), b.newFleets("wake", 1), func(ctx context.Context, f *fleet) (string, error) {
		if f.namespace() == withPacking {
			close(failed)
			return "", errors.New("broken")
		}
		<-failed
		return f.name, ctx.Err()
	})
	assert.Equal(t, byContender[[]string]{onDefaults: {"wake-1"}}, results)
	assert.EqualError(t, err, "neaptide-packing/wake-1: broken")
}

func TestNeaptideSetsOneLineAtMost(t *testing.T) {
	for _, f := range (&bench{options: options{contenders: allContenders()[:3]}}).newFleets("square", 1) {
		spec := f.contender.(neaptide).spec(f, firstTag)
		packs := f.namespace() == withPacking
		want := v1alpha1.WorkerRolloutSpec{Temporal: spec.Temporal, Template: spec.Template}
		want.Scaling = v1alpha1.Scaling{MaxReplicas: maxPods, Cooldown: v1alpha1.NewDuration(cooldown), AllowPacking: packs}
		if f.namespace() == withSidecar {
			want.Sidecar = &v1alpha1.Sidecar{Enabled: true}
		}
		assert.Equal(t, want, spec)
		assert.Equal(t, packs, strings.Contains(strings.Join(spec.Template.Spec.Containers[0].Args, " "), "--stop-timeout"), f.namespace())
	}
}

func TestOptionsKeepNeaptideFirstAndRefuseUnknownNames(t *testing.T) {
	o, err := parseOptions([]string{"-contenders", "KEDA-tuned, neaptide"})
	require.NoError(t, err)
	assert.Equal(t, []string{"neaptide", "keda-tuned"}, each(o.contenders, contender.String))

	_, err = parseOptions([]string{"-workloads", "wave"})
	assert.ErrorContains(t, err, `"wave" is none of [wake burst deploy square random falling trace]`)
}

func TestThePlotIsWellFormed(t *testing.T) {
	j := job{submitted: second(3)}
	j.Started = second(5)
	svg := plot{"Example", []string{onDefaults}, []loadRun{{exampleLoad, second(0), exampleSizes, []job{j}}}}.svg()
	require.NoError(t, xml.Unmarshal([]byte(svg), new(struct{})))
	assert.NotContains(t, svg, "NaN")
}
