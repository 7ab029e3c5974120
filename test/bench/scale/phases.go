package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func (b *bench) atRest(ctx context.Context) error {
	fmt.Println("At rest for a minute")
	return await.Sleep(ctx, time.Minute)
}

// target is a task queue, and the Deployment that a job on it wakes.
type target struct {
	name, deployment string
	// pinTo is the build ID of an old version, or empty.
	pinTo string
}

func versionOf(rollout, version int) target {
	t := target{name: nameOf(rollout), deployment: render.ObjectName(nameOf(rollout), buildID(version), v1alpha1.DefaultPool)}
	if version != current {
		t.pinTo = buildID(version)
	}
	return t
}

// quietWakes uses two fifths of the rollouts, and wakes Current in half of those.
func (b *bench) quietWakes(ctx context.Context) error {
	return b.timeWakes(ctx, "Wake on a quiet queue", b.rollouts*2/5, 2*time.Second, func(i int) target { return versionOf(i, i%2*current) })
}

// busyWakes wakes the old versions of a few other rollouts, whose Current has a job every second.
func (b *bench) busyWakes(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	busy := max(b.rollouts/20, 1)
	for i := range busy {
		go wait.UntilWithContext(ctx, func(ctx context.Context) { _ = b.startJob(ctx, versionOf(b.rollouts-1-i, current)) }, time.Second)
	}
	if err := await.Sleep(ctx, 20*time.Second); err != nil {
		return err
	}
	return b.timeWakes(ctx, "Wake beside a busy Current", busy*current, 3*time.Second, func(i int) target { return versionOf(b.rollouts-1-i%busy, i/busy) })
}

func (b *bench) startJob(ctx context.Context, t target) error {
	options := temporalclient.StartWorkflowOptions{TaskQueue: t.name}
	if t.pinTo != "" {
		options.VersioningOverride = &temporalclient.PinnedVersioningOverride{Version: sdkworker.WorkerDeploymentVersion{DeploymentName: t.name, BuildID: t.pinTo}}
	}
	_, err := b.temporal.ExecuteWorkflow(ctx, options, worker.Job, worker.JobInput{})
	return err
}

// timeWakes starts one job on each of n targets, about gap apart, and times each until its Deployment asks for a pod.
func (b *bench) timeWakes(ctx context.Context, title string, n int, gap time.Duration, choose func(i int) target) error {
	delays := make([]time.Duration, n)
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() (err error) {
			if err := await.Sleep(ctx, time.Duration(i)*gap+rand.N(5*time.Second)); err != nil {
				return err
			}
			delays[i], err = b.timeWake(ctx, choose(i))
			return err
		})
	}
	err := group.Wait()
	summarize(title, delays, 95, 100*time.Millisecond)
	return err
}

func (b *bench) timeWake(ctx context.Context, t target) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	deployment := t.deployment
	watch, err := b.Kube.Watch(ctx, &appsv1.DeploymentList{}, client.InNamespace(namespace), client.MatchingFields{"metadata.name": deployment},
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
			if began = time.Now(); b.startJob(ctx, t) != nil {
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
