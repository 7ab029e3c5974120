package cli

import (
	"errors"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// kubeFlags are kubectl's flags for choosing a cluster and a namespace.
type kubeFlags struct {
	config        *genericclioptions.ConfigFlags
	allNamespaces *bool
}

// addKubeFlags comes after a command's own flags, so that its help shows those first.
func addKubeFlags(cmd *cobra.Command) *kubeFlags {
	k := &kubeFlags{config: genericclioptions.NewConfigFlags(true), allNamespaces: new(false)}
	k.config.Timeout, k.config.CacheDir = new("30s"), nil
	k.config.AddFlags(cmd.Flags())
	cmd.Flags().SortFlags = false
	cobra.CheckErr(errors.Join(cmd.RegisterFlagCompletionFunc("namespace", k.completeNamespaces), cmd.RegisterFlagCompletionFunc("context", k.completeContexts)))
	return k
}

// addKubeFlagsWithAll also adds -A.
func addKubeFlagsWithAll(cmd *cobra.Command) *kubeFlags {
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "look in every namespace")
	k := addKubeFlags(cmd)
	k.allNamespaces = all
	return k
}

// silenceLibraries keeps the logs of Kubernetes' libraries out of a command's output.
var silenceLibraries = sync.OnceFunc(func() {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
})

func (k *kubeFlags) connect(cmd *cobra.Command) (c *cluster, err error) {
	silenceLibraries()
	c = &cluster{}
	if c.config, c.namespace, err = findCluster(k.config, cmd.Root().Version); err != nil {
		return nil, fmt.Errorf("%w\nChoose a cluster as for kubectl, with --kubeconfig or --context", err)
	}
	if *k.allNamespaces {
		c.namespace = ""
	}
	if c.client, err = client.New(c.config, client.Options{Scheme: stored.NewScheme()}); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return c, nil
}
