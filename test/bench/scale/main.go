// Command scale measures Neaptide with many sleeping versions, on the local
// cluster. docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/stack"
)

const (
	// namespace is that of both Kubernetes and Temporal.
	namespace         = "default"
	versionsInRollout = 5
)

type bench struct {
	rollouts int
	server   *cluster.Temporal
	neaptide *stack.Neaptide
	// neighbours are the other programs on the machine.
	neighbours []*cluster.Process
	kube       client.WithWatch
	temporal   temporalclient.Client
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{}
	flag.IntVar(&b.rollouts, "rollouts", 100, "rollouts of five versions each, from 10 to Temporal's limit of 100")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context) error {
	if b.rollouts < 10 || b.rollouts > 100 {
		return fmt.Errorf("-rollouts is %d: give 10 to 100", b.rollouts)
	}
	dir, err := os.MkdirTemp("", "neaptide-scale-")
	if err != nil {
		return err
	}
	log.Printf("Logs go to %s", dir)
	programs, err := stack.Build(ctx, dir)
	if err != nil {
		return err
	}
	defer os.Remove(programs.Neaptide)
	defer os.Remove(programs.Worker)
	crds, err := programs.CRDs()
	if err != nil {
		return err
	}
	c, err := cluster.Start(ctx, cluster.Options{Dir: dir, Worker: programs.Worker, Manifests: crds})
	if err != nil {
		return err
	}
	defer c.Stop()
	if b.server, err = cluster.StartTemporal(ctx, cluster.TemporalOptions{Dir: dir}); err != nil {
		return err
	}
	defer b.server.Stop()
	b.neighbours = []*cluster.Process{b.server.Process, c.Etcd, c.APIServer, c.ControllerManager, c.KEDAOperator, c.KEDAAdapter}
	if b.kube, err = stack.KubeClient(c.Config); err != nil {
		return err
	}
	if b.temporal, err = stack.TemporalClient(ctx, b.server, namespace); err != nil {
		return err
	}
	defer b.temporal.Close()

	if err := b.populate(ctx); err != nil {
		return err
	}
	if b.neaptide, err = programs.StartNeaptide(ctx, filepath.Join(c.LogDir, "neaptide.log"), "serve", "--kubeconfig="+c.Kubeconfig); err != nil {
		return err
	}
	defer b.neaptide.Kill()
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

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
