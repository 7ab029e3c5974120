package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/server/metrics"
)

// newManager sets up the rollout loop.
func (p *program) newManager(ctx context.Context) (ctrl.Manager, error) {
	f := p.flags
	cacheOptions, err := rollout.CacheOptions(f.namespaces)
	if err != nil {
		return nil, err
	}
	mgr, err := ctrl.NewManager(p.cluster.config, ctrl.Options{
		Scheme: p.cluster.client.Scheme(), Cache: cacheOptions,
		Metrics:        metricsserver.Options{BindAddress: "0"}, // They are on --http.
		LeaderElection: f.leaderElect, LeaderElectionID: f.leaseName, LeaderElectionNamespace: cmp.Or(f.leaseNamespace, p.cluster.namespace),
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       new(5 * time.Second),
	})
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster lacks Neaptide's CRDs: install the chart, or run with --scaler-only (%w)", err)
	} else if err != nil {
		return nil, fmt.Errorf("set up the rollout loop: %w", err)
	}

	r := p.reconciler
	r.Client, r.Reader, r.Events = mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder("neaptide")
	if err := r.Setup(ctx, mgr); err != nil {
		return nil, err
	}
	connections := &rollout.ConnectionReconciler{Client: mgr.GetClient(), Probe: p.dialer.Probe}
	if err := connections.Setup(mgr); err != nil {
		return nil, fmt.Errorf("build the WorkerConnection controller: %w", err)
	}
	onceLeading := manager.RunnableFunc(func(context.Context) error {
		return ctrlmetrics.Registry.Register(metrics.Resources{Cache: mgr.GetCache()})
	})
	return mgr, mgr.Add(onceLeading)
}
