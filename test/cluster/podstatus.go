package cluster

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// runningStatus is what a kubelet would report for a pod that is bound to it. The containers are those of containersOf.
func runningStatus(pod *corev1.Pod, containers []container, now time.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	worker := containers[len(containers)-1]
	status.Phase = worker.phase()
	status.InitContainerStatuses = nil
	for i, spec := range sidecarsOf(pod) {
		status.InitContainerStatuses = append(status.InitContainerStatuses, containers[i].status(spec, now))
		if worker.finished && containers[i].running() {
			status.Phase = corev1.PodRunning
		}
	}
	status.ContainerStatuses = []corev1.ContainerStatus{worker.status(pod.Spec.Containers[0], now)}
	if status.StartTime == nil {
		status.StartTime = new(apiTime(now))
	}

	setCondition(&status, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, now)
	initialized := corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue}
	if worker.starts == 0 && slices.ContainsFunc(containers[:len(containers)-1], func(c container) bool { return !c.up() }) {
		initialized.Status, initialized.Reason = corev1.ConditionFalse, "ContainersNotInitialized"
	}
	setCondition(&status, initialized, now)

	var unready []string
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if !c.Ready {
			unready = append(unready, c.Name)
		}
	}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
		if len(unready) > 0 {
			condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
			condition.Message = fmt.Sprint("containers with unready status: ", unready)
		}
		setCondition(&status, condition, now)
	}
	return status
}

// unschedulableStatus is what the scheduler would report for a pod that fits nowhere.
func unschedulableStatus(pod *corev1.Pod, now time.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	setCondition(&status, corev1.PodCondition{
		Type:    corev1.PodScheduled,
		Status:  corev1.ConditionFalse,
		Reason:  corev1.PodReasonUnschedulable,
		Message: "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.",
	}, now)
	return status
}

// setCondition moves the transition time only when the status changes.
func setCondition(status *corev1.PodStatus, condition corev1.PodCondition, now time.Time) {
	condition.LastTransitionTime = apiTime(now)
	i := slices.IndexFunc(status.Conditions, func(old corev1.PodCondition) bool { return old.Type == condition.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if old := status.Conditions[i]; old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[i] = condition
}
