package view

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func load(t *testing.T, path string) *v1alpha1.WorkerRollout {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	r := &v1alpha1.WorkerRollout{}
	require.NoError(t, yaml.UnmarshalStrict(text, r))
	return r
}

func TestTrees(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		got, golden := Terminal{Width: 80}.Tree(now, load(t, path)), strings.TrimSuffix(path, "yaml")+"golden"
		if *update {
			require.NoError(t, os.WriteFile(golden, []byte(got), 0o600))
		}
		want, err := os.ReadFile(golden)
		require.NoError(t, err)
		require.Equal(t, string(want), got)
		for line := range strings.SplitSeq(got, "\n") {
			require.LessOrEqual(t, width(line), 80, line)
		}
	}
}

func TestOnlyOurOwnColorsReachTheTerminal(t *testing.T) {
	r := load(t, "testdata/stalled.yaml")
	r.Status.Conditions[0].Message = "exit\x1b[2J\r\ncode"
	require.NotContains(t, Terminal{Width: 80}.Tree(now, r), "\x1b")
	require.Contains(t, Terminal{Width: 80, Color: true}.Tree(now, r), "\x1b[31mStalled\x1b[0m")
}

func TestAnOldStatusSaysNothingOfTheLatestSpec(t *testing.T) {
	for _, name := range []string{"asleep", "stalled"} {
		r := load(t, "testdata/"+name+".yaml")
		require.NotEqual(t, Pending, StateOf(r).Phase)
		r.Generation++
		require.Equal(t, Pending, StateOf(r).Phase)
	}
	r := load(t, "testdata/stalled.yaml")
	r.Annotations = map[string]string{string(v1alpha1.ControlRetry): r.Status.TargetBuildID}
	require.Equal(t, Pending, StateOf(r).Phase)
}
