//go:build e2e

package cluster_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/test/worker"
)

func (f *fixture) testPodServesEveryWorkflow(t *testing.T) {
	const name = "serving"
	f.deploy(t, name)
	pod := f.awaitPod(t, name, ready)
	f.promote(t, name)

	job := resultOf[worker.Result](t, f.start(t, name, worker.Job, worker.JobInput{}))
	require.Equal(t, pod.Name, job.Pod)
	require.Equal(t, 1, job.Attempt)
	require.False(t, job.Started.Before(job.Scheduled))

	wait := f.start(t, name, worker.Wait)
	for _, signal := range []string{worker.PokeSignal, worker.PokeSignal, worker.FinishSignal} {
		require.NoError(t, f.client.SignalWorkflow(t.Context(), wait.GetID(), "", signal, nil))
	}
	require.Equal(t, worker.Result{BuildID: "v1", Pod: pod.Name, Pokes: 2}, resultOf[worker.Result](t, wait))

	require.Equal(t, worker.SmokeResult{BuildID: "v1"}, resultOf[worker.SmokeResult](t, f.start(t, name, worker.Smoke)))
	require.Equal(t, worker.SmokeResult{BuildID: "v1", Encoding: "json/plain", Data: []byte("7")},
		resultOf[worker.SmokeResult](t, f.start(t, name, worker.Smoke, 7)))

	require.NoError(t, f.temporal.CreateNexusEndpoint(t.Context(), name, temporalNamespace, name))
	call := f.start(t, name, worker.CallNexus, worker.NexusInput{Endpoint: name})
	require.Equal(t, "v1", resultOf[worker.Result](t, call).BuildID)
}

// interruptJob deletes a pod from under a running activity.
func (f *fixture) interruptJob(t *testing.T, name string, args ...string) (deleted string, result worker.Result) {
	t.Helper()
	f.deploy(t, name, args...)
	pod := f.awaitPod(t, name, ready)
	f.promote(t, name)
	run := f.start(t, name, worker.Job, worker.JobInput{Duration: 4 * time.Second})
	f.awaitActivity(t, run)
	require.NoError(t, f.kube.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	result = resultOf[worker.Result](t, run)
	require.NotEqual(t, pod.Name, f.awaitPod(t, name, ready).Name)
	return pod.Name, result
}

func (f *fixture) awaitActivity(t *testing.T, run client.WorkflowRun) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		description, err := f.client.DescribeWorkflowExecution(t.Context(), run.GetID(), "")
		require.NoError(c, err)
		require.Len(c, description.GetPendingActivities(), 1)
		require.Equal(c, enumspb.PENDING_ACTIVITY_STATE_STARTED, description.GetPendingActivities()[0].GetState())
	})
}

func (f *fixture) testDeletionIsGraceful(t *testing.T) {
	deleted, result := f.interruptJob(t, "graceful", "--stop-timeout=20s")
	require.Equal(t, deleted, result.Pod)
	require.Equal(t, 1, result.Attempt)
}

func (f *fixture) testStoppedWorkerHandsWorkBack(t *testing.T) {
	deleted, result := f.interruptJob(t, "abrupt")
	require.NotEqual(t, deleted, result.Pod)
	require.Equal(t, 2, result.Attempt)
	require.Less(t, result.Started.Sub(result.Scheduled), 30*time.Second, "the retry waited for a timeout")
}

func (f *fixture) testBuildDiesAfterFirstPoll(t *testing.T) {
	f.deploy(t, "dying", "--die-after-poll")
	pod := f.awaitPod(t, "dying", func(status corev1.ContainerStatus) bool { return status.Ready && status.RestartCount == 1 })
	eventually(t, func(c *assert.CollectT) {
		log, err := os.ReadFile(f.cluster.PodLog(pod.Namespace, pod.Name))
		require.NoError(c, err)
		require.Contains(c, string(log), "without polling")
	})
}

func (f *fixture) testServersRestartWithTheirData(t *testing.T) {
	const name = "survivor"
	f.deploy(t, name)
	f.promote(t, name)
	run := f.start(t, name, worker.Job, worker.JobInput{Duration: time.Second})

	f.temporal.Kill()
	require.NoError(t, f.temporal.Restart(t.Context()))
	require.NoError(t, f.cluster.KEDAOperator.Restart(t.Context()))
	require.NoError(t, f.cluster.APIServer.Restart(t.Context()))

	_, err := f.client.DescribeWorkflowExecution(t.Context(), run.GetID(), "")
	require.NoError(t, err)
	f.awaitPod(t, name, ready)
}
