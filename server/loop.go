package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal/dial"
	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/check"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/server/metrics"
)

// loop is the controllers that run in the leader.
type loop struct {
	rollouts    rollout.Reconciler
	connections connection.Reconciler
	pacer       pacer.Pacer
}

func newLoop(dialer *dial.Dialer, checker check.Runner, counters *metrics.Counters) *loop {
	l := &loop{}
	l.rollouts.Checker = checker
	l.connections.Probe, l.rollouts.OnFinished = dialer.Probe, counters.Finished
	l.rollouts.Dial = func(ctx context.Context, c *v1alpha1.WorkerConnection, temporalNamespace string) (connection.Temporal, error) {
		return dialer.ForConnection(ctx, c, temporalNamespace)
	}
	return l
}

// scaleChanged does nothing unless the loop runs.
func (l *loop) scaleChanged(report scaler.Report) {
	l.pacer.ScaleChanged(report)
	l.rollouts.ScaleChanged(report)
}

func (l *loop) setUp(ctx context.Context, config Config, sizer *scaler.Scaler, reach render.Scaler) (ctrl.Manager, error) {
	mgr, err := newManager(config)
	if err != nil {
		return nil, err
	}
	cached, direct := mgr.GetClient(), mgr.GetAPIReader()
	l.rollouts.Client, l.rollouts.Reader, l.rollouts.Sizer = cached, direct, sizer
	l.rollouts.Events, l.rollouts.Scaler, l.rollouts.SidecarImage = mgr.GetEventRecorder("neaptide"), reach, config.Loop.SidecarImage
	l.pacer.Client, l.pacer.Sizer = cached, sizer
	l.connections.Client = cached

	watchForRollouts, rolloutsErr := l.rollouts.Setup(ctx, mgr)
	watchForPacer, pacerErr := l.pacer.Setup(mgr)
	if err := errors.Join(rolloutsErr, pacerErr, l.connections.Setup(mgr)); err != nil {
		return nil, err
	}
	watch := sync.OnceValue(func() error { return errors.Join(watchForRollouts(), watchForPacer()) })
	l.rollouts.CheckKEDA = func() error {
		if _, err := mgr.GetRESTMapper().RESTMapping(kedav1alpha1.GroupVersion.WithKind("ScaledObject").GroupKind()); err != nil {
			return err
		}
		return watch()
	}
	// Where KEDA is there already, its watches start with the others. Otherwise the status of each rollout says so.
	_ = l.rollouts.CheckKEDA()
	return mgr, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := ctrlmetrics.Registry.Register(metrics.Resources{Cache: mgr.GetCache()}); err != nil {
			return err
		}
		// Orphaned workers need the pacer even where no rollout is left to look for KEDA. This fails only when ctx ends.
		_ = wait.PollUntilContextCancel(ctx, 30*time.Second, true, func(context.Context) (bool, error) { return l.rollouts.CheckKEDA() == nil, nil })
		return nil
	}))
}

// unlimited drops the client's limit on calls, which would make one tenant's calls wait for another's.
// The API server has its own, which is fair.
func unlimited(cluster *rest.Config) *rest.Config {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1
	return cluster
}

// controllerDefaults turns off the priority queue. Before controller-runtime 0.25 it can deadlock
// at a stop, and the leader then fails without handing over its lease.
func controllerDefaults() ctrlconfig.Controller {
	return ctrlconfig.Controller{UsePriorityQueue: new(false)}
}

func newManager(config Config) (ctrl.Manager, error) {
	cacheOptions, err := rollout.CacheOptions(config.Namespaces)
	if err != nil {
		return nil, err
	}
	mgr, err := ctrl.NewManager(unlimited(config.Cluster), ctrl.Options{
		Scheme: stored.NewScheme(), Cache: cacheOptions, Controller: controllerDefaults(),
		Metrics:        metricsserver.Options{BindAddress: "0"}, // They are on --http.
		LeaderElection: config.Loop.LeaderElect, LeaderElectionID: config.Loop.LeaseName, LeaderElectionNamespace: config.Loop.LeaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       new(5 * time.Second),
	})
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster lacks Neaptide's CRDs: install the chart, or run with --scaler-only (%w)", err)
	} else if err != nil {
		return nil, fmt.Errorf("set up the rollout loop: %w", err)
	}
	return mgr, nil
}
