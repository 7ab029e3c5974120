package main

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
)

// neaptide runs a fleet as a WorkerRollout. Beyond the size and the cooldown that all have, it sets at most one line.
type neaptide struct {
	name                  string
	allowPacking, sidecar bool
}

func (n neaptide) String() string { return n.name }

func (n neaptide) release(ctx context.Context, f *fleet, tag string) (buildID string, err error) {
	rollout := &v1alpha1.WorkerRollout{ObjectMeta: f.objectMeta(f.name)}
	key := client.ObjectKeyFromObject(rollout)
	if err = f.Kube.Get(ctx, key, rollout); err == nil {
		before := rollout.DeepCopy()
		rollout.Spec.Template = n.spec(f, tag).Template
		err = f.Kube.Patch(ctx, rollout, client.MergeFrom(before))
	} else if client.IgnoreNotFound(err) == nil {
		err = n.create(ctx, f, tag)
	}
	if err != nil {
		return "", fmt.Errorf("write WorkerRollout: %w", err)
	}
	previous := rollout.Status.CurrentBuildID
	err = f.await(ctx, "the promotion of "+tag, func(ctx context.Context) error {
		return errors.Join(
			await.GiveUp(f.Kube.Get(ctx, key, rollout)),
			await.That(rollout.Status.CurrentBuildID != previous, "its conditions are %v", rollout.Status.Conditions))
	})
	return rollout.Status.CurrentBuildID, err
}

func (n neaptide) create(ctx context.Context, f *fleet, tag string) error {
	rollout := &v1alpha1.WorkerRollout{ObjectMeta: f.objectMeta(f.name), Spec: n.spec(f, tag)}
	connection := &v1alpha1.WorkerConnection{ObjectMeta: f.objectMeta(rollout.Spec.Temporal.Connection), Spec: v1alpha1.WorkerConnectionSpec{Address: f.server.Address}}
	if err := f.Kube.Create(ctx, connection); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return f.Kube.Create(ctx, rollout)
}

func (n neaptide) spec(f *fleet, tag string) v1alpha1.WorkerRolloutSpec {
	spec := v1alpha1.WorkerRolloutSpec{
		Temporal: v1alpha1.TemporalRef{Connection: "temporal", Namespace: f.namespace(), DeploymentName: f.name},
		Template: f.template(tag),
		Scaling:  v1alpha1.Scaling{MaxReplicas: maxPods, Cooldown: v1alpha1.NewDuration(f.cooldown()), AllowPacking: n.allowPacking},
	}
	if n.sidecar {
		spec.Sidecar = &v1alpha1.Sidecar{Enabled: true}
	}
	if n.allowPacking {
		// That line promises a worker that finishes its tasks. No job is longer than a minute.
		pod := &spec.Template.Spec
		pod.Containers[0].Args, pod.TerminationGracePeriodSeconds = append(pod.Containers[0].Args, "--stop-timeout=70s"), new(int64(80))
	}
	return spec
}
