package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// kubeFlags are kubectl's flags for choosing a cluster and a namespace.
type kubeFlags struct {
	kubeconfig    string
	overrides     clientcmd.ConfigOverrides
	allNamespaces bool
}

// addKubeFlags also completes the command's first argument as the name of a rollout.
func addKubeFlags(cmd *cobra.Command) *kubeFlags {
	k, flags := &kubeFlags{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.Timeout.Default, names.Timeout.Description = "30s", "how long to wait for one request to the API server"
	names.CurrentContext.Description, names.ContextOverrideFlags.Namespace.Description = "kubeconfig context", "Kubernetes namespace; the default is the context's"
	clientcmd.BindOverrideFlags(&k.overrides, flags, names)
	// The rest work as in kubectl, and would bury the command's own flags.
	flags.VisitAll(func(f *pflag.Flag) {
		f.Hidden = !slices.Contains([]string{"namespace", "context", "request-timeout"}, f.Name)
	})
	flags.StringVar(&k.kubeconfig, "kubeconfig", "", "kubeconfig file; the default is kubectl's")
	cmd.Flags().AddFlagSet(flags)

	cmd.ValidArgsFunction = k.completeRollouts
	cobra.CheckErr(errors.Join(cmd.RegisterFlagCompletionFunc("namespace", k.completeNamespaces), cmd.RegisterFlagCompletionFunc("context", k.completeContexts)))
	return k
}

func (k *kubeFlags) addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&k.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
}

// connect returns a cluster whose namespace is empty for all.
func (k *kubeFlags) connect() (*cluster, error) {
	routeLogs(slog.New(slog.DiscardHandler))
	c, err := findCluster(k.kubeconfig, &k.overrides)
	if err != nil {
		return nil, fmt.Errorf("%w\nChoose a cluster as for kubectl, with --kubeconfig or --context", err)
	}
	if k.allNamespaces {
		c.namespace = ""
	}
	return c, nil
}

// withAdvice adds what to do next to the errors that any command can meet.
func withAdvice(err error) error {
	switch _, isURL := errors.AsType[*url.Error](err); {
	case strings.Contains(err.Error(), "\n") || errors.Is(err, context.Canceled):
		return err // It has its advice, or needs none.
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%w\nTo see what is not installed, run: neaptide doctor", err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w\nAsk for that right, or choose another identity with --context", err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w\nLog in to the cluster again", err)
	case isURL:
		return fmt.Errorf("%w\nCheck that kubectl reaches the cluster, or choose another with --context", err)
	}
	return err
}

// exactly is cobra.ExactArgs with the command's form in its error.
func exactly(n int) cobra.PositionalArgs { return between(n, n) }

func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments\nUse: %s", cmd.UseLine())
		}
		return nil
	}
}

// list serves completions, which must be quick and silent.
func (k *kubeFlags) list(cmd *cobra.Command, list client.ObjectList) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	k.overrides.Timeout = "3s"
	if c, err := k.connect(); err == nil {
		_ = c.client.List(ctx, list, client.InNamespace(c.namespace))
	}
}

func (k *kubeFlags) completeRollouts(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var rollouts v1alpha1.WorkerRolloutList
	if len(args) == 0 {
		k.list(cmd, &rollouts)
	}
	for _, r := range rollouts.Items {
		names = append(names, r.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeBuilds lists the builds of the rollout that the first argument names.
func (k *kubeFlags) completeBuilds(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	var rollouts v1alpha1.WorkerRolloutList
	k.list(cmd, &rollouts)
	for _, r := range rollouts.Items {
		for _, v := range r.Status.Versions {
			if len(args) == 1 && r.Name == args[0] {
				ids = append(ids, cobra.CompletionWithDesc(v.BuildID, v.Status))
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (k *kubeFlags) completeNamespaces(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var namespaces corev1.NamespaceList
	k.list(cmd, &namespaces)
	for _, namespace := range namespaces.Items {
		names = append(names, namespace.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (k *kubeFlags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := kubeconfigLoader(k.kubeconfig, &k.overrides).RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
