package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/server/metrics"
)

// cluster is the way to Kubernetes.
type cluster struct {
	config    *rest.Config
	namespace string
	// client has no cache.
	client client.Client
}

// findCluster looks where kubectl does, and then for a pod's service account.
func findCluster(kubeconfig, kubeContext string) (*cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: kubeContext})
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	config.UserAgent, config.QPS, config.Burst = "neaptide/"+programVersion(), 200, 400
	c := &cluster{config: config}
	if c.namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("find the namespace: %w", err)
	}
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, policyv1.AddToScheme, kedav1alpha1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("register kinds: %w", err)
	}
	if c.client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return c, nil
}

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
