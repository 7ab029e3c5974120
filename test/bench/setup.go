package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/stack"
)

// bench is everything that runs. A part that has not been started is nil.
type bench struct {
	options

	programs stack.Programs
	cluster  *cluster.Cluster
	server   *cluster.Temporal
	neaptide *stack.Neaptide

	kube client.Client
	// temporal has a client for each contender's namespace, by name.
	temporal map[string]temporalclient.Client
	census   *census
	machine  *machine
	// launches spaces out the first pods of the many versions that only sleep.
	launches *rate.Limiter
}

func (b *bench) start(ctx context.Context) error {
	b.temporal, b.launches = map[string]temporalclient.Client{}, rate.NewLimiter(rate.Every(time.Second), 1)
	for _, step := range []func(context.Context) error{b.makeDir, b.compile, b.startCluster, b.startTemporal, b.startNeaptide, b.createNamespaces} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) makeDir(context.Context) (err error) {
	if b.dir == "" {
		b.dir, err = os.MkdirTemp("", "neaptide-bench-")
	} else if b.dir, err = filepath.Abs(b.dir); err == nil {
		err = os.MkdirAll(b.dir, 0o755)
	}
	if err != nil {
		return fmt.Errorf("create folder: %w", err)
	}
	log.Printf("Logs and raw data go to %s", b.dir)
	return nil
}

func (b *bench) compile(ctx context.Context) (err error) {
	log.Print("Compiling Neaptide and the example worker")
	b.programs, err = stack.Build(ctx, b.dir)
	return err
}

func (b *bench) startCluster(ctx context.Context) error {
	log.Print("Starting Kubernetes, KEDA, Temporal and Neaptide")
	crds, err := b.programs.CRDs()
	if err != nil {
		return fmt.Errorf("read CRDs: %w", err)
	}
	if b.cluster, err = cluster.Start(ctx, cluster.Options{Dir: b.dir, Worker: b.programs.Worker, Manifests: crds}); err != nil {
		return err
	}
	if b.kube, err = stack.KubeClient(b.cluster.Config); err != nil {
		return err
	}
	b.census, err = startCensus(ctx, b.cluster.Config)
	return err
}

func (b *bench) startTemporal(ctx context.Context) (err error) {
	b.server, err = cluster.StartTemporal(ctx, cluster.TemporalOptions{Dir: b.dir, Fast: b.quick})
	return err
}

func (b *bench) startNeaptide(ctx context.Context) error {
	neaptide, err := b.programs.StartNeaptide(ctx, filepath.Join(b.cluster.LogDir, "neaptide.log"), "serve", "--kubeconfig="+b.cluster.Kubeconfig)
	if err != nil {
		return err
	}
	b.neaptide = neaptide
	return nil
}

// createNamespaces gives each contender its own, in Kubernetes and in Temporal,
// so that none fills another's caches or uses up its rate limits.
func (b *bench) createNamespaces(ctx context.Context) error {
	for _, c := range b.contenders {
		temporal, err := stack.TemporalClient(ctx, b.server, c.String())
		if err != nil {
			return err
		}
		b.temporal[c.String()] = temporal
		if err := b.kube.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.String()}}); err != nil {
			return fmt.Errorf("create namespace %q: %w", c, err)
		}
	}
	return nil
}

func (b *bench) stop() {
	for _, temporal := range b.temporal {
		temporal.Close()
	}
	if b.neaptide != nil {
		b.neaptide.Kill()
	}
	if b.cluster != nil {
		b.cluster.Stop()
	}
	if b.server != nil {
		b.server.Stop()
	}
	_, _ = os.Remove(b.programs.Neaptide), os.Remove(b.programs.Worker)
}
