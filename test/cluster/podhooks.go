package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/test/await"
)

// instance is one start of a container. Its probe and its hook run beside it, and end with it.
type instance struct {
	*execution
	spec    corev1.Container
	command Command
	ports   podPorts
}

// whileRunning returns a context that ends with the process.
func (i *instance) whileRunning(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-i.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// awaitStartup returns nil once the startup probe has passed.
func (i *instance) awaitStartup(ctx context.Context) (err error) {
	ctx, cancel := i.whileRunning(ctx)
	defer cancel()
	probe := i.spec.StartupProbe
	period := time.Duration(probe.PeriodSeconds) * time.Second
	// A kubelet's probes tick from the pod's arrival, out of step with the container's start.
	pause := time.Duration(probe.InitialDelaySeconds)*time.Second + rand.N(period)
	for range probe.FailureThreshold {
		if err := await.Sleep(ctx, pause); err != nil {
			return err
		}
		attempt, cancel := context.WithTimeout(ctx, time.Duration(probe.TimeoutSeconds)*time.Second)
		err = i.handle(attempt, corev1.LifecycleHandler{Exec: probe.Exec, HTTPGet: probe.HTTPGet})
		if cancel(); err == nil {
			return nil
		}
		pause = period
	}
	return err
}

func (i *instance) hasPreStop() bool {
	return i.spec.Lifecycle != nil && i.spec.Lifecycle.PreStop != nil
}

func (i *instance) preStop(ctx context.Context) error {
	ctx, cancel := i.whileRunning(ctx)
	defer cancel()
	return i.handle(ctx, *i.spec.Lifecycle.PreStop)
}

func (i *instance) handle(ctx context.Context, handler corev1.LifecycleHandler) error {
	switch {
	case handler.Exec != nil:
		return i.exec(ctx, handler.Exec.Command)
	case handler.HTTPGet != nil:
		url, err := i.ports.url(handler.HTTPGet, i.spec)
		if err != nil {
			return err
		}
		return HTTPCheck(url)(ctx)
	case handler.Sleep != nil:
		return await.Sleep(ctx, time.Duration(handler.Sleep.Seconds)*time.Second)
	default:
		return errors.New("the local node supports only exec, httpGet and sleep")
	}
}

// exec runs a command with the container's variables. A program with the name of the image's own is that program.
func (i *instance) exec(ctx context.Context, words []string) error {
	command := i.command
	if command.Args = i.ports.localArgs(words[1:]); filepath.Base(words[0]) != filepath.Base(command.Path) {
		command.Path = words[0]
	}
	run, err := execute(command)
	if err != nil {
		return err
	}
	select {
	case <-run.done:
	case <-ctx.Done():
		run.kill()
	}
	if code := run.exitCode(); code != 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("command %q exited with %d", words, code))
	}
	return nil
}
