package temporal

import (
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workerpb "go.temporal.io/api/worker/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// recording answers with response, and keeps the one request that it expects.
func recording(t *testing.T, request, response proto.Message) *Client {
	return plainClient(t, func(c call) (proto.Message, error) { return response, c.stream.RecvMsg(request) })
}

func TestWhatTemporalDoesNotKnowIsNoError(t *testing.T) {
	c := forgetful(t, "1.31.0", 100)
	version, err := c.ReadVersion(t.Context(), "orders", "v1")
	require.NoError(t, err)
	require.Equal(t, policy.NotRegistered, version.Status)
	deployment, err := c.ReadDeployment(t.Context(), "orders")
	require.NoError(t, err)
	require.False(t, deployment.Exists)
	require.NoError(t, c.DeleteVersion(t.Context(), rollout.Change{}, "v1", false))

	heartbeats, err := plainClient(t, failing(serviceerror.NewUnimplemented("off"))).ListHeartbeats(t.Context(), "orders")
	require.NoError(t, err)
	require.Empty(t, heartbeats)
}

func TestStatusesMatchThoseOfPolicyAndPlan(t *testing.T) {
	for status, want := range map[enumspb.WorkerDeploymentVersionStatus]policy.Status{
		enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_CREATED:  policy.Inactive,
		enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_CURRENT:  policy.Current,
		enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_RAMPING:  policy.Ramping,
		enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_DRAINING: policy.Status(plan.Draining),
		enumspb.WORKER_DEPLOYMENT_VERSION_STATUS_DRAINED:  policy.Status(plan.Drained),
	} {
		require.EqualValues(t, want, statusName(status))
	}
}

func TestNamesAreQuotedInQueries(t *testing.T) {
	var request workflowservice.CountWorkflowExecutionsRequest
	n, err := recording(t, &request, &workflowservice.CountWorkflowExecutionsResponse{Count: 3}).CountOpenWorkflows(t.Context(), "shop/bob's", "v1")
	require.NoError(t, err)
	require.EqualValues(t, 3, n)
	require.Equal(t, `TemporalWorkerDeploymentVersion = 'shop/bob\'s:v1' AND ExecutionStatus = 'Running'`, request.GetQuery())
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
	token, err := c.SetRoute(t.Context(), rollout.Change{ConflictToken: []byte("old")}, plan.Route{BuildID: "v2"})
	require.NoError(t, err)
	require.Equal(t, "old", string(request.GetConflictToken()))
	require.Equal(t, "new", string(token))
	require.False(t, request.GetAllowNoPollers() || request.GetIgnoreMissingTaskQueues())
}

func TestOldServersAreRecognised(t *testing.T) {
	for version, want := range map[string]bool{"1.29.1": true, "1.30.1": false, "1.100.0-151.5": false, "": false} {
		c := recording(t, &workflowservice.GetSystemInfoRequest{}, &workflowservice.GetSystemInfoResponse{ServerVersion: version})
		old, err := c.olderThan(t.Context(), "1.30")
		require.NoError(t, err)
		require.Equal(t, want, old, version)
	}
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
	require.Equal(t, policy.Slots{Used: 2, Total: 10}, heartbeats[0].Activity)
	require.Equal(t, policy.Slots{Used: 1}, heartbeats[0].Workflow)
}
