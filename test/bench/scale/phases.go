package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	temporalclient "go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func (b *bench) atRest(ctx context.Context) error {
	fmt.Println("At rest for a minute")
	return sleep(ctx, time.Minute)
}

// answers times GetMetrics for every version in turn. GetMetricSpec does no work, so it shows what the machine and gRPC cost.
func (b *bench) answers(ctx context.Context) error {
	var list kedav1alpha1.ScaledObjectList
	if err := b.kube.List(ctx, &list); err != nil {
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
	// In a cluster the other programs do not share Neaptide's cores. It answers from its samples while they are paused.
	alone := func(title string, call func(int) error) error {
		return errors.Join(b.signalNeighbours(syscall.SIGSTOP), timeCalls(title+", with the rest paused", call), b.signalNeighbours(syscall.SIGCONT), sleep(ctx, 10*time.Second))
	}
	return errors.Join(timeCalls("GetMetrics", getMetrics), timeCalls("An empty call", empty), alone("GetMetrics", getMetrics), alone("An empty call", empty))
}

func (b *bench) signalNeighbours(signal syscall.Signal) (err error) {
	for _, process := range b.neighbours {
		err = errors.Join(err, process.Signal(signal))
	}
	return err
}

// timeCalls makes 1,000 calls a second, whether or not earlier ones have returned.
// It ends before a call to a paused server would time out.
func timeCalls(title string, call func(i int) error) error {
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
	err := calls.Wait()
	summarize(title, delays, 99, 10*time.Microsecond)
	return err
}

// quietWakes uses two fifths of the rollouts, and wakes Current in half of those.
func (b *bench) quietWakes(ctx context.Context) error {
	return b.timeWakes(ctx, "Wake on a quiet queue", b.rollouts*2/5, 2*time.Second, func(i int) (int, int) { return i, i % 2 * current })
}

// busyWakes wakes the old versions of a few other rollouts, whose Current has a job every second.
func (b *bench) busyWakes(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	busy := max(b.rollouts/20, 1)
	for i := range busy {
		go wait.UntilWithContext(ctx, func(ctx context.Context) { _ = b.startJob(ctx, nameOf(b.rollouts-1-i), current) }, time.Second)
	}
	if err := sleep(ctx, 20*time.Second); err != nil {
		return err
	}
	return b.timeWakes(ctx, "Wake beside a busy Current", busy*current, 3*time.Second, func(i int) (int, int) { return b.rollouts - 1 - i%busy, i / busy })
}

func (b *bench) startJob(ctx context.Context, name string, version int) error {
	options := temporalclient.StartWorkflowOptions{TaskQueue: name}
	if version != current {
		options.VersioningOverride = &temporalclient.PinnedVersioningOverride{Version: sdkworker.WorkerDeploymentVersion{DeploymentName: name, BuildID: buildID(version)}}
	}
	_, err := b.temporal.ExecuteWorkflow(ctx, options, worker.Job, worker.JobInput{})
	return err
}

// timeWakes starts one job on each of n versions, about gap apart, and times each until its Deployment asks for a pod.
func (b *bench) timeWakes(ctx context.Context, title string, n int, gap time.Duration, choose func(i int) (rollout, version int)) error {
	delays := make([]time.Duration, n)
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() (err error) {
			if err := sleep(ctx, time.Duration(i)*gap+rand.N(5*time.Second)); err != nil {
				return err
			}
			rollout, version := choose(i)
			delays[i], err = b.timeWake(ctx, nameOf(rollout), version)
			return err
		})
	}
	err := group.Wait()
	summarize(title, delays, 95, 100*time.Millisecond)
	return err
}

func (b *bench) timeWake(ctx context.Context, name string, version int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	deployment := render.ObjectName(name, buildID(version), v1alpha1.DefaultPool)
	watch, err := b.kube.Watch(ctx, &appsv1.DeploymentList{}, client.InNamespace(namespace), client.MatchingFields{"metadata.name": deployment},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return 0, err
	}
	defer watch.Stop()
	var began time.Time
	for event := range watch.ResultChan() {
		switch d, ok := event.Object.(*appsv1.Deployment); {
		case !ok:
			return 0, fmt.Errorf("watch %s: %v", deployment, event.Object)
		case *d.Spec.Replicas > 0 && began.IsZero():
			return 0, fmt.Errorf("%s was awake already", deployment)
		case *d.Spec.Replicas > 0:
			return time.Since(began), nil
		case began.IsZero():
			if began = time.Now(); b.startJob(ctx, name, version) != nil {
				return 0, fmt.Errorf("cannot start a job on %s", deployment)
			}
		}
	}
	return 0, fmt.Errorf("%s did not wake", deployment)
}

func summarize(title string, delays []time.Duration, percentile float64, unit time.Duration) {
	slices.Sort(delays)
	at := func(percent float64) time.Duration {
		return delays[int(math.Ceil(percent/100*float64(len(delays))))-1].Round(unit)
	}
	fmt.Printf("%s, %d times: median %s, p%g %s, worst %s\n", title, len(delays), at(50), percentile, at(percentile), at(100))
}
