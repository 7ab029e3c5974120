package main

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
)

// neaptide runs a fleet as a WorkerRollout.
type neaptide struct{}

func (neaptide) String() string { return "neaptide" }

func (n neaptide) release(ctx context.Context, f *fleet, buildID string) error {
	rollout := &v1alpha1.WorkerRollout{ObjectMeta: f.objectMeta(f.name)}
	key := client.ObjectKeyFromObject(rollout)
	err := f.Kube.Get(ctx, key, rollout)
	if err == nil {
		before := rollout.DeepCopy()
		rollout.Spec.UnsafeBuildID, rollout.Spec.Template = buildID, f.template(buildID)
		err = f.Kube.Patch(ctx, rollout, client.MergeFrom(before))
	} else if client.IgnoreNotFound(err) == nil {
		err = n.create(ctx, f, buildID)
	}
	if err != nil {
		return fmt.Errorf("write WorkerRollout %s: %w", f, err)
	}
	return f.await(ctx, "the promotion of "+buildID, func(ctx context.Context) error {
		return errors.Join(await.GiveUp(f.Kube.Get(ctx, key, rollout)), await.Equal(rollout.Status.CurrentBuildID, buildID))
	})
}

func (n neaptide) create(ctx context.Context, f *fleet, buildID string) error {
	connection := &v1alpha1.WorkerConnection{ObjectMeta: f.objectMeta("temporal"), Spec: v1alpha1.WorkerConnectionSpec{Address: f.server.Address}}
	if err := f.Kube.Create(ctx, connection); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return f.Kube.Create(ctx, &v1alpha1.WorkerRollout{ObjectMeta: f.objectMeta(f.name), Spec: v1alpha1.WorkerRolloutSpec{
		Temporal:      v1alpha1.TemporalRef{Connection: connection.Name, Namespace: f.namespace(), DeploymentName: f.name},
		UnsafeBuildID: buildID,
		Template:      f.template(buildID),
		TaskQueues:    v1alpha1.TaskQueues{f.name},
		Scaling:       n.scaling(f),
	}})
}

func (neaptide) scaling(f *fleet) v1alpha1.Scaling {
	scaling := v1alpha1.Scaling{MaxReplicas: maxPods, TargetQueueSize: targetQueueSize, Cooldown: v1alpha1.NewDuration(f.cooldown())}
	if p := f.packing; p != nil {
		scaling.AllowPacking, scaling.ScaleDownWindow = true, v1alpha1.NewDuration(p.scaleDownWindow)
		scaling.TargetSlotUtilization, scaling.TargetBacklogAge = p.slotUtilization, v1alpha1.NewDuration(p.backlogAge)
	}
	return scaling
}
