package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	temporalclient "go.temporal.io/sdk/client"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/stack"
)

// demo is everything that runs. A part that has not been started is nil.
type demo struct {
	dir    string
	screen *screen

	programs stack.Programs
	cluster  *cluster.Cluster
	server   *cluster.Temporal
	neaptide *stack.Neaptide

	kube     client.Client
	temporal temporalclient.Client
	timeline *timeline
}

func (d *demo) logs() string { return filepath.Join(d.dir, "logs") }

func (d *demo) start(ctx context.Context) error {
	d.screen.heading("Neaptide on a local cluster")
	d.screen.say("Kubernetes, KEDA and Temporal are the real programs, and each pod is a local process.",
		"Temporal runs on fast timings: its caches and expiries last seconds, not minutes.",
		"Workers send a heartbeat each second, and the cooldown is "+cooldown.String()+".", "")
	for _, step := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"Compiling Neaptide and the example worker", d.compile},
		{"Starting Kubernetes and KEDA", d.startCluster},
		{"Starting Temporal", d.startTemporal},
		{"Starting Neaptide", d.startNeaptide},
	} {
		if err := d.screen.progress(step.name, func() error { return step.run(ctx) }); err != nil {
			return err
		}
	}
	d.screen.say("", "To watch from another terminal: export KUBECONFIG="+d.cluster.Kubeconfig)
	return nil
}

func (d *demo) compile(ctx context.Context) (err error) {
	d.programs, err = stack.Build(ctx, d.dir)
	return err
}

func (d *demo) startCluster(ctx context.Context) error {
	crds, err := d.programs.CRDs()
	if err != nil {
		return fmt.Errorf("read CRDs: %w", err)
	}
	d.cluster, err = cluster.Start(ctx, cluster.Options{Dir: d.dir, Worker: d.programs.Worker, Manifests: crds, Progress: os.Stdout})
	if err != nil {
		return err
	}
	d.kube, err = stack.KubeClient(d.cluster.Config)
	return err
}

func (d *demo) startTemporal(ctx context.Context) (err error) {
	if d.server, err = cluster.StartTemporal(ctx, cluster.TemporalOptions{Dir: d.dir, Fast: true, Progress: os.Stdout}); err != nil {
		return err
	}
	d.temporal, err = stack.TemporalClient(ctx, d.server, namespace)
	return err
}

func (d *demo) startNeaptide(ctx context.Context) error {
	neaptide, err := d.programs.StartNeaptide(ctx, filepath.Join(d.logs(), "neaptide.log"), "serve", "--kubeconfig="+d.cluster.Kubeconfig)
	if err != nil {
		return err
	}
	d.neaptide = neaptide
	return nil
}

func (d *demo) stop() {
	if d.temporal != nil {
		d.temporal.Close()
	}
	if d.neaptide != nil {
		d.neaptide.Kill()
	}
	if d.cluster != nil {
		d.cluster.Stop()
	}
	if d.server != nil {
		d.server.Stop()
	}
	d.screen.say("", "Stopped everything.")
}
