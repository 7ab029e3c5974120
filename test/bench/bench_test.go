package main

import (
	"encoding/xml"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func second(n int) time.Time { return time.Unix(int64(1000+n), 0) }

var (
	// One pod that stops late, a spell at zero, and then three.
	exampleSizes = history{{second(0), 1, 1}, {second(8), 0, 1}, {second(10), 0, 0}, {second(20), 3, 0}, {second(21), 3, 3}}
	exampleLoad  = load{jobDuration: 4 * time.Second, stages: []stage{{2 * time.Second, 1}, {10 * time.Second, 2}, {10 * time.Second, 0.5}}}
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
	jobs := make([]job, len(exampleLoad.offsets()))
	assert.Len(t, jobs, 2+25)
	assert.Len(t, exampleLoad.measured(jobs), 25)
	assert.InDelta(t, 25*4/slotsPerPod, exampleLoad.neededPodSeconds(), 1e-9)
}

func TestPercentilesInterpolate(t *testing.T) {
	assert.InDelta(t, 2.5, median([]float64{4, 1, 3, 2}), 1e-9)
	assert.InDelta(t, 7, percentile([]float64{7}, 99), 1e-9)
}

func TestGoalsAreJudgedForNeaptideOnly(t *testing.T) {
	all := allContenders()[:3]
	table := resultTable(all, []row{
		{"a", inSeconds, []float64{3, 6, 0}, atMost(3)},
		{"b", inSeconds, []float64{3, 6, 2}, belowPeers{}},
	})
	assert.Equal(t, []string{"a", "3.0 s", "6.0 s", "0.0 s", "0.50", "", "≤ 3.0 s", "met"}, table[1])
	assert.Equal(t, []string{"b", "3.0 s", "6.0 s", "2.0 s", "0.50", "1.50", "< each peer", "missed"}, table[2])
	assert.Equal(t, []string{"a", "6.0 s"}, resultTable(all[1:2], []row{{"a", inSeconds, []float64{6}, atMost(3)}})[1])
}

func TestOptionsKeepNeaptideFirstAndRefuseUnknownNames(t *testing.T) {
	o, err := parseOptions([]string{"-contenders", "KEDA-tuned, neaptide"})
	require.NoError(t, err)
	assert.Equal(t, []string{"neaptide", "keda-tuned"}, each(o.contenders, contender.String))

	_, err = parseOptions([]string{"-workloads", "wave"})
	assert.ErrorContains(t, err, `"wave" is none of [wake burst deploy square]`)
}

func TestThePlotIsWellFormed(t *testing.T) {
	j := job{submitted: second(3)}
	j.Started = second(5)
	svg := plot{exampleLoad, second(2), second(22), []trace{{"neaptide", exampleSizes, []job{j}}}}.svg()
	require.NoError(t, xml.Unmarshal([]byte(svg), new(struct{})))
	assert.NotContains(t, svg, "NaN")
}
