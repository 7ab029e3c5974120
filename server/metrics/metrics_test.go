package metrics

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// scrape returns each value by its name, followed by its phase and reason if it has them.
func scrape(t *testing.T, collector prometheus.Collector) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(collector))
	families, err := registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				if label.GetName() == "phase" || label.GetName() == "reason" {
					name += " " + label.GetValue()
				}
			}
			values[name] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return values
}

// backlogged is a Temporal whose only version has 12 tasks waiting.
type backlogged struct{ scaler.Temporal }

func (backlogged) DescribeVersion(context.Context, string, string, temporal.Detail) (temporal.Version, error) {
	return temporal.Version{Status: temporal.Drained, Queues: map[temporal.QueueID]temporal.Stats{
		{Name: "jobs", Type: temporal.Activity}: {Backlog: 12, BacklogAge: 2 * time.Second},
	}}, nil
}

func (backlogged) Capabilities(context.Context) (temporal.Capabilities, error) {
	return temporal.CapabilitiesOf("1.31.0"), nil
}

func (backlogged) DescribeDeployment(context.Context, string) (temporal.Deployment, error) {
	return temporal.Deployment{}, nil
}

func (backlogged) DescribeQueue(context.Context, temporal.QueueID, temporal.Detail) (temporal.Queue, error) {
	return temporal.Queue{}, nil
}

func (backlogged) ListHeartbeats(context.Context, string) ([]temporal.Heartbeat, error) {
	return nil, nil
}

func (backlogged) ListRunningActivities(context.Context, []byte) (temporal.ActivityPage, error) {
	return temporal.ActivityPage{}, nil
}

func TestSeriesGoWithTheirVersion(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want map[string]float64
	}{
		"answered": {nil, map[string]float64{
			"neaptide_version_answered": 1, "neaptide_version_wanted_pods Backlog": 3, "neaptide_version_held_pods": 0, "neaptide_version_backlog_tasks": 12,
			"neaptide_version_backlog_age_seconds": 2, "neaptide_version_sample_age_seconds": 1,
		}},
		"unknown is not zero": {errors.New("down"), map[string]float64{"neaptide_version_answered": 0, "neaptide_version_sample_age_seconds": 1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := scaler.New(scaler.Options{
				Interval: 5 * time.Second, Log: slog.New(slog.DiscardHandler),
				Dial: func(context.Context, string, temporal.Source) (scaler.Temporal, error) { return backlogged{}, c.err },
			})
			defer s.Close()
			// Two triggers of one ScaledObject must not make two series of the same labels.
			for _, queueType := range []temporal.QueueType{temporal.Workflow, temporal.Activity} {
				request := scaler.Request{Trigger: trigger.Default()}
				request.Trigger.DeploymentName, request.Trigger.QueueTypes = "orders", []temporal.QueueType{queueType}
				s.Peek(request)
			}
			time.Sleep(time.Second)
			require.Equal(t, c.want, scrape(t, Versions{s}), name)
			time.Sleep(3 * time.Minute)
			require.Empty(t, scrape(t, Versions{s}), name)
		})
	}
}

func TestPoolHasItsOwnBacklogAndUsage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scaler.New(scaler.Options{
			Interval: 5 * time.Second, Log: slog.New(slog.DiscardHandler),
			Dial: func(context.Context, string, temporal.Source) (scaler.Temporal, error) { return backlogged{}, nil },
		})
		defer s.Close()
		request := scaler.Request{Trigger: trigger.Default()}
		request.Trigger.DeploymentName, request.Trigger.TaskQueues = "orders", []string{"mail"}
		s.Peek(request)
		s.SetPool(request.Ref, evidence.Pool{State: evidence.PoolRead})
		time.Sleep(10 * time.Second)
		s.SetPool(request.Ref, evidence.Pool{State: evidence.PoolRead, Replicas: 2, Pods: make([]evidence.Pod, 2)})
		time.Sleep(30 * time.Second)
		require.Subset(t, scrape(t, Versions{s}), map[string]float64{
			"neaptide_version_backlog_tasks": 0, "neaptide_version_pods": 2, "neaptide_version_pod_seconds_total": 60, "neaptide_version_asleep_seconds_total": 10,
		})
	})
}

type rollouts struct {
	client.Reader

	items []stored.WorkerRollout
}

func (r rollouts) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if list, ok := list.(*stored.WorkerRolloutList); ok {
		list.Items = r.items
	}
	return nil
}

func TestRolloutHasOnePhase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := v1alpha1.WorkerRollout{Status: v1alpha1.WorkerRolloutStatus{RampPercentage: 10, Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "GateFailed"},
			{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: "GateFailed", LastTransitionTime: metav1.Now()},
			{Type: v1alpha1.ConditionRoutingHeld, Status: metav1.ConditionTrue},
		}}}
		stalled.Status.CurrentBuildID, stalled.Status.Versions = "v1", []v1alpha1.VersionStatus{
			{Degraded: &v1alpha1.Trouble{Reason: "PodsRefused"}}, {Pools: []v1alpha1.PoolStatus{{LeftOutTriggers: []string{"a", "b"}}}},
		}
		time.Sleep(time.Minute)
		require.Equal(t, map[string]float64{
			"neaptide_rollout_current_build": 1, "neaptide_rollout_degraded PodsRefused": 1, "neaptide_rollout_left_out_triggers": 2,
			"neaptide_rollout_phase Stalled GateFailed": 1, "neaptide_rollout_phase_duration_seconds": 60,
			"neaptide_rollout_ramp_percent": 10, "neaptide_rollout_routing_held": 1, "neaptide_rollout_cleanup_blocked": 0,
		}, scrape(t, Resources{rollouts{items: []stored.WorkerRollout{{WorkerRollout: stalled}}}}))
		require.Empty(t, scrape(t, Resources{rollouts{}}))
	})
}
