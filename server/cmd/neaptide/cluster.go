package main

import (
	"fmt"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// cluster is the way to Kubernetes.
type cluster struct {
	config    *rest.Config
	namespace string
	// client has no cache.
	client client.Client
}

// findCluster looks where kubectl does, and then for a pod's service account.
func findCluster(kubeconfig string, overrides *clientcmd.ConfigOverrides) (*cluster, error) {
	loader := kubeconfigLoader(kubeconfig, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("there is no kubeconfig in $KUBECONFIG or %s", clientcmd.RecommendedHomeFile)
	} else if err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	config.UserAgent, config.QPS, config.Burst = "neaptide/"+programVersion(), 200, 400
	c := &cluster{config: config}
	if c.namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("find the namespace: %w", err)
	}
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, kedav1alpha1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("register kinds: %w", err)
	}
	if c.client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return c, nil
}

func kubeconfigLoader(kubeconfig string, overrides *clientcmd.ConfigOverrides) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}
