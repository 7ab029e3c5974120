package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// ReadyAfterAnnotation on a pod delays its readiness after each start by a
// duration, such as "3s".
const ReadyAfterAnnotation = "test.neaptide.dev/ready-after"

const retryInterval = time.Second

// podRunner takes one pod through its life. Each pass looks at the latest pod
// and at the process, acts, and reports, so a failed pass is simply repeated.
type podRunner struct {
	node   *localNode
	pods   corev1client.PodInterface
	log    *slog.Logger
	cancel context.CancelFunc
	wakeup chan struct{}

	latest       atomic.Pointer[corev1.Pod]
	process      atomic.Pointer[execution] // Nil while none runs.
	staleVolumes atomic.Bool

	// Only the runner's own goroutine uses the rest.
	container container
	volumes   secretVolumes
	stopping  time.Time // When SIGTERM was sent.
}

func (n *localNode) startRunner(ctx context.Context, pod *corev1.Pod) *podRunner {
	ctx, cancel := context.WithCancel(ctx)
	r := &podRunner{
		node:    n,
		pods:    n.client.Pods(pod.Namespace),
		log:     n.log.With("pod", pod.Namespace+"/"+pod.Name),
		cancel:  cancel,
		wakeup:  make(chan struct{}, 1),
		volumes: secretVolumes{dir: n.dir.file("pod-" + string(pod.UID))},
	}
	r.latest.Store(pod)
	n.running.Go(func() { r.run(ctx) })
	return r
}

func (r *podRunner) wake() {
	select {
	case r.wakeup <- struct{}{}:
	default:
	}
}

// kill ends the process, and says whether there was one.
func (r *podRunner) kill() bool {
	process := r.process.Load()
	if process == nil || process.exited() {
		return false
	}
	process.kill()
	return true
}

// run returns when the pod is gone or the node stops.
func (r *podRunner) run(ctx context.Context) {
	defer r.volumes.remove()
	defer r.kill()
	for ctx.Err() == nil {
		pod, now := r.latest.Load(), time.Now()
		err := r.sync(ctx, pod, now)

		var alarm <-chan time.Time
		if next := r.nextDeadline(pod); next.After(now) {
			alarm = time.After(time.Until(next))
		}
		var retry <-chan time.Time
		if err != nil && ctx.Err() == nil {
			r.log.Warn("will retry", "error", err)
			retry = time.After(retryInterval)
		}
		var exited <-chan struct{}
		if process := r.process.Load(); process != nil {
			exited = process.done
		}
		select {
		case <-ctx.Done():
		case <-r.wakeup:
		case <-exited:
		case <-alarm:
		case <-retry:
		}
	}
}

// nextDeadline returns when the pod next changes by the clock alone.
func (r *podRunner) nextDeadline(pod *corev1.Pod) time.Time {
	switch {
	case !r.stopping.IsZero():
		return r.stopping.Add(gracePeriod(pod))
	case r.container.running():
		return r.container.readyAt
	default:
		return r.container.restartAt
	}
}

func (r *podRunner) sync(ctx context.Context, pod *corev1.Pod, now time.Time) error {
	if pod.Spec.NodeName == "" {
		return r.schedule(ctx, pod, now)
	}
	if process := r.process.Load(); process != nil && process.exited() {
		r.process.Store(nil)
		r.container.exited(process.exitCode(), pod.Spec.RestartPolicy, now)
		r.log.Info("exited", "code", process.exitCode())
	}

	var err error
	switch {
	case pod.DeletionTimestamp != nil:
		err = r.terminate(ctx, pod, now)
	case r.container.due(now):
		err = r.launch(ctx, pod, now)
	case r.container.running():
		err = r.refreshVolumes(ctx, pod)
	}
	if err := errors.Join(err, r.report(ctx, pod, runningStatus(pod, r.container, now))); err != nil {
		return err
	}
	if pod.DeletionTimestamp != nil && r.container.finished {
		return r.release(ctx, pod)
	}
	return nil
}

