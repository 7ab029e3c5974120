package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/rollout/plan"
)

func TestPodFacts(t *testing.T) {
	early, late := time.Unix(1000, 0), time.Unix(2000, 0)
	running := func(at time.Time, restarts int32) corev1.ContainerStatus {
		return corev1.ContainerStatus{RestartCount: restarts, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at)}}}
	}
	exited := func(code int32, reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
	}
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
	for name, c := range map[string]struct {
		status corev1.PodStatus
		want   plan.Pod
	}{
		"ready, after an init container": {corev1.PodStatus{
			Conditions:            []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(late)}},
			InitContainerStatuses: []corev1.ContainerStatus{{Ready: true, State: exited(0, "Completed")}},
			ContainerStatuses:     []corev1.ContainerStatus{running(late, 0), running(early, 0)},
		}, plan.Pod{ReadySince: late, StartedAt: early}},
		"restarted": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{running(early, 0), running(late, 1)}},
			plan.Pod{StartedAt: late, Restarts: 1},
		},
		"running again after a crash": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "worker", RestartCount: 1, State: running(late, 1).State, LastTerminationState: exited(1, "Error")}}},
			plan.Pod{StartedAt: late, Restarts: 1, Crash: "container worker exited with code 1", RunningAgainSince: late},
		},
		"one container is back, and another is down": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
				{Name: "worker", LastTerminationState: exited(2, "Error")}, {Name: "proxy", State: running(late, 0).State, LastTerminationState: exited(1, "Error")},
			}},
			plan.Pod{StartedAt: late, Crash: "container worker exited with code 2"},
		},
		"crash loop": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "worker", LastTerminationState: exited(137, "OOMKilled")}}},
			plan.Pod{Crash: "container worker exited with code 137 (OOMKilled)"},
		},
		"no image": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "worker", State: waiting}}},
			plan.Pod{Problem: "container worker is waiting: ImagePullBackOff", CannotStart: true},
		},
		"no room": {
			corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: "0/3 nodes"}}},
			plan.Pod{Unschedulable: true, Problem: "0/3 nodes"},
		},
	} {
		require.Equal(t, c.want, podFacts(&corev1.Pod{Status: c.status}), name)
	}
}
