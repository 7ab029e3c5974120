package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	deploymentpb "go.temporal.io/api/deployment/v1"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/revision"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// nameOf names a rollout, its worker deployment and its task queue.
func nameOf(rollout int) string { return fmt.Sprint("team-", rollout) }

func buildID(version int) string { return fmt.Sprint("v", version) }

const (
	current = versionsInRollout - 1
	often   = await.Every(300 * time.Millisecond)
)

// populate makes each rollout as five deploys would have left it, without running their pods.
func (b *bench) populate(ctx context.Context) error {
	log.Printf("Registering %d versions", b.rollouts*versionsInRollout)
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "temporal"}
	if err := b.Kube.Create(ctx, &v1alpha1.WorkerConnection{ObjectMeta: meta, Spec: v1alpha1.WorkerConnectionSpec{Address: b.server.Address}}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range b.rollouts {
		group.Go(func() error { return b.addRollout(ctx, nameOf(i)) })
	}
	return group.Wait()
}

func (b *bench) addRollout(ctx context.Context, name string) (err error) {
	var r *v1alpha1.WorkerRollout
	for version := range versionsInRollout {
		r = &v1alpha1.WorkerRollout{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1alpha1.WorkerRolloutSpec{
			Temporal: v1alpha1.TemporalRef{Connection: "temporal", DeploymentName: name}, UnsafeBuildID: buildID(version),
			Template: rig.Template(buildID(version), "--queues="+name), TaskQueues: []string{name},
		}}
		defaulted := r.DeepCopy()
		if err := b.Kube.Create(ctx, defaulted, client.DryRunAll); err != nil {
			return err
		}
		if err := b.Kube.Create(ctx, revision.New(defaulted, buildID(version), defaulted.Spec.ResolvedPools(), int64(version+1), plan.Progress{Served: true})); err != nil {
			return err
		}
		if err := b.register(ctx, name, buildID(version)); err != nil {
			return fmt.Errorf("register %s of %s: %w", buildID(version), name, err)
		}
	}
	if err := often.Until(ctx, "the promotion of "+name, func(ctx context.Context) error {
		_, err := b.temporal.WorkerDeploymentClient().GetHandle(name).SetCurrentVersion(ctx, temporalclient.WorkerDeploymentSetCurrentVersionOptions{BuildID: buildID(current)})
		return err
	}); err != nil {
		return err
	}
	return b.Kube.Create(ctx, r)
}

// register polls for workflow and activity tasks, until the version has both queues.
func (b *bench) register(ctx context.Context, name, buildID string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	api, queue := b.temporal.WorkflowService(), &taskqueuepb.TaskQueue{Name: name, Kind: enumspb.TASK_QUEUE_KIND_NORMAL}
	options := &deploymentpb.WorkerDeploymentOptions{DeploymentName: name, BuildId: buildID, WorkerVersioningMode: enumspb.WORKER_VERSIONING_MODE_VERSIONED}
	keepPolling := func(poll func(context.Context) error) {
		go wait.UntilWithContext(ctx, func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			_ = poll(ctx) // A busy server refuses some.
		}, time.Second)
	}
	keepPolling(func(ctx context.Context) error {
		_, err := api.PollWorkflowTaskQueue(ctx, &workflowservice.PollWorkflowTaskQueueRequest{Namespace: namespace, TaskQueue: queue, DeploymentOptions: options})
		return err
	})
	keepPolling(func(ctx context.Context) error {
		_, err := api.PollActivityTaskQueue(ctx, &workflowservice.PollActivityTaskQueueRequest{Namespace: namespace, TaskQueue: queue, DeploymentOptions: options})
		return err
	})
	return often.Until(ctx, "both queues", func(ctx context.Context) error {
		response, err := api.DescribeWorkerDeploymentVersion(ctx, &workflowservice.DescribeWorkerDeploymentVersionRequest{
			Namespace: namespace, DeploymentVersion: &deploymentpb.WorkerDeploymentVersion{DeploymentName: name, BuildId: buildID},
		})
		return cmp.Or(err, await.Equal(len(response.GetVersionTaskQueues()), 2))
	})
}

// awaitRest waits until KEDA has every version, all are asleep, and Neaptide has written nothing for a while.
func (b *bench) awaitRest(ctx context.Context) error {
	began := time.Now()
	for last := (counters{}); ; {
		var scaledObjects kedav1alpha1.ScaledObjectList
		var rollouts v1alpha1.WorkerRolloutList
		if err := cmp.Or(await.Sleep(ctx, 20*time.Second), b.Kube.List(ctx, &scaledObjects), b.Kube.List(ctx, &rollouts)); err != nil {
			return err
		}
		var scaled, asleep int
		for _, so := range scaledObjects.Items {
			if so.Status.HpaName != "" {
				scaled++
			}
		}
		for _, r := range rollouts.Items {
			for _, v := range r.Status.Versions {
				if len(v.Pools) == 1 && v.Pools[0].Reason == "Asleep" {
					asleep++
				}
			}
		}
		now, err := b.counters(ctx)
		log.Printf("KEDA has %d versions, and %d are asleep. Neaptide has made %.0f writes, and holds %.0f MiB", scaled, asleep, now.writes, now.residentBytes/(1<<20))
		if all := b.rollouts * versionsInRollout; err != nil || (scaled == all && asleep == all && now.writes == last.writes) {
			fmt.Printf("%d versions came to rest in %s\n", all, time.Since(began).Round(time.Second))
			return err
		}
		last = now
	}
}
