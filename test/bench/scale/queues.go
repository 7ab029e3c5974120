package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// measureQueues runs unversioned workers under hand-written ScaledObjects, in place of rollouts.
func (b *bench) measureQueues(ctx context.Context) (err error) {
	if b.neaptide, err = b.Serve(ctx); err != nil {
		return err
	}
	log.Printf("Creating %d ScaledObjects", b.queues)
	for i := range b.queues {
		if err := b.addQueue(ctx, nameOf(i)); err != nil {
			return err
		}
	}
	if err := b.awaitQueuesAsleep(ctx); err != nil {
		return err
	}
	return b.measure(ctx, b.queuesAtRest, func(ctx context.Context) error {
		return b.timeWakes(ctx, "Wake of a queue", min(b.queues, 20), 2*time.Second, func(i int) target {
			return target{name: nameOf(i), deployment: nameOf(i)}
		})
	})
}

func (b *bench) addQueue(ctx context.Context, name string) error {
	d := rig.Deployment(namespace, name, rig.Version{Address: b.server.Address, TemporalNamespace: namespace}, "--queues="+name)
	d.Spec.Replicas = new(int32(0))
	so := &kedav1alpha1.ScaledObject{ObjectMeta: d.ObjectMeta, Spec: kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: name},
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "external-push", Metadata: map[string]string{
			"scalerAddress": b.neaptide.GRPC, "endpoint": b.server.Address, "namespace": namespace, "taskQueue": name,
		}}},
	}}
	return errors.Join(b.Kube.Create(ctx, d), b.Kube.Create(ctx, so))
}

func (b *bench) awaitQueuesAsleep(ctx context.Context) error {
	for asleep := 0; asleep < b.queues; {
		var list kedav1alpha1.ScaledObjectList
		if err := errors.Join(await.Sleep(ctx, 10*time.Second), b.Kube.List(ctx, &list)); err != nil {
			return err
		}
		asleep = 0
		for _, so := range list.Items {
			if ready, active := so.Status.Conditions.GetReadyCondition(), so.Status.Conditions.GetActiveCondition(); ready.IsTrue() && active.IsFalse() {
				asleep++
			}
		}
		log.Printf("KEDA finds %d ScaledObjects ready and inactive", asleep)
	}
	return nil
}

// queuesAtRest fails if Neaptide writes, or outruns its budget.
func (b *bench) queuesAtRest(ctx context.Context) error {
	used, err := b.during(ctx, b.atRest)
	if limits := budget.DefaultLimits(); err == nil && (used.writes > 0 || used.queueReads > limits.QueueReads || used.visibility > limits.Visibility) {
		return fmt.Errorf("at rest there must be no write, and no more calls than %+v, but there were %s", limits, used)
	}
	return err
}
