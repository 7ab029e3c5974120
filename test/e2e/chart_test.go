//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

// release is how an installed chart would run the program.
type release struct {
	args       []string
	kubeconfig string // of its service account
}

// install runs helm install. The local node runs only workers, so the chart's
// own pods are left unschedulable, and each test runs the program in their place.
func (s *site) install(ctx context.Context, name string, flags ...string) (release, error) {
	finder, err := programs.NewFinder(os.Stderr)
	if err != nil {
		return release{}, err
	}
	helm, err := finder.Path(ctx, programs.Helm)
	if err != nil {
		return release{}, err
	}
	args := append([]string{
		"install", name, suite.programs.Chart(), "--kubeconfig=" + s.Kubeconfig, "--namespace=" + cluster.KEDANamespace,
		"--create-namespace", "--set=nodeSelector.node=none",
	}, flags...)
	if output, err := exec.CommandContext(ctx, helm, args...).CombinedOutput(); err != nil {
		return release{}, fmt.Errorf("helm install: %w\n%s", err, output)
	}
	// Helm does not wait for CRDs in templates to be served.
	if err := wait.PollUntilContextTimeout(ctx, tick/10, patience, true, func(ctx context.Context) (bool, error) {
		return s.kube.List(ctx, &v1alpha1.WorkerRolloutList{}) == nil && s.kube.List(ctx, &v1alpha1.WorkerConnectionList{}) == nil, nil
	}); err != nil {
		return release{}, fmt.Errorf("wait for the CRDs: %w", err)
	}
	var deployment appsv1.Deployment
	if err := s.kube.Get(ctx, client.ObjectKey{Namespace: cluster.KEDANamespace, Name: name}, &deployment); err != nil {
		return release{}, err
	}
	pod := deployment.Spec.Template.Spec
	kubeconfig, err := s.KubeconfigFor(ctx, cluster.KEDANamespace, pod.ServiceAccountName)
	return release{pod.Containers[0].Args, kubeconfig}, err
}
