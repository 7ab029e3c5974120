package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// podContainer is a container that the node runs.
type podContainer struct {
	spec    corev1.Container
	sidecar bool

	process atomic.Pointer[instance] // Nil while none runs.
	probed  atomic.Pointer[instance] // The latest that passed the startup probe.
	inHook  atomic.Bool

	// Only the runner's own goroutine uses the rest.
	container
	stopping    bool
	signalledAt time.Time
}

// sidecarsOf returns a pod's native sidecars.
func sidecarsOf(pod *corev1.Pod) (sidecars []corev1.Container) {
	for _, spec := range pod.Spec.InitContainers {
		if spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			sidecars = append(sidecars, spec)
		}
	}
	return sidecars
}

// containersOf returns what the node runs of a pod, in the order of their starts: the native sidecars, and then the first container.
func containersOf(pod *corev1.Pod) (containers []*podContainer) {
	for _, spec := range sidecarsOf(pod) {
		containers = append(containers, &podContainer{spec: spec, sidecar: true})
	}
	return append(containers, &podContainer{spec: pod.Spec.Containers[0]})
}

// kill ends the process, and says whether there was one.
func (c *podContainer) kill() bool {
	process := c.process.Load()
	if process == nil || process.exited() {
		return false
	}
	process.kill()
	return true
}

// observe records what the process and its probe have done since the last pass.
func (r *podRunner) observe(c *podContainer, policy corev1.RestartPolicy, now time.Time) {
	process := c.process.Load()
	if process == nil {
		return
	}
	c.probing = c.probing && c.probed.Load() != process
	if c.sidecar {
		policy = corev1.RestartPolicyAlways
	}
	if process.exited() {
		c.process.Store(nil)
		c.exited(process.exitCode(), policy, now)
		r.log.Info("exited", "container", c.spec.Name, "code", process.exitCode())
	}
}

// start launches the containers that are due. A first start waits until those before it have passed their startup probes.
func (r *podRunner) start(ctx context.Context, pod *corev1.Pod, now time.Time) (err error) {
	earlierOnesAreUp := true
	for _, c := range r.containers {
		if c.due(now) && (earlierOnesAreUp || c.starts > 0) {
			err = errors.Join(err, r.launch(ctx, pod, c, now))
		}
		earlierOnesAreUp = earlierOnesAreUp && c.up()
	}
	return err
}

func (r *podRunner) launch(ctx context.Context, pod *corev1.Pod, c *podContainer, now time.Time) error {
	if err := r.volumes.sync(pod, r.sources(ctx, pod)); err != nil {
		return c.blocked(reasonCreating, err)
	}
	log := podLog(r.node.dir, pod.Namespace, pod.Name)
	delay, err := readyDelay(pod)
	if err != nil {
		return c.blocked(reasonConfigError, err)
	}
	if c.sidecar {
		log = podLog(r.node.dir, pod.Namespace, pod.Name+"."+c.spec.Name)
		if err := r.ports.assign(); err != nil {
			return c.blocked(reasonCreating, err)
		}
	}
	command, err := podCommand(pod, c.spec, r.sources(ctx, pod), func(value string) string { return r.ports.localAddress(r.volumes.localPath(value)) })
	if err != nil {
		return c.blocked(reasonConfigError, err)
	}
	command.Path, command.Args, command.Log = r.node.executable(c.spec.Image), r.ports.localArgs(command.Args), log
	if err := os.MkdirAll(filepath.Dir(log), 0o755); err != nil {
		return c.blocked(reasonRunError, err)
	}
	run, err := execute(command)
	if err != nil {
		return c.blocked(reasonRunError, err)
	}
	process := &instance{run, c.spec, command, r.ports}
	c.process.Store(process)
	c.started(now, delay)
	// A worker's own probes would go to ports that all pods share.
	c.probing = c.sidecar && c.spec.StartupProbe != nil
	r.log.Info("started", "container", c.spec.Name, "pid", run.process.Pid)
	if c.probing {
		r.node.running.Go(func() { r.probe(ctx, c, process) })
	}
	r.node.running.Go(func() {
		<-run.done
		r.wake()
	})
	return nil
}

func (r *podRunner) probe(ctx context.Context, c *podContainer, process *instance) {
	if err := process.awaitStartup(ctx); err != nil {
		r.log.Warn("startup probe failed", "container", c.spec.Name, "error", err)
		process.kill()
		return
	}
	c.probed.Store(process)
	r.wake()
}
