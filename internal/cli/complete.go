package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// completionTimeout is short, since a shell waits for the answer.
const completionTimeout = 3 * time.Second

// listQuietly leaves the list empty on any failure.
func (k *kubeFlags) listQuietly(cmd *cobra.Command, list client.ObjectList) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	*k.config.Timeout = completionTimeout.String() // Discovery takes no context.
	if c, err := k.connect(cmd); err == nil {
		_ = c.client.List(ctx, list, client.InNamespace(c.namespace))
	}
}

// completeRollouts completes a command's first argument.
func (k *kubeFlags) completeRollouts(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var rollouts stored.WorkerRolloutList
	if len(args) == 0 {
		k.listQuietly(cmd, &rollouts)
	}
	for _, r := range rollouts.Items {
		names = append(names, r.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeBuilds lists the builds of the rollout that the first argument names.
func (k *kubeFlags) completeBuilds(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	var rollouts stored.WorkerRolloutList
	k.listQuietly(cmd, &rollouts)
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
	k.listQuietly(cmd, &namespaces)
	for _, namespace := range namespaces.Items {
		names = append(names, namespace.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (k *kubeFlags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := k.config.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
