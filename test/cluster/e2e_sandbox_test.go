//go:build e2e

package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/cluster"
)

// litter leaves behind one of each kind of thing that a node does.
const litter = `
touch /var/lib/litter /run/litter /var/log/litter
if touch /litter; then exit 1; fi
for cgroup in /sys/fs/cgroup/pids /sys/fs/cgroup; do mkdir $cgroup/litter && break; done
echo "127.0.0.1 litter" >>/etc/hosts
hostname litter
mount -t tmpfs litter /mnt
sleep 86399 &
grep -c ' /proc/sys/' /proc/self/mounts
`

func TestSandboxLeavesTheMachineAsItWas(t *testing.T) {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 || exec.CommandContext(t.Context(), "unshare", "--mount", "true").Run() != nil {
		t.Skip("this needs Linux, and root with the right to mount")
	}
	sandbox := exec.CommandContext(t.Context(), "./sandbox", "sh", "-ec", litter)
	output, err := sandbox.Output()
	require.NoError(t, err)
	assert.Equal(t, "6\n", string(output), "the kubelet's six kernel settings must be covered")

	for _, pattern := range []string{"/litter", "/run/litter", "/var/*/litter", fmt.Sprint("/sys/fs/cgroup/*/neaptide-", sandbox.Process.Pid), fmt.Sprint("/sys/fs/cgroup/neaptide-", sandbox.Process.Pid)} {
		left, err := filepath.Glob(pattern)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
	state, err := exec.CommandContext(t.Context(), "sh", "-c", "cat /etc/hosts /proc/self/mounts; hostname; ps -A -o args=").Output()
	require.NoError(t, err)
	assert.NotRegexp(t, `(?m)^(127.0.0.1 )?litter\b`, string(state))
	assert.NotContains(t, strings.Split(string(state), "\n"), "sleep 86399")
}

func TestRealNodeRefusesToRunOutsideTheSandbox(t *testing.T) {
	_, err := cluster.Start(t.Context(), cluster.Options{RealNode: true})
	require.ErrorContains(t, err, "make test-node")
}
