package frontend

import (
	"testing"

	"github.com/stretchr/testify/require"
	workerpb "go.temporal.io/api/worker/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// recording answers with response, and keeps the one request that it expects.
func recording(t *testing.T, request, response proto.Message) *Client {
	return plainClient(t, func(c call) (proto.Message, error) { return response, c.stream.RecvMsg(request) })
}

func TestWhatTemporalDoesNotKnowIsNoError(t *testing.T) {
	c := forgetful(t, "1.31.0", 100)
	version, err := c.DescribeVersion(t.Context(), "orders", "v1", temporal.WithStats)
	require.NoError(t, err)
	require.Equal(t, temporal.NotRegistered, version.Status)
	deployment, err := c.DescribeDeployment(t.Context(), "orders")
	require.NoError(t, err)
	require.False(t, deployment.Exists)
	require.NoError(t, c.DeleteVersion(t.Context(), temporal.Change{}, "v1", false))
}

func TestNamesAreQuotedInQueries(t *testing.T) {
	var request workflowservice.CountWorkflowExecutionsRequest
	n, err := recording(t, &request, &workflowservice.CountWorkflowExecutionsResponse{Count: 3}).CountOpenWorkflows(t.Context(), temporal.Subject{DeploymentName: "shop/bob's", BuildID: "v1"})
	require.NoError(t, err)
	require.EqualValues(t, 3, n)
	require.Equal(t, `TemporalWorkerDeploymentVersion = 'shop/bob\'s:v1' AND `+isOpen, request.GetQuery())
}

func TestNamesThatTemporalCannotFindAreAnErrorAndNotZero(t *testing.T) {
	c := recording(t, &workflowservice.CountWorkflowExecutionsRequest{}, &workflowservice.CountWorkflowExecutionsResponse{})
	for _, buildID := range []string{`v1\`, `"v1"`} {
		_, err := c.CountPinnedWorkflows(t.Context(), "shop/orders", buildID)
		require.ErrorContains(t, err, "rename it")
	}
	require.Equal(t, "TaskQueue IS NOT NULL", onQueues([]string{"jobs", `a\b`}))
}

func TestRoutingChangeCarriesTheConflictToken(t *testing.T) {
	var request workflowservice.SetWorkerDeploymentCurrentVersionRequest
	c := recording(t, &request, &workflowservice.SetWorkerDeploymentCurrentVersionResponse{ConflictToken: []byte("new")})
	token, err := c.SetRoute(t.Context(), temporal.Change{ConflictToken: []byte("old")}, temporal.Route{BuildID: "v2"})
	require.NoError(t, err)
	require.Equal(t, "old", string(request.GetConflictToken()))
	require.Equal(t, "new", string(token))
	require.False(t, request.GetAllowNoPollers() || request.GetIgnoreMissingTaskQueues())
}

func TestSlotsAreFetchedWhereTheListHasNone(t *testing.T) {
	c := plainClient(t, func(c call) (proto.Message, error) {
		if c.method == "ListWorkers" {
			return &workflowservice.ListWorkersResponse{Workers: []*workerpb.WorkerListInfo{
				{DeploymentVersion: versionOf("orders", "v1")}, {DeploymentVersion: versionOf("payments", "v1")},
			}}, nil
		}
		return &workflowservice.DescribeWorkerResponse{WorkerInfo: &workerpb.WorkerInfo{WorkerHeartbeat: &workerpb.WorkerHeartbeat{
			DeploymentVersion:     versionOf("orders", "v1"),
			ActivityTaskSlotsInfo: &workerpb.WorkerSlotsInfo{CurrentUsedSlots: 2, CurrentAvailableSlots: 8, SlotSupplierKind: "Fixed"},
			WorkflowTaskSlotsInfo: &workerpb.WorkerSlotsInfo{CurrentUsedSlots: 1, SlotSupplierKind: "ResourceBased"},
		}}}, nil
	})
	heartbeats, err := c.ListHeartbeats(t.Context(), "orders")
	require.NoError(t, err)
	require.Len(t, heartbeats, 1)
	require.Equal(t, temporal.Slots{Used: 2, Total: 10}, heartbeats[0].Activity)
	require.Equal(t, temporal.Slots{Used: 1}, heartbeats[0].Workflow)
}
