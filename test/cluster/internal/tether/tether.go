// Package tether starts processes that cannot outlive this one.
//
// Each command joins the process group of a small shell, which waits for a pipe
// to close and then kills the group. The kernel closes the pipe however this
// process ends, SIGKILL included. Unlike Pdeathsig, that works on macOS, reaches
// grandchildren, and does not depend on the thread that started the command.
package tether

import (
	"fmt"
	"os/exec"
	"syscall"
)

const guardScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// Start starts cmd. Call wait instead of cmd.Wait: once cmd has exited, it also
// kills whatever cmd left behind.
//
// Having its own process group, cmd does not get the terminal's Ctrl-C, so the
// caller can stop things in order.
func Start(cmd *exec.Cmd) (wait func() error, err error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := guard.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("open pipe to guard: %w", err)
	}
	if err := guard.Start(); err != nil {
		return nil, fmt.Errorf("start guard: %w", err)
	}
	cut := func() {
		_ = pipe.Close()
		_ = guard.Wait() // It always dies of its own signal.
	}

	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		cut()
		return nil, err
	}
	return func() error {
		defer cut()
		return cmd.Wait()
	}, nil
}
