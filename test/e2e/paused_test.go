//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
)

// A paused workflow is not Running, and the server's own drainage misses it.
func TestPausedWorkflowKeepsItsBuild(t *testing.T) {
	if oldServer() {
		t.Skip("the server cannot pause a workflow")
	}
	w := newWorld(t, setup{minutes: 1, ownServer: &cluster.TemporalOptions{Fast: true, Settings: cluster.DynamicConfig{"frontend.WorkflowPauseEnabled": true}}})
	v1 := w.deploy(image("v1"), deleteAtOnce)
	waiting := w.waitOn(v1)
	api := w.temporal.WorkflowService()
	_, err := api.PauseWorkflowExecution(t.Context(), &workflowservice.PauseWorkflowExecutionRequest{
		Namespace: w.namespace, WorkflowId: waiting.GetID(), Identity: "on-call", RequestId: "pause",
	})
	require.NoError(t, err)
	w.await("visibility to show the pause", func() error {
		paused, err := w.temporal.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Paused'"})
		return errors.Join(err, await.Equal(paused.GetCount(), 1))
	})

	v2 := w.deploy(image("v2"))
	w.await("v1's pod to go", func() error { return await.Equal(len(w.pods(nameOf(v1))), 0) })
	w.await("its pollers to expire, after which Temporal would let it be deleted", func() error { return w.hasNoPollers(v1, "jobs") })
	w.throughout(20*time.Second, "v1 stays", func() error {
		return errors.Join(w.hasOnly(v1, v2), await.That(slices.Contains(w.routing().builds, v1), "Temporal has lost it"))
	})

	_, err = api.UnpauseWorkflowExecution(t.Context(), &workflowservice.UnpauseWorkflowExecutionRequest{
		Namespace: w.namespace, WorkflowId: waiting.GetID(), Identity: "on-call", RequestId: "unpause",
	})
	require.NoError(t, err)
	assert.Equal(t, v1, w.finish(waiting).BuildID)
}
