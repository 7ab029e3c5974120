package frontend

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

func TestFailuresHaveKindsAndAreNeverAnEmptyAnswer(t *testing.T) {
	for failure, kind := range map[error]temporal.Kind{
		serviceerror.NewUnavailable("restarting"):                  temporal.Unreachable,
		serviceerror.NewDeadlineExceeded("slow"):                   temporal.Unreachable,
		serviceerror.NewNamespaceNotActive("prod", "east", "west"): temporal.Unreachable,
		serviceerror.NewNamespaceNotFound("prod"):                  temporal.NamespaceNotFound,
		serviceerror.NewPermissionDenied("no", ""):                 temporal.CredentialsRejected,
		status.Error(codes.Unauthenticated, "no"):                  temporal.CredentialsRejected,
		serviceerror.NewFailedPrecondition("no"):                   temporal.Refused,
		status.Error(codes.ResourceExhausted, "slow"):              temporal.Throttled,
	} {
		c := plainClient(t, failing(failure))
		_, versionErr := c.DescribeVersion(t.Context(), "orders", "v1", temporal.WithStats)
		_, deploymentErr := c.DescribeDeployment(t.Context(), "orders")
		_, outcomesErr := c.CountOutcomes(t.Context(), temporal.Cohort{})
		_, stuckErr := c.CountStuck(t.Context(), "orders", nil)
		_, queueErr := c.DescribeQueue(t.Context(), temporal.QueueID{}, temporal.WithStats)
		_, workersErr := c.ListHeartbeats(t.Context(), "orders")
		_, workErr := c.CountPinnedWorkflows(t.Context(), "orders", "v1")
		_, gateErr := c.RunState(t.Context(), "gate")
		for i, err := range []error{versionErr, deploymentErr, outcomesErr, stuckErr, queueErr, workersErr, workErr, gateErr} {
			require.Equal(t, kind, temporal.KindOf(err), "call %d failing with %T", i, failure)
		}
	}
}

func TestAPIKeyIsSentOverTLSAndNeverRepeated(t *testing.T) {
	creds, endpoint := secured(t, time.Hour)
	endpoint.APIKey = "hunter2"
	endpoint.Address = serve(t, func(c call) (proto.Message, error) {
		return nil, status.Errorf(codes.Unauthenticated, "%s for %s", c.headers.Get("authorization"), c.headers.Get("temporal-namespace"))
	}, creds)
	_, err := clientOf(t, endpoint).Probe(t.Context())
	require.ErrorContains(t, err, "[Bearer [redacted]] for [prod]")

	endpoint.TLS = false
	_, err = NewPool(Options{}).Client(endpoint, "prod")
	require.Equal(t, temporal.CredentialsUnavailable, temporal.KindOf(err))
}

func TestProbeNamesTheFaultInTLS(t *testing.T) {
	for _, kind := range []temporal.Kind{temporal.UnknownAuthority, temporal.WrongServerName, temporal.CertificateExpired, temporal.NotTLS} {
		validFor := time.Hour
		if kind == temporal.CertificateExpired {
			validFor = -time.Hour
		}
		creds, endpoint := secured(t, validFor)
		switch kind {
		case temporal.UnknownAuthority:
			endpoint.CA = nil
		case temporal.WrongServerName:
			endpoint.ServerName = "other.example.com"
		case temporal.NotTLS:
			creds = grpc.EmptyServerOption{}
		default:
		}
		endpoint.Address = serve(t, failing(serviceerror.NewInternal("unreached")), creds)
		_, err := clientOf(t, endpoint).Probe(t.Context())
		require.Equal(t, kind, temporal.KindOf(err), err)
	}
}

// An interceptor refuses each call before it is sent, so that the test can run on a fake clock.
func TestThrottlingSlowsCallsAndABusyDeploymentIsRetried(t *testing.T) {
	calls := func(cause enumspb.ResourceExhaustedCause, reads int) (n int) {
		synctest.Test(t, func(t *testing.T) {
			refusing, err := grpc.NewClient("passthrough:///unused", grpc.WithTransportCredentials(insecure.NewCredentials()),
				grpc.WithUnaryInterceptor(func(context.Context, string, any, any, *grpc.ClientConn, grpc.UnaryInvoker, ...grpc.CallOption) error {
					n++
					return serviceerror.ToStatus(serviceerror.NewResourceExhausted(cause, "slow down")).Err()
				}))
			require.NoError(t, err)
			defer refusing.Close()
			c := &Client{conn: &conn{}, budget: budget.New(budget.DefaultLimits())}
			c.api = workflowservice.NewWorkflowServiceClient(invoker{refusing, c})
			for end := time.Now().Add(time.Minute); reads > 0 && time.Now().Before(end); reads-- {
				_, err := c.DescribeVersion(t.Context(), "orders", "v1", temporal.WithStats)
				require.Equal(t, temporal.Throttled, temporal.KindOf(err))
			}
		})
		return n
	}
	require.Equal(t, 1, calls(enumspb.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT, 1))
	require.Equal(t, 4, calls(enumspb.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW, 1))
	require.Less(t, calls(enumspb.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT, 10_000), 150, "the full budget is 900 a minute")
}
