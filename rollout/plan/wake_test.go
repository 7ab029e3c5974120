package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestParseWake(t *testing.T) {
	for text, want := range map[string]Wake{
		"v1 90s":          {"v1", 90 * time.Second},
		" v1   1h ":       {"v1", time.Hour},
		"v1":              {"v1", DefaultWake},
		"10m":             {"10m", DefaultWake},
		"release 2":       {"release 2", DefaultWake},
		"release 5m 0s":   {"release 5m", 0},
		"v1 ten minutes ": {"v1 ten minutes", DefaultWake},
	} {
		require.Equal(t, want, ParseWake(text), text)
		require.Equal(t, want, ParseWake(want.String()), text)
	}
}

func TestWakeKeepsADrainedBuildPastItsDeletion(t *testing.T) {
	w := newWorld(t)
	w.deploy("v2")
	w.drain("v1")
	w.run(5 * time.Second)
	require.Zero(t, w.replicas("v1"))

	w.build("v1").Progress.AwakeUntil = w.now.Add(5 * time.Minute)
	w.run(4 * time.Minute)
	require.EqualValues(t, 1, w.replicas("v1"))
	require.NotNil(t, w.plan.Report.Versions[1].AwakeUntil)
	w.run(2 * time.Minute)
	require.Nil(t, w.build("v1"))
}
