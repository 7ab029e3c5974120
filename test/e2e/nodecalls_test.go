//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// These tests follow a worker's calls through the sidecar, on a real node.

// requireEcho sends a payload at the server's limit through a workflow and its activity, with a query and an update.
// The workflow's history is then more than gRPC's default limit of 4 MiB. The activity makes calls as a client.
func requireEcho(t *testing.T, c temporalclient.Client) workflowRun {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	large := make([]byte, 2<<20-100)
	_, _ = rand.Read(large)
	echo, err := c.ExecuteWorkflow(ctx, temporalclient.StartWorkflowOptions{TaskQueue: worker.DefaultQueue}, worker.Echo, large)
	require.NoError(t, err)

	answer, err := c.QueryWorkflow(ctx, echo.GetID(), "", worker.SizeQuery)
	require.NoError(t, err)
	var size, doubled int
	require.NoError(t, answer.Get(&size))
	assert.Equal(t, len(large), size)

	update, err := c.UpdateWorkflow(ctx, temporalclient.UpdateWorkflowOptions{
		WorkflowID: echo.GetID(), UpdateName: worker.DoubleUpdate, Args: []any{21}, WaitForStage: temporalclient.WorkflowUpdateStageCompleted,
	})
	require.NoError(t, err)
	require.NoError(t, update.Get(ctx, &doubled))
	assert.Equal(t, 42, doubled)

	var echoed []byte
	require.NoError(t, echo.Get(ctx, &echoed))
	assert.True(t, bytes.Equal(large, echoed))
	return echo
}

func onePod(s *spec) { s.Scaling.MaxReplicas = 1 }

func TestNodeSidecarPassesCallsAndOutlastsCrashes(t *testing.T) {
	w := newNodeWorldWith(t, &cluster.TemporalOptions{Persistent: true})
	var args []string
	if nodeTypeScript != "" {
		args = []string{"--nexus"}
	}
	v1 := w.deploy(w.sdkDefaults(args...), sidecarOn, minReplicas(1), onePod)
	pod := w.onlyPod(nameOf(v1))

	requireEcho(t, w.temporal)
	require.NoError(t, w.server.CreateNexusEndpoint(t.Context(), w.namespace, w.namespace, worker.DefaultQueue))
	call := w.startOn(w.runUnversionedWorker("caller"), worker.CallNexus, worker.NexusInput{Endpoint: w.namespace})
	assert.Equal(t, v1, w.result(call).BuildID)

	job := w.job(oneAttempt(20 * time.Second))
	w.awaitActivities(job)
	require.NoError(t, w.KillContainer(t.Context(), pod.Status.InitContainerStatuses[0].ContainerID))
	assert.Equal(t, map[string]bool{pod.Name: true}, w.requireDone(job))
	assert.EqualValues(t, 1, w.onlyPod(nameOf(v1)).Status.InitContainerStatuses[0].RestartCount)

	job = w.job(worker.JobInput{Duration: 20 * time.Second})
	w.awaitActivities(job)
	require.NoError(t, w.server.Restart(t.Context()))
	assert.Equal(t, pod.Name, w.result(job).Pod)
	assert.Zero(t, w.onlyPod(nameOf(v1)).Status.ContainerStatuses[0].RestartCount)
}

// securedServer wants mutual TLS, and the API key that it puts in the Secret "key". connect points the connection at it.
func (w *world) securedServer(key string) (secured *proxy, connect func()) {
	ca := w.issue("ca", nil, time.Hour)
	secured = w.tlsProxy(ca, tls.RequireAndVerifyClientCert)
	secured.refuse(onlyKeys(key))
	w.setSecret("ca", ca.asCA())
	w.setSecret("cert", w.issue("worker", ca, time.Hour).asClient())
	w.setSecret("key", secretData{"key": []byte(key)})
	return secured, func() {
		w.editConnection(func(c *v1alpha1.WorkerConnectionSpec) {
			c.Address, c.APIKeySecretRef = secured.address, apiKeyRef("key")
			c.TLS = &v1alpha1.TLS{ServerName: "temporal.test", CASecretRef: secretRef("ca"), ClientCertSecretRef: secretRef("cert")}
		})
	}
}

func TestNodeSidecarRotatesAKeyWithNoRestart(t *testing.T) {
	w := newNodeWorld(t)
	secured, connect := w.securedServer("first")
	connect()
	name := nameOf(w.deploy(w.sdkDefaults(), sidecarOn, minReplicas(1), onePod))
	pod := w.onlyPod(name)
	w.requireDone(w.job(oneAttempt(0)))

	var polledWithSecond atomic.Bool
	secured.refuse(func(ctx context.Context, method string) error {
		if strings.Contains(method, "Poll") && onlyKeys("second")(ctx, method) == nil {
			polledWithSecond.Store(true)
		}
		return onlyKeys("first", "second")(ctx, method)
	})
	w.setSecret("key", secretData{"key": []byte("second")})
	w.await("a poll with the new key", func() error { return await.That(polledWithSecond.Load(), "there is none") })
	secured.refuse(onlyKeys("second"))

	assert.Equal(t, map[string]bool{pod.Name: true}, w.requireDone(w.job(oneAttempt(0))))
	status := w.onlyPod(name).Status
	assert.Zero(t, status.InitContainerStatuses[0].RestartCount+status.ContainerStatuses[0].RestartCount)
}
