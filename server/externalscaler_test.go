package server

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
)

var errDown = temporal.Errorf(temporal.Unreachable, "no answer")

func TestMetricIsThePodsWanted(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		gang := ref("minCount", "3")
		spec, err := f.keda.GetMetricSpec(t.Context(), gang)
		require.NoError(t, err)
		require.EqualValues(t, 1, spec.GetMetricSpecs()[0].GetTargetSize())
		for _, c := range []struct{ backlog, pods int64 }{{0, 0}, {1, 3}, {72, 15}, {0, 0}} {
			f.set(c.backlog, nil)
			metrics, err := f.keda.GetMetrics(t.Context(), &externalscaler.GetMetricsRequest{ScaledObjectRef: gang})
			require.NoError(t, err)
			value := metrics.GetMetricValues()[0]
			require.Equal(t, spec.GetMetricSpecs()[0].GetMetricName(), value.GetMetricName())
			require.Equal(t, c.pods, value.GetMetricValue())
			require.InDelta(t, c.pods, value.GetMetricValueFloat(), 0)
			active, err := f.keda.IsActive(t.Context(), gang)
			require.NoError(t, err)
			require.Equal(t, c.pods > 0, active.GetResult())
		}
	})
}

func TestFailuresHaveCodesAndSpareTheMetricSpec(t *testing.T) {
	for text, c := range map[string]struct {
		ref  *externalscaler.ScaledObjectRef
		err  error
		code codes.Code
	}{
		"minCount":             {ref("minCount", "many"), nil, codes.InvalidArgument},
		"workerDeploymentName": {&externalscaler.ScaledObjectRef{}, nil, codes.InvalidArgument},
		"no-cluster":           {ref("endpoint", "", "connection", "temporal"), nil, codes.InvalidArgument},
		"allowed-endpoints":    {ref("endpoint", "temporal.example.org:7233"), nil, codes.PermissionDenied},
		"no answer":            {ref(), errDown, codes.Unavailable},
		"slow down":            {ref(), temporal.Errorf(temporal.Throttled, "slow down"), codes.Unavailable},
		"its own code":         {ref(), errors.Join(errDown, status.Error(codes.Unauthenticated, "its own code")), codes.Unavailable},
		"too many":             {ref(), temporal.Errorf(temporal.TooManyEndpoints, "too many"), codes.ResourceExhausted},
	} {
		t.Run(text, func(t *testing.T) {
			serving(t, func(t *testing.T, f *fixture) {
				f.set(0, c.err)
				_, err := f.keda.GetMetricSpec(t.Context(), c.ref)
				require.NoError(t, err)
				_, metricsErr := f.keda.GetMetrics(t.Context(), &externalscaler.GetMetricsRequest{ScaledObjectRef: c.ref})
				_, activeErr := f.keda.IsActive(t.Context(), c.ref)
				for _, err := range []error{metricsErr, activeErr} {
					require.Equal(t, c.code, status.Code(err))
					require.ErrorContains(t, err, text)
				}
			})
		})
	}
}

func TestStreamPushesEachWakeAndEndsCleanly(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		f.set(1, nil)
		stream, err := f.keda.StreamIsActive(t.Context(), ref())
		require.NoError(t, err)
		pushes, ended := make(chan bool, 100), make(chan error, 1)
		go func() {
			for {
				push, err := stream.Recv()
				if err != nil {
					ended <- err
					return
				}
				pushes <- push.GetResult()
			}
		}()
		for i, step := range []struct {
			backlog int64
			err     error
			pushes  int
		}{{1, nil, 1}, {50, nil, 1}, {0, nil, 1}, {1, nil, 2}, {0, nil, 2}, {0, errDown, 2}, {1, nil, 3}} {
			f.set(step.backlog, step.err)
			require.Len(t, pushes, step.pushes, "step %d", i)
			time.Sleep(3 * time.Minute)
		}
		for range 3 {
			require.True(t, <-pushes)
		}
		f.stop()
		require.ErrorIs(t, <-ended, io.EOF)
	})
}

func TestSpecStreamSendsOnceAndEndsCleanly(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		stream, err := f.keda.StreamMetricSpec(t.Context(), &externalscaler.ScaledObjectRef{})
		require.NoError(t, err)
		spec, err := stream.Recv()
		require.NoError(t, err)
		require.Len(t, spec.GetMetricSpecs(), 1)
		f.stop()
		_, err = stream.Recv()
		require.ErrorIs(t, err, io.EOF)
	})
}

