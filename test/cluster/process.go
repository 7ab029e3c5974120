package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster/internal/tether"
)

const defaultStopTimeout = 30 * time.Second

// inheritedEnv is all that a process gets from our environment. The rest could
// point it at the user's own cluster, Temporal or proxy.
var inheritedEnv = []string{"PATH", "HOME", "TMPDIR", "GOCOVERDIR", "GORACE"}

// Command says how to run a Process.
type Command struct {
	Path string
	Args []string
	// Env holds KEY=value pairs. Only PATH, HOME, TMPDIR, GOCOVERDIR and GORACE
	// are inherited.
	Env []string
	// Log is the file to which all output is appended.
	Log string
	// Ready is polled after each start until it returns nil. Nil means no wait.
	Ready await.Check
	// Urgent gives it the processor before other programs, where we may: that takes root.
	Urgent bool
	// StopTimeout is how long Stop waits before it kills. Zero means 30 s.
	StopTimeout time.Duration
}

// Process is a running program. It dies with this process, however that ends.
type Process struct {
	command Command

	mu      sync.Mutex // Guards current.
	current *execution
}

// execution is one run of a command.
type execution struct {
	process *os.Process
	done    chan struct{}
	state   *os.ProcessState // Set before done is closed.
}

// StartProcess starts a command and waits until it is ready. If it exits first,
// the error holds the end of its log. The context bounds only this wait.
func StartProcess(ctx context.Context, command Command) (*Process, error) {
	p := &Process{command: command}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Restart kills the process if it still runs, and starts it again with the same
// command. For a graceful restart, call Stop first.
func (p *Process) Restart(ctx context.Context) error {
	p.Kill()
	return p.start(ctx)
}

// Stop sends SIGTERM and waits for the exit, killing the process if that takes
// too long. It returns an error if the process did not then end cleanly. For one
// that had already ended, it does nothing.
func (p *Process) Stop() error {
	run := p.execution()
	if err := run.process.Signal(syscall.SIGTERM); errors.Is(err, os.ErrProcessDone) {
		<-run.done
		return nil
	}
	timeout := cmp.Or(p.command.StopTimeout, defaultStopTimeout)
	select {
	case <-run.done:
	case <-time.After(timeout):
		run.kill()
		return p.failure("stop", fmt.Errorf("still running %v after SIGTERM", timeout))
	}
	if code := run.exitCode(); code != 0 && code != signalExitBase+int(syscall.SIGTERM) {
		return p.failure("stop", errors.New(run.state.String()))
	}
	return nil
}

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() { p.execution().kill() }

// Signal sends a signal, such as SIGSTOP to make a server hang.
func (p *Process) Signal(signal os.Signal) error { return p.execution().process.Signal(signal) }

// PID returns the process ID of the latest start.
func (p *Process) PID() int { return p.execution().process.Pid }

// Done is closed when the latest start has exited.
func (p *Process) Done() <-chan struct{} { return p.execution().done }

// Log returns the path of the log file.
func (p *Process) Log() string { return p.command.Log }

// LogTail returns the last lines of the log.
func (p *Process) LogTail(count int) string {
	content, err := os.ReadFile(p.command.Log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

func (p *Process) execution() *execution {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *Process) start(ctx context.Context) error {
	run, err := execute(p.command)
	if err != nil {
		return fmt.Errorf("start %s: %w", filepath.Base(p.command.Path), err)
	}
	p.mu.Lock()
	p.current = run
	p.mu.Unlock()

	if p.command.Ready == nil {
		return nil
	}
	if err := run.awaitReady(ctx, p.command.Ready); err != nil {
		run.kill()
		return p.failure("start", err)
	}
	return nil
}

func (p *Process) failure(action string, err error) error {
	return fmt.Errorf("%s %s: %w\nend of %s:\n%s", action, filepath.Base(p.command.Path), err, p.Log(), p.LogTail(20))
}

func execute(command Command) (*execution, error) {
	log, err := os.OpenFile(command.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("open log: %w", err)
	}
	defer func() { _ = log.Close() }() // The child has its own copy.

	cmd := exec.Command(command.Path, command.Args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = environment(command.Env)
	wait, err := tether.Start(cmd)
	if err != nil {
		return nil, err
	}
	if command.Urgent {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.SysProcAttr.Pgid, -10)
	}
	run := &execution{process: cmd.Process, done: make(chan struct{})}
	go func() {
		defer close(run.done)
		_ = wait() // The state says the same.
		run.state = cmd.ProcessState
	}()
	return run, nil
}

func environment(own []string) []string {
	env := []string{} // Nil would inherit everything.
	for _, name := range inheritedEnv {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return append(env, own...)
}

// awaitReady polls check, and gives up as soon as the process exits.
func (e *execution) awaitReady(ctx context.Context, check await.Check) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-e.done:
			cancel(errors.New(e.state.String()))
		case <-ctx.Done():
		}
	}()
	return poll(ctx, "it to be ready", check)
}

func (e *execution) kill() {
	_ = e.process.Kill() // It fails only if the process has ended.
	<-e.done
}

func (e *execution) exited() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// Shells and container runtimes report death by signal N as exit code 128+N.
const signalExitBase = 128

func (e *execution) exitCode() int {
	if status, ok := e.state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalExitBase + int(status.Signal())
	}
	return e.state.ExitCode()
}
