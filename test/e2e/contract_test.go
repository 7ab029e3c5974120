//go:build e2e

package e2e

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/sim/contract"
	"github.com/neaptide-dev/neaptide/test/sim/model"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// The simulation's models pass the same cases.
func TestContract(t *testing.T) {
	onlyUnder(t, "test-rig")
	t.Parallel()
	server := contractServer(t)
	for name, test := range contract.Cases {
		t.Run(name, func(t *testing.T) { test(newWorld(t, setup{server: server, byHand: true}).contractRig()) })
	}
}

func TestSDKContract(t *testing.T) {
	onlyUnder(t, "test-sdks")
	w := newWorld(t, setup{server: contractServer(t), byHand: true})
	repository, err := w.AddTypeScriptWorker(w.Context(), model.OvercountingSDK)
	require.NoError(t, err)
	contract.Overcounting(w.contractRig(), repository+":v1")
}

func contractServer(t *testing.T) *cluster.Temporal {
	if programs.TemporalVersion() != "1.31" {
		t.Skip("the models are of Temporal 1.31")
	}
	timings := contract.Timings
	shared, err := suite.site()
	require.NoError(t, err)
	server, err := shared.StartTemporal(t.Context(), cluster.TemporalOptions{Settings: cluster.DynamicConfig{
		"matching.TaskQueueInfoByBuildIdTTL": timings.StatsCache, "matching.longPollExpirationInterval": timings.LongPoll,
		"matching.PollerHistoryTTL": timings.PollerLife, "matching.wv.VersionDrainageStatusRefreshInterval": timings.DrainageCheck,
		"matching.wv.VersionDrainageStatusVisibilityGracePeriod": timings.DrainageCheck,
	}})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return server
}

func (w *world) contractRig() contract.Rig {
	pool := frontend.NewPool(frontend.Options{Limits: budget.DefaultLimits()})
	w.Cleanup(pool.Close)
	temporalClient, err := pool.Client(frontend.Endpoint{Address: w.address}, w.namespace)
	require.NoError(w, err)
	kube, err := client.New(w.Config, client.Options{Scheme: stored.NewScheme()})
	require.NoError(w, err)
	scaler := &puppetScaler{}
	return contract.Rig{
		T: w.T, Kube: kube, Temporal: temporalClient, Namespace: w.namespace, DeploymentName: w.deploymentName(),
		TemporalAddress: w.address, ScalerAddress: scaler.serve(w), Pause: func() { time.Sleep(tick) }, SpoilSummary: w.spoilSummary,
		Answer: func(pods int32, err error) { scaler.answer.Store(&answer{pods, err}) },
		Start: func(workflow model.Workflow) func() {
			var run workflowRun
			switch {
			case workflow.BuildID != "":
				run = w.startPinned(workflow.BuildID, worker.Wait)
			case workflow.Home != "":
				run = w.startOn(workflow.Home, worker.Job, worker.JobInput{Duration: workflow.Duration, ActivityQueue: workflow.Queue})
			case workflow.Waits:
				run = w.startOn(workflow.Queue, worker.Wait)
			default:
				run = w.startOn(workflow.Queue, worker.Job, worker.JobInput{Duration: workflow.Duration})
			}
			return func() { w.finish(run) }
		},
	}
}

// puppetScaler tells KEDA what the test says. It pushes nothing.
type puppetScaler struct {
	externalscaler.UnimplementedExternalScalerServer
	answer atomic.Pointer[answer]
}

type answer struct {
	pods int32
	err  error
}

func (s *puppetScaler) serve(w *world) (address string) {
	address, err := cluster.FreeAddress()
	require.NoError(w, err)
	listener, err := new(net.ListenConfig).Listen(w.Context(), "tcp", address)
	require.NoError(w, err)
	server := grpc.NewServer()
	externalscaler.RegisterExternalScalerServer(server, s)
	go func() { _ = server.Serve(listener) }()
	w.Cleanup(server.Stop)
	return address
}

func (*puppetScaler) GetMetricSpec(context.Context, *externalscaler.ScaledObjectRef) (*externalscaler.GetMetricSpecResponse, error) {
	return &externalscaler.GetMetricSpecResponse{MetricSpecs: []*externalscaler.MetricSpec{{MetricName: "pods", TargetSize: 1}}}, nil
}

func (s *puppetScaler) GetMetrics(context.Context, *externalscaler.GetMetricsRequest) (*externalscaler.GetMetricsResponse, error) {
	a := s.answer.Load()
	return &externalscaler.GetMetricsResponse{MetricValues: []*externalscaler.MetricValue{{MetricName: "pods", MetricValue: int64(a.pods)}}}, a.err
}

func (s *puppetScaler) IsActive(context.Context, *externalscaler.ScaledObjectRef) (*externalscaler.IsActiveResponse, error) {
	a := s.answer.Load()
	return &externalscaler.IsActiveResponse{Result: a.pods > 0}, a.err
}
