package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
)

const (
	// fleetLabel is on the pods of all of a fleet's builds.
	fleetLabel = "test.neaptide.dev/fleet"

	firstTag, secondTag = "v1", "v2"

	// statsCache is how long Temporal keeps the statistics that a read computed.
	statsCache = 5 * time.Second
	// longestCycle is KEDA's default polling interval. Every other cycle divides it.
	longestCycle = 30 * time.Second
)

// fleet is one worker under one contender. Its name is also that of its task
// queue, and of its worker deployment in Temporal.
type fleet struct {
	*bench
	contender contender
	name      string
	// followsLoad marks a workload that tuned KEDA needs a short scale-down window for.
	followsLoad bool
	// firstBuild is the build ID that launch has released.
	firstBuild string
}

// newFleets returns a fleet for each contender, for each round in turn.
func (b *bench) newFleets(name string, rounds int) []*fleet {
	var fleets []*fleet
	for round := range rounds {
		for _, c := range b.contenders {
			fleets = append(fleets, &fleet{bench: b, contender: c, name: fmt.Sprintf("%s-%d", name, round+1)})
		}
	}
	return fleets
}

func (f *fleet) namespace() string { return f.contender.String() }

func (f *fleet) String() string { return f.namespace() + "/" + f.name }

func (f *fleet) objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace(), Name: name}
}

func (f *fleet) cooldown() time.Duration { return max(f.span(cooldown), 5*time.Second) }

func (f *fleet) workerArgs() []string {
	args := []string{"--queues=" + f.name, fmt.Sprintf("--slots=%d", slotsPerPod)}
	if f.quick {
		args = append(args, "--heartbeat=1s")
	}
	return args
}

func (f *fleet) template(tag string) *corev1.PodTemplateSpec {
	template := rig.Template(tag, f.workerArgs()...)
	template.Labels = map[string]string{fleetLabel: f.name}
	return template
}

// launch releases the first build, when the machine has had time for the one before.
func (f *fleet) launch(ctx context.Context) (err error) {
	if err := f.launches.Wait(ctx); err != nil {
		return err
	}
	f.firstBuild, err = f.contender.release(ctx, f, firstTag)
	return err
}

// awaitRest waits until the fleet has no pods and Temporal shows no trace of work.
func (f *fleet) awaitRest(ctx context.Context) error {
	if err := f.await(ctx, "the rest", func(ctx context.Context) error {
		if !f.census.latest(f.String()).atZero() {
			return errors.New("it has pods")
		}
		return f.isQuiet(ctx, f.firstBuild)
	}); err != nil {
		return err
	}
	// That read may have filled the cache, out of step with the contender's own.
	return await.Sleep(ctx, f.span(2*statsCache))
}

// randomPhase returns a pause after which no contender's cycle is at a known point.
func (f *fleet) randomPhase() time.Duration { return rand.N(f.span(longestCycle)) }

func (f *fleet) await(ctx context.Context, what string, happened await.Check) error {
	return await.Every(500*time.Millisecond).Until(ctx, what, happened)
}
