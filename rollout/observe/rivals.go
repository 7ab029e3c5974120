package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// DeploymentIndex is the index of WorkerRollouts by DeploymentKey.
const DeploymentIndex = "temporalDeployment"

// DeploymentKey names a worker deployment, on whatever server.
func DeploymentKey(temporalNamespace, deploymentName string) string {
	return fmt.Sprintf("%q %q", temporalNamespace, deploymentName)
}

// findRival stops a new rollout whose worker deployment another one runs.
// Rivals that this cannot see, such as in another cluster, meet the manager identity.
func findRival(ctx context.Context, cache client.Reader, rollout *v1alpha1.WorkerRollout) (plan.Obstacle, error) {
	var rivals stored.WorkerRolloutList
	if err := cache.List(ctx, &rivals, client.MatchingFields{DeploymentIndex: DeploymentKey(rollout.Spec.Temporal.Namespace, rollout.DeploymentName())}); err != nil {
		return plan.Obstacle{}, fmt.Errorf("list WorkerRollouts: %w", err)
	}
	for i := range rivals.Items {
		rival := &rivals.Items[i].WorkerRollout
		if rival.UID == rollout.UID || !precedes(rival, rollout) {
			continue
		}
		ours, trouble := connection.Find(ctx, cache, rollout)
		if ours == nil {
			return plan.Obstacle{Cause: trouble}, nil
		}
		if theirs, _ := connection.Find(ctx, cache, rival); theirs != nil && theirs.Spec.Address == ours.Spec.Address {
			return plan.Obstacle{Stalls: true, Cause: plan.Because(v1alpha1.ReasonDeploymentNameTaken,
				"WorkerRollout %s/%s already runs the Temporal deployment %q. Delete one of the two, or create this one with another spec.temporal.deploymentName",
				rival.Namespace, rival.Name, rollout.DeploymentName())}, nil
		}
	}
	return plan.Obstacle{}, nil
}

// precedes prefers a rollout that has begun, and so has our finalizer, and then the older one.
func precedes(a, b *v1alpha1.WorkerRollout) bool {
	begun := func(r *v1alpha1.WorkerRollout) bool { return slices.Contains(r.Finalizers, v1alpha1.Finalizer) }
	if begun(a) != begun(b) {
		return begun(a)
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID)) < 0
}
