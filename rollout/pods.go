package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// busyCost is the deletion cost of a pod that runs tasks. Any other value is someone else's.
const busyCost = "1000"

// recoveryTime is how long a container must run after a crash to no longer count as crashing.
const recoveryTime = 30 * time.Second

// listPods returns a Deployment's pods that are not being deleted. Pods are
// needed only around a promotion or a scale-in, so they are not cached.
func (p *pass) listPods(ctx context.Context, d *appsv1.Deployment) ([]corev1.Pod, error) {
	if d == nil {
		return nil, nil
	}
	var list corev1.PodList
	if err := p.listSelected(ctx, d, &list); err != nil {
		return nil, fmt.Errorf("list the pods of Deployment %s: %w", d.Name, err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }), nil
}

func (p *pass) listSelected(ctx context.Context, d *appsv1.Deployment, list client.ObjectList) error {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return err
	}
	return p.Reader.List(ctx, list, client.InNamespace(d.Namespace), client.MatchingLabelsSelector{Selector: selector})
}

func observePod(pod *corev1.Pod) plan.Pod {
	observed := plan.Pod{Name: pod.Name}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			observed.ReadySince = orCreation(c.LastTransitionTime, pod)
		case c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable:
			observed.Unschedulable, observed.Problem = true, c.Message
		}
	}
	observed.StartedAt = firstStart(pod)
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		observeContainer(&observed, c)
	}
	return observed
}

// firstStart is when the pod's first container began. Any of them may be the worker.
func firstStart(pod *corev1.Pod) time.Time {
	var first time.Time
	for _, c := range pod.Status.ContainerStatuses {
		if running := c.State.Running; running != nil && (first.IsZero() || running.StartedAt.Time.Before(first)) {
			first = running.StartedAt.Time
		}
	}
	return orCreation(metav1.NewTime(first), pod)
}

func observeContainer(observed *plan.Pod, c corev1.ContainerStatus) {
	if running := c.State.Running; running != nil && c.RestartCount > 0 {
		observed.Restarted = true
		if running.StartedAt.After(observed.StartedAt) {
			observed.StartedAt = running.StartedAt.Time
		}
	}
	exit := c.State.Terminated
	finished := exit != nil && exit.ExitCode == 0 && c.Ready // an init container
	recovered := c.State.Running != nil && time.Since(c.State.Running.StartedAt.Time) > recoveryTime
	if exit == nil {
		exit = c.LastTerminationState.Terminated
	}
	switch waiting := c.State.Waiting; {
	case finished, recovered:
	case exit != nil:
		observed.Crashing = true
		observed.Problem = fmt.Sprintf("container %s exited with code %d", c.Name, exit.ExitCode)
		if exit.Reason == "OOMKilled" {
			observed.Problem += " (OOMKilled)"
		}
	case waiting != nil && observed.Problem == "":
		observed.Problem = strings.TrimSuffix(fmt.Sprintf("container %s is waiting: %s: %s", c.Name, waiting.Reason, waiting.Message), ": ")
	}
}

func orCreation(t metav1.Time, pod *corev1.Pod) time.Time {
	if t.IsZero() {
		return pod.CreationTimestamp.Time
	}
	return t.Time
}

// protectBusyPods makes a scale-in take idle pods first. A pod that no heartbeat names is left alone.
func (p *pass) protectBusyPods(ctx context.Context, d *appsv1.Deployment, workers []policy.Worker) error {
	pods, err := p.listPods(ctx, d)
	if err != nil {
		return err
	}
	for i := range pods {
		pod := &pods[i]
		var named, busy bool
		for _, w := range workers {
			if runsIn(w, pod.Name) {
				named, busy = true, busy || w.Busy()
			}
		}
		before := pod.DeepCopy()
		switch cost, set := pod.Annotations[corev1.PodDeletionCost]; {
		case busy && !set:
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, busyCost)
		case named && !busy && cost == busyCost:
			delete(pod.Annotations, corev1.PodDeletionCost)
		default:
			continue
		}
		if err := p.Client.Patch(ctx, pod, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("set the deletion cost of pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

// runsIn matches a worker to a pod. The pods of one Deployment have random names of one length, so none holds another's.
func runsIn(w policy.Worker, podName string) bool {
	return w.Host == podName || strings.Contains(w.Identity, podName)
}
