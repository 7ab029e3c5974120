package frontend

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	deploymentpb "go.temporal.io/api/deployment/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// forgetful is a server that denies knowing a deployment or a version so many times.
func forgetful(t *testing.T, serverVersion string, denials int32) *Client {
	var calls atomic.Int32
	return plainClient(t, func(c call) (proto.Message, error) {
		switch {
		case c.method == "GetSystemInfo":
			return &workflowservice.GetSystemInfoResponse{ServerVersion: serverVersion}, nil
		case calls.Add(1) <= denials:
			return nil, serviceerror.NewNotFound("not found")
		case c.method == "DescribeWorkerDeployment":
			return &workflowservice.DescribeWorkerDeploymentResponse{WorkerDeploymentInfo: &deploymentpb.WorkerDeploymentInfo{}}, nil
		default:
			return &workflowservice.DescribeWorkerDeploymentVersionResponse{}, nil
		}
	})
}

func TestOldServersNotFoundIsAskedAgain(t *testing.T) {
	for _, c := range []struct {
		server  string
		denials int32
		found   bool
	}{{"1.29.1", 2, true}, {"1.30.1", 1, true}, {"1.29.1", 100, false}, {"1.31.0", 1, false}} {
		deployment, err := forgetful(t, c.server, c.denials).DescribeDeployment(t.Context(), "orders")
		require.NoError(t, err)
		require.Equal(t, c.found, deployment.Exists, "%+v", c)
		version, err := forgetful(t, c.server, c.denials).DescribeVersion(t.Context(), "orders", "v1", temporal.WithStats)
		require.NoError(t, err)
		require.Equal(t, c.found, version.Status != temporal.NotRegistered, "%+v", c)
	}
}
