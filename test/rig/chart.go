package rig

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

// Release is how an installed chart runs the program.
type Release struct {
	Program string
	Args    []string
	// Env is as in cluster.Command.
	Env []string
	// Kubeconfig acts as its service account.
	Kubeconfig string
}

// Install installs or upgrades the chart of some programs in KEDA's namespace.
//
// On a real node it returns once the chart's pods are ready: see PushImages. The
// stand-in node runs only workers, so there ServeRelease takes the place of a pod.
func (r *Rig) Install(ctx context.Context, from Programs, name string, flags ...string) (Release, error) {
	helm, err := Find(ctx, programs.Helm)
	if err != nil {
		return Release{}, err
	}
	command := []string{helm, "upgrade", "--install", name, from.Chart(), "--kubeconfig=" + r.Kubeconfig, "--namespace=" + cluster.KEDANamespace, "--create-namespace"}
	if r.options.Cluster.RealNode {
		command = append(command, "--wait", "--timeout="+await.Patience.String(), "--set=image.registry="+cluster.RegistryHost+",image.tag="+imageTag)
	} else {
		command = append(command, "--set=nodeSelector.node=none")
	}
	if err := from.run(ctx, append(command, flags...)...); err != nil {
		return Release{}, err
	}
	if r.options.Cluster.RealNode {
		if err := r.PublishService(ctx, cluster.KEDANamespace, name); err != nil {
			return Release{}, err
		}
	}
	// Helm does not wait for CRDs in templates to be served.
	if err := await.Every(100*time.Millisecond).Until(ctx, "the CRDs", func(ctx context.Context) error {
		empty := client.InNamespace(cluster.KEDANamespace) // Elsewhere a test may keep an object that cannot be decoded.
		return errors.Join(r.Kube.List(ctx, &v1alpha1.WorkerRolloutList{}, empty), r.Kube.List(ctx, &v1alpha1.WorkerConnectionList{}, empty))
	}); err != nil {
		return Release{}, err
	}
	var deployment appsv1.Deployment
	if err := r.Kube.Get(ctx, client.ObjectKey{Namespace: cluster.KEDANamespace, Name: name}, &deployment); err != nil {
		return Release{}, err
	}
	pod := deployment.Spec.Template.Spec
	kubeconfig, err := r.KubeconfigFor(ctx, cluster.KEDANamespace, pod.ServiceAccountName)
	return Release{Program: from.Neaptide, Args: pod.Containers[0].Args, Kubeconfig: kubeconfig}, err
}
