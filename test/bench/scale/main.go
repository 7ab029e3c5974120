// Command scale measures Neaptide with many sleeping versions or queues, on the local
// cluster. docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	temporalclient "go.temporal.io/sdk/client"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

const (
	// namespace is that of both Kubernetes and Temporal.
	namespace         = "default"
	versionsInRollout = 5
)

type bench struct {
	*rig.Rig
	rollouts, queues int
	// commit is that of the release to measure, or empty for this checkout.
	commit   string
	server   *cluster.Temporal
	neaptide *rig.Neaptide
	temporal temporalclient.Client
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{}
	flag.IntVar(&b.rollouts, "rollouts", 100, "rollouts of five versions each, from 10 to Temporal's limit of 100")
	flag.IntVar(&b.queues, "queues", 0, "run this many unversioned queues in place of the rollouts")
	flag.StringVar(&b.commit, "release", "", "measure the program of this commit, to compare with; it needs Git")
	flag.Parse()
	rig.Main("scale", b.run)
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.rollouts < 10 || b.rollouts > 100 {
		return fmt.Errorf("-rollouts is %d: give 10 to 100", b.rollouts)
	}
	if b.Rig, err = rig.Start(ctx, rig.Options{}); err != nil {
		return err
	}
	defer b.Stop()
	log.Printf("Logs go to %s", b.LogDir)
	if b.server, err = b.StartTemporal(ctx, cluster.TemporalOptions{}); err != nil {
		return err
	}
	if b.temporal, err = b.TemporalClient(ctx, b.server, namespace); err != nil {
		return err
	}
	if b.queues > 0 {
		return b.measureQueues(ctx)
	}
	return b.measureVersions(ctx)
}

func (b *bench) measureVersions(ctx context.Context) (err error) {
	if err := b.populate(ctx); err != nil {
		return err
	}
	if b.neaptide, err = b.serve(ctx); err != nil {
		return err
	}
	if err := b.awaitRest(ctx); err != nil {
		return err
	}
	return b.measure(ctx, b.atRest, b.answers, b.quietWakes, b.busyWakes)
}

func (b *bench) serve(ctx context.Context) (*rig.Neaptide, error) {
	if b.commit == "" {
		return b.Serve(ctx)
	}
	released, err := b.Programs.Released(ctx, b.commit)
	if err != nil {
		return nil, err
	}
	return b.ServeRelease(ctx, "neaptide", rig.Release{Program: released.Neaptide, Args: []string{"serve"}, Kubeconfig: b.Kubeconfig})
}

func (b *bench) measure(ctx context.Context, phases ...func(context.Context) error) error {
	for _, phase := range phases {
		used, err := b.during(ctx, phase)
		if err != nil {
			return err
		}
		fmt.Println("  Meanwhile:", used)
	}
	return b.printPeakMemory()
}
