package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestBackoffDoublesToItsLimitAndResets(t *testing.T) {
	var c container
	now := epoch
	crashAfter := func(uptime time.Duration) time.Duration {
		require.True(t, c.due(now))
		c.started(now, 0)
		exit := now.Add(uptime)
		c.exited(1, corev1.RestartPolicyAlways, exit)
		require.False(t, c.due(exit))
		now = c.restartAt
		return now.Sub(exit)
	}
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 30, 30} {
		require.Equal(t, seconds*time.Second, crashAfter(0))
	}
	require.Equal(t, time.Second, crashAfter(healthyRun))
}

func TestReadinessFollowsTheProcess(t *testing.T) {
	pod := podWith(t, "containers: [{name: worker}]")
	var c container
	at := func(seconds time.Duration) time.Time { return epoch.Add(seconds * time.Second) }
	expect := func(now time.Time, status corev1.ConditionStatus, since time.Time) {
		t.Helper()
		pod.Status = runningStatus(pod, []container{c}, now)
		ready := pod.Status.Conditions[len(pod.Status.Conditions)-1]
		require.Equal(t, corev1.PodReady, ready.Type)
		require.Equal(t, status, ready.Status)
		require.Equal(t, since, ready.LastTransitionTime.Time)
		require.Equal(t, corev1.PodRunning, pod.Status.Phase)
	}

	c.started(at(0), 3*time.Second)
	expect(at(0), corev1.ConditionFalse, at(0))
	expect(at(3), corev1.ConditionTrue, at(3))
	expect(at(9), corev1.ConditionTrue, at(3))
	c.exited(1, corev1.RestartPolicyAlways, at(10))
	expect(at(10), corev1.ConditionFalse, at(10))
	require.Equal(t, reasonCrashLoop, pod.Status.ContainerStatuses[0].State.Waiting.Reason)
}

func TestRestartPolicyEndsAPod(t *testing.T) {
	for _, test := range []struct {
		policy corev1.RestartPolicy
		code   int
		want   corev1.PodPhase
	}{
		{corev1.RestartPolicyAlways, 0, corev1.PodRunning},
		{corev1.RestartPolicyOnFailure, 1, corev1.PodRunning},
		{corev1.RestartPolicyOnFailure, 0, corev1.PodSucceeded},
		{corev1.RestartPolicyNever, 1, corev1.PodFailed},
	} {
		var c container
		c.started(epoch, 0)
		c.exited(test.code, test.policy, epoch)
		require.Equal(t, test.want, c.phase(), "%+v", test)
	}
}