func TestHealthAndReflection(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		f.set(0, errDown)
		stream, err := reflectionpb.NewServerReflectionClient(f.conn).ServerReflectionInfo(t.Context())
		require.NoError(t, err)
		for _, service := range []string{"externalscaler.ExternalScaler", "neaptide.v1alpha1.Inspector"} {
			health, err := grpc_health_v1.NewHealthClient(f.conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: service})
			require.NoError(t, err)
			require.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, health.GetStatus())

			require.NoError(t, stream.Send(&reflectionpb.ServerReflectionRequest{
				MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service},
			}))
			described, err := stream.Recv()
			require.NoError(t, err)
			require.NotNil(t, described.GetFileDescriptorResponse(), service)
		}
	})
}

func TestExplainGivesInputsAndTheDecisionOrTheError(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		inspector, v1 := pb.NewInspectorClient(f.conn), &pb.ExplainRequest{BuildId: "v1"}
		_, err := inspector.Explain(t.Context(), v1)
		require.Equal(t, codes.NotFound, status.Code(err))
		for _, buildID := range []string{"v1", "v2"} {
			_, err = f.keda.IsActive(t.Context(), ref("workerDeploymentBuildId", buildID))
			require.NoError(t, err)
		}
		explain := func() *pb.Explanation {
			response, err := inspector.Explain(t.Context(), v1)
			require.NoError(t, err)
			require.Len(t, response.GetExplanations(), 1)
			return response.GetExplanations()[0]
		}

		f.set(12, nil)
		e := explain()
		require.EqualValues(t, 3, e.GetDecision().GetPods())
		require.Equal(t, "waiting tasks: 12, at 5 a pod", e.GetDecision().GetMessage())
		require.EqualValues(t, 12, e.GetInputs().GetQueues()[0].GetBacklog())

		f.set(12, errDown)
		e = explain()
		require.Equal(t, "no answer", e.GetError())
		require.GreaterOrEqual(t, e.GetInputs().GetQueuesRead().GetAge().AsDuration(), 3*time.Second)
	})
}

func TestExplainSaysThatTheServerKeepsNoHeartbeats(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		f.heartbeatsErr = temporal.ErrUnsupported
		active, err := f.keda.IsActive(t.Context(), ref())
		require.NoError(t, err)
		require.False(t, active.GetResult())
		response, err := pb.NewInspectorClient(f.conn).Explain(t.Context(), &pb.ExplainRequest{})
		require.NoError(t, err)
		e := response.GetExplanations()[0]
		require.Contains(t, e.GetDecision().GetMessage(), "keeps no heartbeats")
		require.Contains(t, e.GetInputs().GetWorkersRead().GetError(), "cannot tell")
	})
}

func TestStreamsOfOneTriggerAreLimited(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		f.set(1, nil)
		open := func(ctx context.Context) codes.Code {
			stream, err := f.keda.StreamIsActive(ctx, ref())
			require.NoError(t, err)
			_, err = stream.Recv()
			return status.Code(err)
		}
		first, cancel := context.WithCancel(t.Context())
		require.Equal(t, codes.OK, open(first))
		require.Equal(t, codes.OK, open(t.Context()))
		require.Equal(t, codes.ResourceExhausted, open(t.Context()))
		cancel()
		synctest.Wait()
		require.Equal(t, codes.OK, open(t.Context()))
	})
}

func TestKEDAIsToldToPollWhenSpecStreamsRunOut(t *testing.T) {
	serving(t, func(t *testing.T, f *fixture) {
		open := func(namespace string) codes.Code {
			stream, err := f.keda.StreamMetricSpec(t.Context(), &externalscaler.ScaledObjectRef{Namespace: namespace})
			require.NoError(t, err)
			_, err = stream.Recv()
			return status.Code(err)
		}
		for range maxSpecStreams * 4 / 5 {
			require.Equal(t, codes.OK, open("greedy"))
		}
		require.Equal(t, codes.Unimplemented, open("greedy"))
		require.Equal(t, codes.OK, open("shop"))
	})
}
