package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
)

// answers times GetMetrics for every version in turn. GetMetricSpec does no work, so it shows what the machine and gRPC cost.
func (b *bench) answers(ctx context.Context) error {
	var list kedav1alpha1.ScaledObjectList
	if err := b.Kube.List(ctx, &list); err != nil {
		return err
	}
	conn, err := grpc.NewClient(b.neaptide.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	scaler := externalscaler.NewExternalScalerClient(conn)
	ref := func(i int) *externalscaler.ScaledObjectRef {
		so := &list.Items[i%len(list.Items)]
		return &externalscaler.ScaledObjectRef{Namespace: so.Namespace, Name: so.Name, ScalerMetadata: so.Spec.Triggers[0].Metadata}
	}
	getMetrics := func(i int) error {
		_, err := scaler.GetMetrics(ctx, &externalscaler.GetMetricsRequest{ScaledObjectRef: ref(i)})
		return err
	}
	empty := func(i int) error { _, err := scaler.GetMetricSpec(ctx, ref(i)); return err }
	return errors.Join(
		timeBursts("GetMetrics", func() ([]time.Duration, error) { return burst(getMetrics) }),
		timeBursts("An empty call", func() ([]time.Duration, error) { return burst(empty) }),
		timeBursts("GetMetrics, with the rest paused", func() ([]time.Duration, error) { return b.burstAlone(ctx, getMetrics) }),
		timeBursts("An empty call, with the rest paused", func() ([]time.Duration, error) { return b.burstAlone(ctx, empty) }),
	)
}

// timeBursts pools several bursts, because the p99 of one depends on whether a garbage collection fell into it.
func timeBursts(title string, burst func() ([]time.Duration, error)) error {
	var all []time.Duration
	for range 5 {
		delays, err := burst()
		if err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
		all = append(all, delays...)
	}
	summarize(title, all, 99, 10*time.Microsecond)
	return nil
}

// burstAlone pauses the other programs, which in a cluster do not share Neaptide's cores. It answers from its samples meanwhile.
func (b *bench) burstAlone(ctx context.Context, call func(i int) error) ([]time.Duration, error) {
	paused := b.signalNeighbours(syscall.SIGSTOP)
	delays, err := burst(call)
	return delays, errors.Join(paused, err, b.signalNeighbours(syscall.SIGCONT), await.Sleep(ctx, 10*time.Second))
}

func (b *bench) signalNeighbours(signal syscall.Signal) (err error) {
	for _, process := range []*cluster.Process{b.server.Process, b.Etcd, b.APIServer, b.ControllerManager, b.KEDAOperator, b.KEDAAdapter} {
		err = errors.Join(err, process.Signal(signal))
	}
	return err
}

// burst makes 1,000 calls a second, whether or not earlier ones have returned.
// It ends before a call to a paused server would time out.
func burst(call func(i int) error) ([]time.Duration, error) {
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The caller's own pauses are not Neaptide's.
	delays, began := make([]time.Duration, 4000), time.Now()
	var calls errgroup.Group
	for i := range delays {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Millisecond)))
		calls.Go(func() error {
			sent := time.Now()
			err := call(i)
			delays[i] = time.Since(sent)
			return err
		})
	}
	return delays, calls.Wait()
}
