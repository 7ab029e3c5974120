package frontend

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func countsByStatus(counts map[string]int64) proto.Message {
	response := &workflowservice.CountWorkflowExecutionsResponse{}
	for status, count := range counts {
		response.Groups = append(response.Groups, &workflowservice.CountWorkflowExecutionsResponse_AggregationGroup{
			Count: count, GroupValues: []*commonpb.Payload{{Data: []byte(strconv.Quote(status))}},
		})
	}
	return response
}

// A workflow whose first task panics has no version in visibility. Only its transition names the build.
func TestHealthCountsFailuresAndTracesStuckWorkflows(t *testing.T) {
	c := plainClient(t, func(c call) (proto.Message, error) {
		switch c.method {
		case "CountWorkflowExecutions":
			var request workflowservice.CountWorkflowExecutionsRequest
			err := c.stream.RecvMsg(&request)
			if strings.Contains(request.GetQuery(), "'orders:v2'") {
				return countsByStatus(map[string]int64{"Completed": 4, "Failed": 2, "TimedOut": 1, "Canceled": 3}), err
			}
			return countsByStatus(map[string]int64{"Running": 9}), err
		case "ListWorkflowExecutions":
			return &workflowservice.ListWorkflowExecutionsResponse{Executions: []*workflowpb.WorkflowExecutionInfo{{}, {}}}, nil
		case "DescribeWorkflowExecution":
			return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
				VersioningInfo: &workflowpb.WorkflowExecutionVersioningInfo{
					VersionTransition: &workflowpb.DeploymentVersionTransition{DeploymentVersion: versionOf("orders", "v2")},
				},
			}}, nil
		default:
			return &workflowservice.GetSystemInfoResponse{ServerVersion: "1.31.0"}, nil
		}
	})
	for buildID, want := range map[string]temporal.Outcomes{"v1": {Started: 9, Open: 9}, "v2": {Started: 10, Completed: 4, Failed: 3}} {
		outcomes, err := c.CountOutcomes(t.Context(), temporal.Cohort{DeploymentName: "orders", BuildID: buildID, TaskQueues: []string{"jobs"}})
		require.NoError(t, err)
		require.Equal(t, want, outcomes)
	}
	stuck, err := c.CountStuck(t.Context(), "orders", []string{"jobs"})
	require.NoError(t, err)
	require.Equal(t, map[string]int64{"v2": 2}, stuck)
}

func TestWhatAServerCannotTellIsUnsupportedAndNotZero(t *testing.T) {
	_, err := forgetful(t, "1.29.1", 0).CountStuck(t.Context(), "orders", []string{"jobs"})
	require.ErrorIs(t, err, temporal.ErrUnsupported)
	_, err = plainClient(t, failing(serviceerror.NewUnimplemented("off"))).ListHeartbeats(t.Context(), "orders")
	require.ErrorIs(t, err, temporal.ErrUnsupported)
}
