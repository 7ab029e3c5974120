//go:build e2e

package cluster_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/cluster"
)

func (f *fixture) testStopLeavesNoChild(t *testing.T) {
	require.NotEmpty(t, children(t, os.Getpid()))
	f.cluster.Stop()
	f.temporal.Stop()
	require.Empty(t, children(t, os.Getpid()))
}

// parentDirVariable makes the test binary play the parent that gets killed.
const parentDirVariable = "NEAPTIDE_TEST_PARENT_DIR"

func TestKilledParentLeavesNoChild(t *testing.T) {
	if dir := os.Getenv(parentDirVariable); dir != "" {
		playParent(t, dir)
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(parent.Environ(), parentDirVariable+"="+t.TempDir())
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	output := bufio.NewReader(stdout)
	if line, _ := output.ReadString('\n'); line != "started\n" {
		rest, _ := io.ReadAll(output)
		t.Fatalf("the parent failed: %s%s", line, rest)
	}

	orphans := children(t, parent.Process.Pid)
	require.NotEmpty(t, orphans)
	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	eventually(t, func(c *assert.CollectT) {
		alive := liveProcesses(c)
		for _, pid := range orphans {
			require.NotContains(c, alive, pid)
		}
	})
}

// playParent also covers a cluster that gets KEDA late.
func playParent(t *testing.T, dir string) {
	t.Helper()
	c, err := cluster.Start(t.Context(), cluster.Options{Dir: dir, WithoutKEDA: true})
	require.NoError(t, err)
	defer c.Stop()
	require.Nil(t, c.KEDAOperator)
	require.NoError(t, c.StartKEDA(t.Context()))
	fmt.Println("started")
	_, _ = io.Copy(io.Discard, os.Stdin) // Until killed, or until the test itself dies.
}

func testOnlyLoopbackIsBound(t *testing.T) {
	listeners, err := exec.CommandContext(t.Context(), "ss", "-Hlntup").Output()
	if err != nil {
		t.Skipf("cannot list sockets: %v", err)
	}
	var checked int
	for _, pid := range children(t, os.Getpid()) {
		for line := range strings.Lines(string(listeners)) {
			if strings.Contains(line, fmt.Sprintf("pid=%d,", pid)) {
				assert.Regexp(t, `^127\.0\.0\.1:`, strings.Fields(line)[4], line)
				checked++
			}
		}
	}
	require.Positive(t, checked)
}

func children(t *testing.T, parent int) (pids []int) {
	t.Helper()
	for pid, ppid := range liveProcesses(t) {
		if ppid == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

// liveProcesses maps each process to its parent. It leaves out zombies, which an
// init in a container may never collect.
func liveProcesses(t require.TestingT) map[int]int {
	ps := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=")
	output, err := ps.Output()
	require.NoError(t, err)
	parents := make(map[int]int)
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		pid, _ := strconv.Atoi(fields[0])
		if pid != ps.Process.Pid && !strings.HasPrefix(fields[2], "Z") {
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	return parents
}
