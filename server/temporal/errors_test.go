package temporal

import (
	"context"
	"errors"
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

	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/budget"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func TestFailuresHaveKindsAndAreNeverAnEmptyAnswer(t *testing.T) {
	for failure, kind := range map[error]Kind{
		serviceerror.NewUnavailable("restarting"):     Unreachable,
		serviceerror.NewDeadlineExceeded("slow"):      Unreachable,
		serviceerror.NewNamespaceNotFound("prod"):     NamespaceNotFound,
		serviceerror.NewPermissionDenied("no", ""):    CredentialsRejected,
		status.Error(codes.Unauthenticated, "no"):     CredentialsRejected,
		serviceerror.NewFailedPrecondition("no"):      Refused,
		status.Error(codes.ResourceExhausted, "slow"): Throttled,
	} {
		c := plainClient(t, failing(failure))
		_, versionErr := c.ReadVersion(t.Context(), "orders", "v1")
		_, deploymentErr := c.ReadDeployment(t.Context(), "orders")
		_, recordErr := c.ReadRecord(t.Context(), "orders", "v1")
		_, lineageErr := c.ReadLineage(t.Context(), "orders")
		_, queueErr := c.ReadQueue(t.Context(), policy.QueueID{})
		_, workersErr := c.ListHeartbeats(t.Context(), "orders")
		_, workErr := c.ReadWork(t.Context(), "orders", "v1")
		_, gateErr := c.ReadGate(t.Context(), "gate")
		for i, err := range []error{versionErr, deploymentErr, recordErr, lineageErr, queueErr, workersErr, workErr, gateErr} {
			require.Equal(t, kind, KindOf(err), "call %d failing with %T", i, failure)
			require.Equal(t, kind == Unreachable, errors.Is(err, scaler.ErrUnreachable), "call %d failing with %T", i, failure)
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
	require.Equal(t, CredentialsUnavailable, KindOf(err))
}

func TestProbeNamesTheFaultInTLS(t *testing.T) {
	for _, kind := range []Kind{UnknownAuthority, WrongServerName, CertificateExpired, NotTLS} {
		validFor := time.Hour
		if kind == CertificateExpired {
			validFor = -time.Hour
		}
		creds, endpoint := secured(t, validFor)
		switch kind {
		case UnknownAuthority:
			endpoint.CA = nil
		case WrongServerName:
			endpoint.ServerName = "other.example.com"
		case NotTLS:
			creds = grpc.EmptyServerOption{}
		default:
		}
		endpoint.Address = serve(t, failing(serviceerror.NewInternal("unreached")), creds)
		_, err := clientOf(t, endpoint).Probe(t.Context())
		require.Equal(t, kind, KindOf(err), err)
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
				_, err := c.ReadVersion(t.Context(), "orders", "v1")
				require.Equal(t, Throttled, KindOf(err))
			}
		})
		return n
	}
	require.Equal(t, 1, calls(enumspb.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT, 1))
	require.Equal(t, 4, calls(enumspb.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW, 1))
	require.Less(t, calls(enumspb.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT, 10_000), 150, "the full budget is 900 a minute")
}
