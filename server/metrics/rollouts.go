package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func resourceDesc(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"resource_namespace", "name"}, more...), nil)
}

var (
	phase           = resourceDesc("neaptide_rollout_phase", "1 for the rollout's phase (Ready, Reconciling or Stalled) and its reason.", "phase", "reason")
	phaseDuration   = resourceDesc("neaptide_rollout_phase_duration_seconds", "Time since the rollout entered its phase.")
	ramp            = resourceDesc("neaptide_rollout_ramp_percent", "The Ramping version's share of new workflows.")
	routingHeld     = resourceDesc("neaptide_rollout_routing_held", "1 while Neaptide leaves the routing to someone else.")
	cleanupBlocked  = resourceDesc("neaptide_rollout_cleanup_blocked", "1 while the record of an old version cannot be deleted.")
	currentBuild    = resourceDesc("neaptide_rollout_current_build", "1 for the build that is Current.", "build_id")
	degraded        = resourceDesc("neaptide_rollout_degraded", "1 for each build that has work which cannot run, with the cause.", "build_id", "reason")
	leftOutTriggers = resourceDesc("neaptide_rollout_left_out_triggers", "How many of scaling.triggers KEDA cannot build.")
	connectionReady = resourceDesc("neaptide_connection_ready", "1 if the WorkerConnection works.", "reason")
)

// Resources collects the status of rollouts and connections. Register it on the leader only, so that each has one series.
type Resources struct{ Cache client.Reader }

// Describe implements prometheus.Collector.
func (Resources) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{phase, phaseDuration, ramp, routingHeld, cleanupBlocked, currentBuild, degraded, leftOutTriggers, connectionReady} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (r Resources) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var rollouts stored.WorkerRolloutList
	if err := r.Cache.List(ctx, &rollouts, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(phase, err)
	}
	for i := range rollouts.Items {
		collectRollout(out, &rollouts.Items[i].WorkerRollout)
	}
	var connections stored.WorkerConnectionList
	if err := r.Cache.List(ctx, &connections); err != nil {
		out <- prometheus.NewInvalidMetric(connectionReady, err)
	}
	for _, c := range connections.Items {
		if ready := meta.FindStatusCondition(c.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
			samples(out).flag(connectionReady, meta.IsStatusConditionTrue(c.Status.Conditions, ready.Type), c.Namespace, c.Name, ready.Reason)
		}
	}
}

func collectRollout(s samples, r *v1alpha1.WorkerRollout) {
	conditions := r.Status.Conditions
	for _, name := range []string{v1alpha1.ConditionStalled, v1alpha1.ConditionReconciling, v1alpha1.ConditionReady} {
		if c := meta.FindStatusCondition(conditions, name); c != nil {
			s.set(phase, 1, r.Namespace, r.Name, name, c.Reason)
			s.set(phaseDuration, time.Since(c.LastTransitionTime.Time).Seconds(), r.Namespace, r.Name)
			break
		}
	}
	if id := r.Status.CurrentBuildID; id != "" {
		s.set(currentBuild, 1, r.Namespace, r.Name, id)
	}
	var leftOut int
	for _, v := range r.Status.Versions {
		if v.Degraded != nil {
			s.set(degraded, 1, r.Namespace, r.Name, v.BuildID, v.Degraded.Reason)
		}
		for _, pool := range v.Pools {
			leftOut += len(pool.LeftOutTriggers)
		}
	}
	s.set(leftOutTriggers, float64(leftOut), r.Namespace, r.Name)
	s.set(ramp, float64(r.Status.RampPercentage), r.Namespace, r.Name)
	s.flag(routingHeld, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionRoutingHeld), r.Namespace, r.Name)
	s.flag(cleanupBlocked, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionCleanupBlocked), r.Namespace, r.Name)
}
