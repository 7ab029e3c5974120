// Package stack runs Neaptide on the local cluster, for the end-to-end tests, the benchmarks and the demo.
package stack

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	temporalclient "go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/cluster"
)

const module = "github.com/neaptide-dev/neaptide"

// Programs are the executables of this checkout.
type Programs struct {
	// Root is the checkout.
	Root             string
	Neaptide, Worker string
}

// Build compiles Neaptide, with the given flags of go build, and the example worker into dir.
func Build(ctx context.Context, dir string, flags ...string) (Programs, error) {
	root, err := goCommand(ctx, "list", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		return Programs{}, err
	}
	p := Programs{Root: root, Neaptide: filepath.Join(dir, "neaptide"), Worker: filepath.Join(dir, "worker")}
	if _, err := goCommand(ctx, append(append([]string{"build"}, flags...), "-ldflags=-w", "-o", p.Neaptide, module+"/server/cmd/neaptide")...); err != nil {
		return p, err
	}
	_, err = goCommand(ctx, "build", "-ldflags=-w", "-o", p.Worker, module+"/test/worker/cmd/worker")
	return p, err
}

func goCommand(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, "go", args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// Chart returns the folder of the Helm chart.
func (p Programs) Chart() string { return filepath.Join(p.Root, "charts", "neaptide") }

// CRDs returns Neaptide's CustomResourceDefinitions.
func (p Programs) CRDs() ([][]byte, error) {
	paths, err := filepath.Glob(filepath.Join(p.Chart(), "files", "crds", "*.yaml"))
	manifests := make([][]byte, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		manifests[i], err = os.ReadFile(paths[i])
	}
	return manifests, err
}

// Neaptide is a running "neaptide serve".
type Neaptide struct {
	*cluster.Process
	GRPC, HTTP string
}

// StartNeaptide runs the program on free loopback ports. args begin with "serve".
// The ports go after them, and so win over any that they give.
func (p Programs) StartNeaptide(ctx context.Context, log string, args ...string) (*Neaptide, error) {
	n := &Neaptide{}
	var err error
	if n.GRPC, err = cluster.FreeAddress(); err != nil {
		return nil, err
	}
	if n.HTTP, err = cluster.FreeAddress(); err != nil {
		return nil, err
	}
	n.Process, err = cluster.StartProcess(ctx, cluster.Command{
		Path: p.Neaptide, Args: append(args, "--listen="+n.GRPC, "--http="+n.HTTP), Log: log,
		Ready: cluster.HTTPCheck("http://" + n.HTTP + "/readyz"),
	})
	return n, err
}

// KubeClient returns an uncached client that knows Kubernetes', KEDA's and Neaptide's kinds.
func KubeClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, kedav1alpha1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// TemporalClient creates a Temporal namespace, and returns a quiet client of it.
func TemporalClient(ctx context.Context, server *cluster.Temporal, namespace string) (temporalclient.Client, error) {
	if err := server.CreateNamespace(ctx, namespace); err != nil {
		return nil, err
	}
	return temporalclient.DialContext(ctx, temporalclient.Options{
		HostPort: server.Address, Namespace: namespace, Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
}
