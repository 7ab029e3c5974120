// Command scale measures Neaptide with many sleeping versions, on the local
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
	rollouts int
	server   *cluster.Temporal
	neaptide *rig.Neaptide
	temporal temporalclient.Client
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{}
	flag.IntVar(&b.rollouts, "rollouts", 100, "rollouts of five versions each, from 10 to Temporal's limit of 100")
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
	if err := b.populate(ctx); err != nil {
		return err
	}
	if b.neaptide, err = b.Serve(ctx); err != nil {
		return err
	}
	return b.measure(ctx)
}

func (b *bench) measure(ctx context.Context) error {
	if err := b.awaitRest(ctx); err != nil {
		return err
	}
	for _, phase := range []func(context.Context) error{b.atRest, b.answers, b.quietWakes, b.busyWakes} {
		before, err := b.counters(ctx)
		if err != nil {
			return err
		}
		if err := phase(ctx); err != nil {
			return err
		}
		after, err := b.counters(ctx)
		if err != nil {
			return err
		}
		seconds := after.at.Sub(before.at).Seconds()
		fmt.Printf("  Meanwhile: %.1f deployment reads, %.0f queue reads and %.1f visibility calls a second; %.0f writes; %.0f%% of a CPU; %.0f MiB resident\n",
			(after.deploymentReads-before.deploymentReads)/seconds, (after.queueReads-before.queueReads)/seconds, (after.visibility-before.visibility)/seconds,
			after.writes-before.writes, 100*(after.cpuSeconds-before.cpuSeconds)/seconds, after.residentBytes/(1<<20))
	}
	return b.printPeakMemory()
}
