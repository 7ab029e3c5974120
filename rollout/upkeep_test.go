package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func deploymentOf(replicas int32) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named("orders"), Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{}}}
}

func TestBusyPodsCostMoreToDelete(t *testing.T) {
	cases := []struct {
		pod, before string
		heartbeat   *policy.Slots
		after       string
	}{
		{"pod-a", "", &policy.Slots{Used: 1}, busyCost},
		{"pod-b", "", &policy.Slots{}, ""},
		{"pod-c", busyCost, &policy.Slots{}, ""},
		{"pod-d", busyCost, nil, busyCost},
		{"pod-e", "7", &policy.Slots{Used: 1}, "7"},
		{"pod-f", "", nil, ""},
	}
	f := newFixture(t)
	var workers []policy.Worker
	for _, c := range cases {
		pod := &corev1.Pod{ObjectMeta: named(c.pod)}
		if c.before != "" {
			pod.Annotations = map[string]string{corev1.PodDeletionCost: c.before}
		}
		require.NoError(t, f.cluster.Create(t.Context(), pod))
		if c.heartbeat != nil {
			workers = append(workers, policy.Worker{Host: c.pod, HeartbeatAt: time.Now(), Activity: *c.heartbeat})
		}
	}
	f.writes = nil
	for range 3 {
		require.NoError(t, f.pass().protectBusyPods(t.Context(), deploymentOf(6), workers))
	}
	require.Len(t, f.writes, 2)
	for _, c := range cases {
		pod := &corev1.Pod{ObjectMeta: named(c.pod)}
		f.refresh(pod)
		require.Equal(t, c.after, pod.Annotations[corev1.PodDeletionCost], c.pod)
	}
}

func TestOnlyAStuckDeploymentIsRepaired(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*appsv1.Deployment, *appsv1.ReplicaSet)
		want string
	}{
		"stuck":                {func(*appsv1.Deployment, *appsv1.ReplicaSet) {}, "2"},
		"replacing its pods":   {func(d *appsv1.Deployment, _ *appsv1.ReplicaSet) { d.Status.UpdatedReplicas = 1 }, "3"},
		"not yet observed":     {func(d *appsv1.Deployment, _ *appsv1.ReplicaSet) { d.Generation++ }, "3"},
		"still scaling":        {func(_ *appsv1.Deployment, rs *appsv1.ReplicaSet) { rs.Spec.Replicas = new(int32(3)) }, "3"},
		"another's ReplicaSet": {func(_ *appsv1.Deployment, rs *appsv1.ReplicaSet) { rs.OwnerReferences = nil }, "3"},
	} {
		t.Run(name, func(t *testing.T) {
			d := deploymentOf(2)
			d.UID, d.Status.Replicas = "deployment", 2
			rs := &appsv1.ReplicaSet{ObjectMeta: named("old"), Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(2))}}
			rs.Annotations = map[string]string{desiredReplicasAnnotation: "3"}
			rs.OwnerReferences = []metav1.OwnerReference{{UID: d.UID, Controller: new(true)}}
			c.edit(d, rs)
			f := newFixture(t, rs)
			require.NoError(t, f.pass().repairStuck(t.Context(), nil, d))
			f.refresh(rs)
			require.Equal(t, c.want, rs.Annotations[desiredReplicasAnnotation])
		})
	}
}

func TestDeleteFollowsAFreshRead(t *testing.T) {
	f := newFixture(t, deploymentOf(1))
	require.ErrorIs(t, f.pass().deleteIdleObjects(t.Context(), &objects{deployment: deploymentOf(0)}), errOutdated)
	require.Empty(t, f.writes)
}

func TestObservePod(t *testing.T) {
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
			plan.Pod{StartedAt: late, Restarted: true},
		},
		"recovered long ago": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{RestartCount: 1, State: running(late, 1).State, LastTerminationState: exited(1, "Error")}}},
			plan.Pod{StartedAt: late, Restarted: true},
		},
		"crash loop": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "worker", LastTerminationState: exited(137, "OOMKilled")}}},
			plan.Pod{Crashing: true, Problem: "container worker exited with code 137 (OOMKilled)"},
		},
		"no image": {
			corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "worker", State: waiting}}},
			plan.Pod{Problem: "container worker is waiting: ImagePullBackOff"},
		},
		"no room": {
			corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: "0/3 nodes"}}},
			plan.Pod{Unschedulable: true, Problem: "0/3 nodes"},
		},
	} {
		require.Equal(t, c.want, observePod(&corev1.Pod{Status: c.status}), name)
	}
}
