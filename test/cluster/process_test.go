package cluster

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// shell is a script that is ready once it has printed "ready".
func shell(t *testing.T, script string) Command {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	return Command{Path: "sh", Args: []string{"-c", script}, Log: log, Ready: func(context.Context) error {
		if content, _ := os.ReadFile(log); !strings.Contains(string(content), "ready") {
			return errors.New("not ready")
		}
		return nil
	}}
}

func start(t *testing.T, command Command) *Process {
	t.Helper()
	process, err := StartProcess(t.Context(), command)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return process
}

func TestDeathDuringStartShowsTheLog(t *testing.T) {
	_, err := StartProcess(t.Context(), shell(t, "echo no such flag; exit 3"))
	require.ErrorContains(t, err, "exit status 3")
	require.ErrorContains(t, err, "no such flag")
}

func TestStopKillsWhatIgnoresIt(t *testing.T) {
	command := shell(t, "trap '' TERM; echo ready; sleep 60")
	command.StopTimeout = 50 * time.Millisecond
	require.ErrorContains(t, start(t, command).Stop(), "still running")
}

func TestStoppedProcessCanRestart(t *testing.T) {
	process := start(t, shell(t, "echo ready; exec sleep 60"))
	first := process.PID()
	require.NoError(t, process.Stop())
	require.NoError(t, process.Stop())
	require.NoError(t, process.Restart(t.Context()))
	require.NotEqual(t, first, process.PID())
}

func TestEnvironmentIsNotInherited(t *testing.T) {
	t.Setenv("KUBECONFIG", "production")
	command := shell(t, `echo "ready:$KUBECONFIG:$OWN"; sleep 60`)
	command.Env = []string{"OWN=yes"}
	require.Equal(t, "ready::yes", start(t, command).LogTail(1))
}

func TestFreePortIsUsableAndHandedOutOnce(t *testing.T) {
	port, err := FreePort()
	require.NoError(t, err)
	require.Error(t, claim(port))
	listener, err := net.Listen("tcp", address(port))
	require.NoError(t, err)
	require.NoError(t, listener.Close())
}
