package main

import (
	"context"
	"os"

	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// demo is everything that runs.
type demo struct {
	*rig.Rig
	screen *screen

	server   *cluster.Temporal
	temporal temporalclient.Client
	neaptide *rig.Neaptide
	timeline *timeline
}

func (d *demo) startCluster(ctx context.Context) error {
	d.screen.heading("Neaptide on a local cluster")
	d.screen.say("Kubernetes, KEDA and Temporal are the real programs, and each pod is a local process.",
		"Temporal runs on fast timings: its caches and expiries last seconds, not minutes.",
		"Workers send a heartbeat each second, and the cooldown is "+cooldown.String()+".", "")
	return d.screen.progress("Compiling Neaptide, and starting Kubernetes and KEDA", func() (err error) {
		d.Rig, err = rig.Start(ctx, rig.Options{Cluster: cluster.Options{Progress: os.Stdout}})
		return err
	})
}

func (d *demo) startServers(ctx context.Context) error {
	err := d.screen.progress("Starting Temporal and Neaptide", func() (err error) {
		if d.server, err = d.StartTemporal(ctx, cluster.TemporalOptions{Fast: true}); err != nil {
			return err
		}
		if d.temporal, err = d.TemporalClient(ctx, d.server, namespace); err != nil {
			return err
		}
		d.neaptide, err = d.Serve(ctx)
		return err
	})
	if err == nil {
		d.screen.say("", "To watch from another terminal: export KUBECONFIG="+d.Kubeconfig)
	}
	return err
}
