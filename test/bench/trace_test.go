package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	traceHeader  = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	exampleTrace = traceHeader + "2023-11-16 18:17:05.5000000,1,2000\n2023-11-16 18:17:03,1,10\n2023-11-16 19:17:06+01:00,1,0\n"
)

func TestATraceReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := trace{{0, 20 * time.Second}, {2500 * time.Millisecond, time.Minute}, {3 * time.Second, 15 * time.Second}}
	for _, text := range []string{
		exampleTrace,
		"\ufeff" + strings.ReplaceAll(exampleTrace, "\n", "\r\n"),
		"\ufeff" + strings.Replace(exampleTrace, "TIMESTAMP", `"TIMESTAMP"`, 1),
		strings.TrimSpace(exampleTrace),
		exampleTrace + "\n\n",
	} {
		got, err := parseTrace(strings.NewReader(text))
		require.NoError(t, err, "%q", text)
		assert.Equal(t, want, got, "%q", text)
	}
}

func TestABadTraceIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "must name the columns TIMESTAMP and GeneratedTokens",
		"TIMESTAMP,Tokens\n":                     "must name the columns",
		traceHeader:                              "no requests",
		exampleTrace + "noon\x1b,1,1":            `line 5: TIMESTAMP is "noon\x1b"`,
		exampleTrace + "2023-11-16,1":            "line 5: wrong number of fields",
		traceHeader + "9999-01-01 00:00:00,1,1":  "line 2: TIMESTAMP",
		traceHeader + "2023-11-16 18:17:03,1,-1": `line 2: GeneratedTokens is "-1"`,
	} {
		_, err := parseTrace(strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%q", text)
	}
}

func TestTheBusiestStretchOfATraceIsThinnedToFit(t *testing.T) {
	// After an early stray job, 480 jobs of 30 s in a minute would fill ten times the 24 slots.
	recorded := trace{{0, time.Minute}}
	for i := range 480 {
		recorded = append(recorded, arrival{time.Hour + time.Duration(i)*125*time.Millisecond, 30 * time.Second})
	}
	l := recorded.load(options{})
	require.Len(t, l.arrivals, 48)
	assert.Equal(t, []arrival{{0, 30 * time.Second}, {1250 * time.Millisecond, 30 * time.Second}}, l.arrivals[:2])
	assert.Equal(t, []arrival{{0, time.Minute}}, recorded[:1].load(options{}).arrivals)
}

func TestTheTraceRunsOnlyWithAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.csv")
	_, err := parseOptions([]string{"-trace", path})
	require.ErrorContains(t, err, "-trace: open ")
	_, err = parseOptions([]string{"-workloads", "trace"})
	require.ErrorContains(t, err, "needs -trace FILE")

	o, err := parseOptions(nil)
	require.NoError(t, err)
	assert.NotContains(t, each(o.workloads, workload.String), traceWorkload)
	require.NoError(t, os.WriteFile(path, []byte(exampleTrace), 0o600))
	o, err = parseOptions([]string{"-trace", path})
	require.NoError(t, err)
	assert.Contains(t, each(o.workloads, workload.String), traceWorkload)
}
