package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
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
// and at the processes, acts, and reports, so a failed pass is simply repeated.
type podRunner struct {
	node   *localNode
	pods   corev1client.PodInterface
	log    *slog.Logger
	cancel context.CancelFunc
	wakeup chan struct{}

	// containers are in the order of their starts, so the worker is last.
	containers   []*podContainer
	latest       atomic.Pointer[corev1.Pod]
	staleVolumes atomic.Bool

	// Only the runner's own goroutine uses the rest.
	volumes  secretVolumes
	ports    podPorts
	stopping time.Time // When the grace period began.
	nextStop time.Time // When the clock next takes the stop further.
}

func (n *localNode) startRunner(ctx context.Context, pod *corev1.Pod) *podRunner {
	ctx, cancel := context.WithCancel(ctx)
	r := &podRunner{
		node:       n,
		pods:       n.client.Pods(pod.Namespace),
		log:        n.log.With("pod", pod.Namespace+"/"+pod.Name),
		cancel:     cancel,
		wakeup:     make(chan struct{}, 1),
		containers: containersOf(pod),
		volumes:    secretVolumes{dir: n.dir.file("pod-" + string(pod.UID))},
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

func (r *podRunner) worker() *podContainer { return r.containers[len(r.containers)-1] }

// run returns when the pod is gone or the node stops.
func (r *podRunner) run(ctx context.Context) {
	defer r.volumes.remove()
	for _, c := range r.containers {
		defer c.kill()
	}
	for ctx.Err() == nil {
		pod, now := r.latest.Load(), time.Now()
		err := r.sync(ctx, pod, now)

		var alarm <-chan time.Time
		if next := r.nextDeadline(now); !next.IsZero() {
			alarm = time.After(time.Until(next))
		}
		var retry <-chan time.Time
		if err != nil && ctx.Err() == nil {
			r.log.Warn("will retry", "error", err)
			retry = time.After(retryInterval)
		}
		select {
		case <-ctx.Done():
		case <-r.wakeup:
		case <-alarm:
		case <-retry:
		}
	}
}

// nextDeadline returns when the pod next changes by the clock alone, or zero.
func (r *podRunner) nextDeadline(now time.Time) (next time.Time) {
	if !r.stopping.IsZero() {
		return r.nextStop
	}
	for _, c := range r.containers {
		due := c.restartAt
		if c.running() {
			due = c.readyAt
		}
		if due.After(now) && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next
}

func (r *podRunner) sync(ctx context.Context, pod *corev1.Pod, now time.Time) (err error) {
	if pod.Spec.NodeName == "" {
		return r.schedule(ctx, pod, now)
	}
	for _, c := range r.containers {
		r.observe(c, pod.Spec.RestartPolicy, now)
	}
	if pod.DeletionTimestamp != nil || r.worker().finished {
		if r.stopping.IsZero() {
			r.stopping = now
			r.log.Info("stopping", "grace", gracePeriod(pod))
		}
		r.nextStop = r.stop(ctx, r.stopping.Add(gracePeriod(pod)), now)
	} else {
		err = r.start(ctx, pod, now)
	}

	var states []container
	for _, c := range r.containers {
		states = append(states, c.container)
	}
	runs := slices.ContainsFunc(r.containers, (*podContainer).running)
	if runs {
		err = errors.Join(err, r.refreshVolumes(ctx, pod))
	}
	if err := errors.Join(err, r.report(ctx, pod, runningStatus(pod, states, now))); err != nil {
		return err
	}
	if pod.DeletionTimestamp != nil && !runs {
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

// release lets the API server remove a pod whose processes have ended.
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
	return time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds, new(int64))) * time.Second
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
