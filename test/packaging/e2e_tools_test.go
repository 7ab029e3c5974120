//go:build e2e

package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

func need(t *testing.T, tool string) {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s is not on PATH", tool)
	}
}

// try returns what a tool writes to both of its outputs.
func try(t *testing.T, tool string, args ...string) (string, error) {
	t.Helper()
	need(t, tool)
	output, err := exec.CommandContext(t.Context(), tool, args...).CombinedOutput()
	return string(output), err
}

func run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	output, err := try(t, tool, args...)
	require.NoError(t, err, "%s %s\n%s", tool, strings.Join(args, " "), output)
	return output
}

// compile runs a build at the lowest priority, since other packages' tests depend on timing.
func compile(t *testing.T, command ...string) {
	t.Helper()
	need(t, command[0])
	run(t, "nice", append([]string{"-n", "19"}, command...)...)
}

func writeTemp(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// serve starts the program, and expects it to stop cleanly at the end of the test.
func serve(t *testing.T, program string, args ...string) *rig.Neaptide {
	t.Helper()
	n, err := rig.StartNeaptide(t.Context(), cluster.Command{Path: program, Args: args, Log: filepath.Join(t.TempDir(), "neaptide.log")})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, n.Stop()) })
	return n
}