// schedule binds the pod, because Kubernetes deletes an unbound one at once,
// with no grace period. The node has no labels, so no selector matches it.
func (r *podRunner) schedule(ctx context.Context, pod *corev1.Pod, now time.Time) error {
	if len(pod.Spec.NodeSelector) > 0 {
		return r.report(ctx, pod, unschedulableStatus(pod, now))
	}
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
	}
	return unlessOutdated("bind pod", r.pods.Bind(ctx, binding, metav1.CreateOptions{}))
}

func (r *podRunner) launch(ctx context.Context, pod *corev1.Pod, now time.Time) error {
	if err := r.volumes.sync(pod, r.sources(ctx, pod)); err != nil {
		return r.container.blocked(reasonCreating, err)
	}
	command, err := podCommand(pod, r.sources(ctx, pod), r.volumes.localPath)
	if err != nil {
		return r.container.blocked(reasonConfigError, err)
	}
	delay, err := readyDelay(pod)
	if err != nil {
		return r.container.blocked(reasonConfigError, err)
	}
	command.Path, command.Log = r.node.executable(pod.Spec.Containers[0].Image), podLog(r.node.dir, pod.Namespace, pod.Name)
	if err := os.MkdirAll(filepath.Dir(command.Log), 0o755); err != nil {
		return r.container.blocked(reasonRunError, err)
	}
	process, err := execute(command)
	if err != nil {
		return r.container.blocked(reasonRunError, err)
	}
	r.process.Store(process)
	r.container.started(now, delay)
	r.log.Info("started", "pid", process.process.Pid)
	return nil
}

func (r *podRunner) refreshVolumes(ctx context.Context, pod *corev1.Pod) error {
	if !r.staleVolumes.Swap(false) {
		return nil
	}
	err := r.volumes.sync(pod, r.sources(ctx, pod))
	if err != nil {
		r.staleVolumes.Store(true)
	}
	return err
}

// terminate sends SIGTERM once, and SIGKILL when the grace period is over.
func (r *podRunner) terminate(ctx context.Context, pod *corev1.Pod, now time.Time) error {
	process := r.process.Load()
	if process == nil {
		r.container.finished = true
		return nil
	}
	if r.stopping.IsZero() {
		r.stopping = now
		r.log.Info("stopping", "grace", gracePeriod(pod))
		_ = process.process.Signal(syscall.SIGTERM) // It fails only if the process has ended.
	}
	if !now.Before(r.stopping.Add(gracePeriod(pod))) {
		process.kill()
		return nil
	}
	return r.refreshVolumes(ctx, pod)
}

// release lets the API server remove a pod whose process has ended.
func (r *podRunner) release(ctx context.Context, pod *corev1.Pod) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	return unlessOutdated("delete pod", r.pods.Delete(ctx, pod.Name, options))
}

func (r *podRunner) report(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(pod.Status, status) {
		return nil
	}
	updated := pod.DeepCopy()
	updated.Status = status
	_, err := r.pods.UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return unlessOutdated("update pod status", err)
}

func (r *podRunner) sources(ctx context.Context, pod *corev1.Pod) sources {
	return apiSources(ctx, r.node.client, pod.Namespace)
}

// unlessOutdated drops an error that comes of an old view of the pod, since the
// watch is about to bring the new one.
func unlessOutdated(action string, err error) error {
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}

func gracePeriod(pod *corev1.Pod) time.Duration {
	if pod.DeletionGracePeriodSeconds == nil {
		return 0
	}
	return time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
}

func readyDelay(pod *corev1.Pod) (time.Duration, error) {
	text, ok := pod.Annotations[ReadyAfterAnnotation]
	if !ok {
		return 0, nil
	}
	delay, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("read annotation %s: %w", ReadyAfterAnnotation, err)
	}
	return delay, nil
}
