package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

const (
	// namespace is the name of both the Kubernetes and the Temporal namespace.
	namespace      = "default"
	rolloutName    = "orders"
	deploymentName = namespace + "/" + rolloutName

	promptQueue = worker.DefaultQueue
	lateQueue   = "mail"
	lateBy      = 15 * time.Second

	cooldown    = 5 * time.Second
	deleteDelay = 5 * time.Second
)

func objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func template(tag string, args ...string) *corev1.PodTemplateSpec {
	return rig.Template(tag, append([]string{"--queues=" + promptQueue + "," + lateQueue, "--heartbeat=1s"}, args...)...)
}

func (d *demo) createRollout(ctx context.Context, pod *corev1.PodTemplateSpec) error {
	connection := &v1alpha1.WorkerConnection{ObjectMeta: objectMeta("temporal"), Spec: v1alpha1.WorkerConnectionSpec{Address: d.server.Address}}
	rollout := &v1alpha1.WorkerRollout{ObjectMeta: objectMeta(rolloutName), Spec: v1alpha1.WorkerRolloutSpec{
		Temporal:   v1alpha1.TemporalRef{Connection: connection.Name, Namespace: namespace},
		Template:   pod,
		TaskQueues: v1alpha1.TaskQueues{promptQueue, lateQueue},
		Scaling:    v1alpha1.Scaling{Cooldown: v1alpha1.NewDuration(cooldown)},
		Sunset:     v1alpha1.Sunset{DeleteDelay: v1alpha1.NewDuration(deleteDelay)},
	}}
	for _, object := range []client.Object{connection, rollout} {
		if err := d.Kube.Create(ctx, object); err != nil {
			return fmt.Errorf("create %q: %w", object.GetName(), err)
		}
	}
	return nil
}

func (d *demo) changeTemplate(ctx context.Context, pod *corev1.PodTemplateSpec) error {
	before := &d.timeline.rollout
	after := before.DeepCopy()
	after.Spec.Template = pod
	if err := d.Kube.Patch(ctx, after, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("change template: %w", err)
	}
	return nil
}

// objectsOf counts a build's Deployments, ScaledObjects, revisions and pods.
func (d *demo) objectsOf(ctx context.Context, buildID string) (int, error) {
	count := 0
	for kind, apiVersion := range map[string]string{
		"Deployment": "apps/v1", "ControllerRevision": "apps/v1", "ScaledObject": "keda.sh/v1alpha1", "Pod": "v1",
	} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind + "List"}}
		if err := d.Kube.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.BuildIDLabel: buildID}); err != nil {
			return 0, fmt.Errorf("list %ss: %w", kind, err)
		}
		count += len(list.Items)
	}
	return count, nil
}
