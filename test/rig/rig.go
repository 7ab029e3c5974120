// Package rig runs Neaptide with real Kubernetes, KEDA and Temporal, for the
// end-to-end tests, the benchmarks and the demo. Package await does their waiting.
package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/cluster"
)

// Options configure a Rig.
type Options struct {
	// Dir is where to keep files. Only its "logs" folder outlasts Stop. Empty means a new temporary folder.
	Dir string
	// Programs are what to run. Nil compiles this checkout.
	Programs *Programs
	// Cluster configures Kubernetes. The rig sets Dir and Worker.
	Cluster cluster.Options
	// WithoutCRDs leaves Neaptide's CRDs to Install.
	WithoutCRDs bool
}

// Rig is a cluster, and the servers that were started beside it.
type Rig struct {
	*cluster.Cluster
	Dir      string
	Programs Programs
	// Kube is an administrator's client.
	Kube client.WithWatch

	options Options
	mu      sync.Mutex // Guards stops.
	stops   []func()   // In the order of the starts.
}

// Start starts Kubernetes and KEDA. The context bounds only the start. After an error, nothing is left running.
func Start(ctx context.Context, options Options) (*Rig, error) {
	r := &Rig{options: options}
	if err := r.start(ctx); err != nil {
		r.Stop()
		return nil, fmt.Errorf("%w\nThe logs are in %s", err, filepath.Join(r.Dir, "logs"))
	}
	return r, nil
}

func (r *Rig) start(ctx context.Context) (err error) {
	if r.Dir, err = folder(r.options.Dir); err != nil {
		return fmt.Errorf("create folder: %w", err)
	}
	if r.options.Programs != nil {
		r.Programs = *r.options.Programs
	} else {
		if r.Programs, err = Compile(ctx, r.Dir); err != nil {
			return err
		}
		r.onStop(r.Programs.Remove)
	}

	options := r.options.Cluster
	options.Dir, options.Worker = r.Dir, r.Programs.Worker
	if !r.options.WithoutCRDs {
		crds, err := r.Programs.crds()
		if err != nil {
			return fmt.Errorf("read CRDs: %w", err)
		}
		options.Manifests = slices.Concat(crds, options.Manifests)
	}
	if r.Cluster, err = cluster.Start(ctx, options); err != nil {
		return err
	}
	r.onStop(r.Cluster.Stop)
	if !options.RealNode {
		r.AddImage(neaptideImage, r.Programs.Neaptide)
	}
	r.Kube, err = KubeClient(r.Config)
	return err
}

func folder(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "neaptide-")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func (r *Rig) onStop(stop func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stops = append(r.stops, stop)
}

// Stop ends all that the rig has started, newest first.
func (r *Rig) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stop := range slices.Backward(r.stops) {
		stop()
	}
	r.stops = nil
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
