package rollout

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const desiredReplicasAnnotation = "deployment.kubernetes.io/desired-replicas"

// repairStuck frees a Deployment from kubernetes/kubernetes#135483. When scaling
// meets a new template, its only active ReplicaSet can be left with the right size
// and a wrong note of that size. The Deployment controller then takes every sync
// for a scaling event, and never replaces a pod, while all conditions look healthy.
func (p *pass) repairStuck(ctx context.Context, b *build, d *appsv1.Deployment) error {
	replicas := ptr.Deref(d.Spec.Replicas, 1)
	if replicas == 0 || d.Spec.Paused || d.Status.ObservedGeneration < d.Generation ||
		d.Status.UpdatedReplicas > 0 || d.Status.Replicas == 0 {
		return nil
	}
	var list appsv1.ReplicaSetList
	if err := p.listSelected(ctx, d, &list); err != nil {
		return fmt.Errorf("list the ReplicaSets of Deployment %s: %w", d.Name, err)
	}
	var active []*appsv1.ReplicaSet
	for i := range list.Items {
		if rs := &list.Items[i]; metav1.IsControlledBy(rs, d) && ptr.Deref(rs.Spec.Replicas, 1) > 0 {
			active = append(active, rs)
		}
	}
	if len(active) != 1 || ptr.Deref(active[0].Spec.Replicas, 1) != replicas {
		return nil
	}
	rs, right := active[0], strconv.Itoa(int(replicas))
	noted, ok := rs.Annotations[desiredReplicasAnnotation]
	if !ok || noted == right {
		return nil
	}
	before := rs.DeepCopy()
	rs.Annotations[desiredReplicasAnnotation] = right
	if err := p.Client.Patch(ctx, rs, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("repair ReplicaSet %s: %w", rs.Name, err)
	}
	p.tell(ctx, b, warning("DeploymentRepaired", "Deployment %s could not replace its pods, because ReplicaSet %s noted %s replicas where there are %s",
		d.Name, rs.Name, noted, right))
	return nil
}
