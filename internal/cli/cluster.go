package cli

import (
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// With no kubeconfig, kubectl's flags fall back to localhost:8080, where serve has its
// own metrics. With a request timeout they even prefer that to a pod's service account.
func init() { clientcmd.ClusterDefaults = clientcmdapi.Cluster{} }

// cluster is a command's connection to Kubernetes.
type cluster struct {
	config *rest.Config
	// namespace is empty for all.
	namespace string
	// client has no cache. It reads custom resources as the types of package stored.
	client client.Client
}

// findCluster looks where kubectl does, and then for a pod's service account.
func findCluster(flags *genericclioptions.ConfigFlags, version string) (config *rest.Config, namespace string, err error) {
	if config, err = flags.ToRESTConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("there is no kubeconfig in $KUBECONFIG or %s", clientcmd.RecommendedHomeFile)
	} else if err != nil {
		return nil, "", fmt.Errorf("find the cluster: %w", err)
	}
	config.UserAgent, config.QPS, config.Burst = "neaptide/"+version, 200, 400
	if namespace, _, err = flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, "", fmt.Errorf("find the namespace: %w", err)
	}
	return config, namespace, nil
}
