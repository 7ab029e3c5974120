//go:build e2e

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// local is the cluster of "make tutorial", which the tests share.
var local *site

func TestMain(m *testing.M) {
	var err error
	if local, err = start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	local.Stop()
	if code == 0 {
		_ = os.RemoveAll(local.Dir)
	} else {
		fmt.Fprintln(os.Stderr, "The logs are in", local.LogDir)
	}
	os.Exit(code)
}

// terminal is a shell at the root of the checkout, after "source bin/tutorial.env".
type terminal struct {
	*testing.T
	env string
}

// newTerminal has a Kubernetes and a Temporal namespace of its own, whose name is in $NAMESPACE. It also has helm.
func newTerminal(t *testing.T, namespace string) terminal {
	t.Parallel()
	helm, err := rig.Find(t.Context(), programs.Helm)
	require.NoError(t, err)
	require.NoError(t, local.temporal.CreateNamespace(t.Context(), namespace))
	term := terminal{t, local.exports()}
	kubeconfig := t.TempDir() + "/kubeconfig"
	term.run(fmt.Sprintf(`cp "$KUBECONFIG" %q`, kubeconfig))
	term.env += fmt.Sprintf("export KUBECONFIG=%q NAMESPACE=%s TEMPORAL_NAMESPACE=%[2]s\nhelm() { %q \"$@\"; }\n", kubeconfig, namespace, helm)
	term.run("kubectl create namespace $NAMESPACE; kubectl config set-context --current --namespace $NAMESPACE")
	return term
}

// try returns both outputs of a script, which ends at its first failure.
func (t terminal) try(script, input string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", t.env+script)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = root, strings.NewReader(input), time.Second
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (t terminal) run(script string) string {
	t.Helper()
	output, err := t.try(script, "")
	require.NoError(t, err, "%s\n%s", script, output)
	return output
}

// greet runs the examples' workflow.
func (t terminal) greet() string {
	t.Helper()
	return t.run(`temporal workflow execute --task-queue greetings --type Greet --input '"world"'`)
}
