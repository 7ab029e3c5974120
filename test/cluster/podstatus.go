package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// runningStatus is what a kubelet would report for a pod that is bound to it.
func runningStatus(pod *corev1.Pod, c container, now time.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	first := c.status(pod.Spec.Containers[0], now)
	status.Phase = c.phase()
	status.ContainerStatuses = []corev1.ContainerStatus{first}
	if status.StartTime == nil {
		status.StartTime = new(apiTime(now))
	}

	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized} {
		setCondition(&status, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}, now)
	}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
		if !first.Ready {
			condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
			condition.Message = "containers with unready status: [" + first.Name + "]"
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
