//go:build e2e

package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func (f *fixture) testCrashLoopIsReported(t *testing.T) {
	f.deploy(t, "crashing", "--crash")
	pod := f.awaitPod(t, "crashing", func(status corev1.ContainerStatus) bool {
		return status.RestartCount >= 2 && status.State.Waiting != nil
	})
	status := pod.Status.ContainerStatuses[0]
	require.False(t, status.Ready)
	require.Equal(t, "CrashLoopBackOff", status.State.Waiting.Reason)
	require.EqualValues(t, 1, status.LastTerminationState.Terminated.ExitCode)
	require.FileExists(t, f.cluster.PodLog(pod.Namespace, pod.Name))
}

func (f *fixture) testKilledPodRestarts(t *testing.T) {
	f.deploy(t, "killed", "--no-poll")
	pod := f.awaitPod(t, "killed", ready)
	require.NoError(t, f.cluster.KillPod(pod.Namespace, pod.Name))
	pod = f.awaitPod(t, "killed", func(status corev1.ContainerStatus) bool { return status.Ready && status.RestartCount == 1 })
	require.EqualValues(t, 137, pod.Status.ContainerStatuses[0].LastTerminationState.Terminated.ExitCode)
}

func (f *fixture) testSelectorLeavesPodPending(t *testing.T) {
	f.apply(t, `
apiVersion: v1
kind: Pod
metadata: {name: picky, labels: {app: picky}}
spec: {nodeSelector: {gpu: "yes"}, containers: [{name: worker, image: worker}]}
`)
	eventually(t, func(c *assert.CollectT) {
		status := f.pods(t.Context(), c, "picky")[0].Status
		require.Equal(c, corev1.PodPending, status.Phase)
		require.Len(c, status.Conditions, 1)
		require.Equal(c, corev1.PodReasonUnschedulable, status.Conditions[0].Reason)
	})
}

func (f *fixture) testHPAScalesThroughKEDA(t *testing.T) {
	f.deploy(t, "demand", "--no-poll")
	f.deploy(t, "scaled", "--no-poll")
	// KEDA alone goes no further than one replica, so three are the HPA's work.
	f.apply(t, `
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: scaled}
spec:
  scaleTargetRef: {name: scaled}
  pollingInterval: 1
  triggers:
    - type: kubernetes-workload
      metadata: {podSelector: app=demand, value: "0.34"}
`)
	eventually(t, func(c *assert.CollectT) {
		deployment, err := f.kube.AppsV1().Deployments("default").Get(t.Context(), "scaled", metav1.GetOptions{})
		require.NoError(c, err)
		require.EqualValues(c, 3, deployment.Status.AvailableReplicas)
	})
}

func (f *fixture) testServiceAccountIsBoundByRBAC(t *testing.T) {
	path, err := f.cluster.KubeconfigFor(t.Context(), "default", "default")
	require.NoError(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", path)
	require.NoError(t, err)
	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
	require.True(t, apierrors.IsForbidden(err), "%v", err)
}
