package workload

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// DesiredReplicasAnnotation is a ReplicaSet's note of its Deployment's size.
const DesiredReplicasAnnotation = "deployment.kubernetes.io/desired-replicas"

// Repair sets a ReplicaSet's note to its size, unless it has changed since it was read.
func (w Writer) Repair(ctx context.Context, namespace string, rs plan.ReplicaSet) error {
	before := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: rs.Name, ResourceVersion: rs.ResourceVersion}}
	after := before.DeepCopy()
	after.Annotations = map[string]string{DesiredReplicasAnnotation: strconv.Itoa(int(rs.Replicas))}
	if err := w.Client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("repair ReplicaSet %s: %w", rs.Name, err)
	}
	return nil
}
