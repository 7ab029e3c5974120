package observe

import (
	"cmp"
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
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// readPods returns the pods of a Deployment, which may be nil, that are not being
// deleted. Pods are needed only around a promotion, so they are not cached.
func readPods(ctx context.Context, reader client.Reader, d *appsv1.Deployment) (pods []plan.Pod, err error) {
	if d == nil {
		return nil, nil
	}
	var list corev1.PodList
	if err := listSelected(ctx, reader, d.Namespace, d.Spec.Selector, &list); err != nil {
		return nil, fmt.Errorf("list the pods of Deployment %s: %w", d.Name, err)
	}
	for i := range list.Items {
		if pod := &list.Items[i]; pod.DeletionTimestamp == nil {
			pods = append(pods, podFacts(pod))
		}
	}
	return pods, nil
}

// killSlack is how long a pod may outlast its grace period. One that is left after that has lost its node, or has a finalizer.
const killSlack = time.Minute

// countStoppingPods counts the pods that are being deleted, and may still run.
func countStoppingPods(ctx context.Context, reader client.Reader, pools []render.Pool) (stopping int, err error) {
	for _, pool := range pools {
		var list corev1.PodList
		if err := listSelected(ctx, reader, pool.Rollout.Namespace, pool.PodSelector(), &list); err != nil {
			return 0, fmt.Errorf("list the pods of Deployment %s: %w", pool.Name, err)
		}
		for i := range list.Items {
			// The deletion timestamp is the end of the grace period.
			end, phase := list.Items[i].DeletionTimestamp, list.Items[i].Status.Phase
			if end != nil && time.Since(end.Time) < killSlack && phase != corev1.PodSucceeded && phase != corev1.PodFailed {
				stopping++
			}
		}
	}
	return stopping, nil
}

func listSelected(ctx context.Context, reader client.Reader, namespace string, labels *metav1.LabelSelector, list client.ObjectList) error {
	selector, err := metav1.LabelSelectorAsSelector(labels)
	if err != nil {
		return err
	}
	return reader.List(ctx, list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
}

func podFacts(pod *corev1.Pod) plan.Pod {
	facts := plan.Pod{Name: pod.Name, StartedAt: firstStart(pod)}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			facts.ReadySince = cmp.Or(c.LastTransitionTime.Time, pod.CreationTimestamp.Time)
		case c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable:
			facts.Unschedulable, facts.Problem = true, c.Message
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		addContainer(&facts, c)
	}
	return facts
}

// firstStart is when the pod's first container began. Any of them may be the worker.
func firstStart(pod *corev1.Pod) time.Time {
	var first time.Time
	for _, c := range pod.Status.ContainerStatuses {
		if running := c.State.Running; running != nil && (first.IsZero() || running.StartedAt.Time.Before(first)) {
			first = running.StartedAt.Time
		}
	}
	return cmp.Or(first, pod.CreationTimestamp.Time)
}

func addContainer(pod *plan.Pod, c corev1.ContainerStatus) {
	var runningSince time.Time
	if c.State.Running != nil {
		runningSince = c.State.Running.StartedAt.Time
	}
	pod.Restarts = max(pod.Restarts, c.RestartCount)
	if c.RestartCount > 0 && runningSince.After(pod.StartedAt) {
		pod.StartedAt = runningSince
	}
	exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	// Of several crashes, the pod is judged by the one that is furthest from recovery.
	worst := pod.Crash == "" || runningSince.IsZero() || (!pod.RunningAgainSince.IsZero() && runningSince.After(pod.RunningAgainSince))
	switch waiting := c.State.Waiting; {
	case c.State.Terminated != nil && exit.ExitCode == 0 && c.Ready: // an init container
	case exit != nil && worst:
		pod.Crash, pod.RunningAgainSince = fmt.Sprintf("container %s exited with code %d", c.Name, exit.ExitCode), runningSince
		if exit.Reason == "OOMKilled" {
			pod.Crash += " (OOMKilled)"
		}
	case waiting != nil && !pod.CannotStart && (pod.Problem == "" || !isStarting(waiting)):
		pod.CannotStart = !isStarting(waiting)
		pod.Problem = strings.TrimRight(fmt.Sprintf("container %s is waiting: %s: %s", c.Name, waiting.Reason, waiting.Message), ": ")
	}
}

func isStarting(waiting *corev1.ContainerStateWaiting) bool {
	return waiting.Reason == "" || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing"
}
