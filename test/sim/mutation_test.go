package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var mutate = flag.Bool("mutate", false, "compile the simulation again with each known bug, and expect it to fail")

// bugs are known faults of this field, as edits of the product.
var bugs = []struct {
	name           string
	invariants     string // any of which may notice first
	file, old, new string
}{
	{"no target floor", "1", "scaler/policy/floor.go", "if !e.isTarget() {", "if true {"},
	{"a gang that steps through 1", "2", "rollout/render/scaledobject.go", "ptr.To(p.Decision.MinReplicaCount)", "ptr.To[int32](1)"},
	{
		"deleting a build that has just become the target again", "7", "rollout/retire.go",
		"if err := p.confirm(ctx); err != nil {\n\t\treturn err\n\t}\n\tswitch action {", "switch action {",
	},
	{
		"an error read as zero", "134", "scaler/policy/decide.go",
		"\"backlog\"); err != nil {\n\t\treturn Decision{}, history, err", "\"backlog\"); err != nil {\n\t\treturn Decision{}, history, nil",
	},
	{"deleting a drained version that has pinned work", "7", "rollout/plan/sunset.go", "err == nil && work.PinnedWorkflows > 0:", "false:"},
	{"promoting on a dead poller", "5", "rollout/plan/pollers.go", "return !at.Before(start) &&", "return !start.IsZero() &&"},
}

func TestKnownBugsAreCaught(t *testing.T) {
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			path, err := filepath.Abs("../../" + bug.file)
			require.NoError(t, err)
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), bug.old), "the code has changed, so the edit must too")
			if !*mutate {
				return
			}
			edited, overlay := filepath.Join(t.TempDir(), "edited.go"), filepath.Join(t.TempDir(), "overlay.json")
			config, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: edited}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(edited, []byte(strings.Replace(string(source), bug.old, bug.new, 1)), 0o600))
			require.NoError(t, os.WriteFile(overlay, config, 0o600))

			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-v", "-run", "TestStories", ".", "-seeds=1000").CombinedOutput()
			require.Regexp(t, fmt.Sprintf("invariant [%s]: ", bug.invariants), string(output))
			t.Logf("%s", output)
		})
	}
}
