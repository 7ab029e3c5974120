package view

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func load(t *testing.T, path string) *stored.WorkerRollout {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	r := &stored.WorkerRollout{}
	require.NoError(t, yaml.UnmarshalStrict(text, &r.WorkerRollout))
	return r
}

func TestTrees(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		requireGolden(t, strings.TrimSuffix(path, "yaml")+"golden", Terminal{Width: 80}.Tree(now, load(t, path)))
	}
}

func requireGolden(t *testing.T, path, got string) {
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), got)
	for line := range strings.SplitSeq(got, "\n") {
		require.LessOrEqual(t, width(line), 80, line)
	}
}

func TestHeldPodsComeWithTheLineThatFreesThem(t *testing.T) {
	r := load(t, "testdata/asleep.yaml")
	r.Status.Versions[0].Pools[0] = v1alpha1.PoolStatus{Name: v1alpha1.DefaultPool, Replicas: 8, ReadyReplicas: 8, HeldReplicas: 6, Reason: "Work"}
	require.Contains(t, Terminal{Width: 300}.Tree(now, r),
		"8/8 pods ready: it has or just had work. 6 of them stay only because a stop could cut a task short. To free them, set spec.sidecar.enabled, or")
	r.Status.TargetBuildID = "newer"
	require.Contains(t, Terminal{Width: 300}.Tree(now, r), "To free them, set spec.scaling.allowPacking")
}

func TestWorkflowsOfARolledBackBuildComeWithTheCommandThatMovesThem(t *testing.T) {
	r := load(t, "testdata/asleep.yaml")
	r.Status.Versions = append(r.Status.Versions, v1alpha1.VersionStatus{BuildID: "bad", PinnedWorkflows: new(int64(35))})
	for outcome, advice := range map[v1alpha1.Outcome]string{
		v1alpha1.OutcomePromoted:   "",
		v1alpha1.OutcomeRolledBack: ". To move them, run: " + Command("move", r) + " --from bad",
	} {
		r.Status.History = []v1alpha1.HistoryEntry{{BuildID: "bad", Outcome: outcome}}
		require.Contains(t, Terminal{Width: 300}.Tree(now, r), "open workflows that keep it: 35"+advice+"\n")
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

func TestAdviceComesFromTheAwaitedControlAndNotFromTheMessage(t *testing.T) {
	r := load(t, "testdata/stalled.yaml")
	message := r.Status.Conditions[0].Message
	for control, want := range map[v1alpha1.Control]string{
		v1alpha1.ControlRetry:   "It waits. Apply a new build, or run: neaptide retry -n shop orders",
		v1alpha1.ControlPromote: "It waits. To go on, run: neaptide promote -n shop orders",
		v1alpha1.ControlResume:  "It waits. To go on, run: neaptide resume -n shop orders",
		v1alpha1.ControlReclaim: "It waits. To hand the routing back, run: neaptide reclaim -n shop orders",
		"neaptide.dev/later":    message,
	} {
		r.Status.AwaitedControls = []v1alpha1.AwaitedControl{{Condition: v1alpha1.ConditionReady, Control: control, Because: "It waits"}}
		require.Equal(t, want, StateOf(r).Message)
	}
	r.Status.AwaitedControls = []v1alpha1.AwaitedControl{{Condition: v1alpha1.ConditionRoutingHeld, Control: v1alpha1.ControlReclaim}}
	require.Equal(t, message, StateOf(r).Message)
}

func TestAnUnreadableFieldIsNamedOnce(t *testing.T) {
	const why = "spec.size is 1e1.5, and must be a quantity"
	reported := load(t, "testdata/stalled.yaml")
	reported.Status.AwaitedControls = nil
	reported.Status.Conditions[0].Reason, reported.Status.Conditions[0].Message = string(v1alpha1.ReasonInvalidSpec), why
	for _, r := range []*stored.WorkerRollout{reported, load(t, "testdata/new.yaml"), load(t, "testdata/stalled.yaml"), load(t, "testdata/asleep.yaml")} {
		r.Unreadable = errors.New(why)
		tree := Terminal{Width: 200}.Tree(now, r)
		require.Equal(t, 1, strings.Count(tree, why), tree)
	}
}

func TestAFindingIsPutIntoWordsUnlessItIsUnknown(t *testing.T) {
	r := load(t, "testdata/ramp.yaml")
	for finding, want := range map[v1alpha1.Finding]string{v1alpha1.FindingUnsupported: "cannot report failing workflow tasks", "Later": "left; Later"} {
		r.Status.Step.Analysis = string(finding)
		require.Contains(t, Terminal{Width: 200}.Tree(now, r), want)
	}
}
