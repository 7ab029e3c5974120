package rollout

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func deploymentKey(r *v1alpha1.WorkerRollout) string {
	return fmt.Sprintf("%q %q", r.Spec.Temporal.Namespace, r.DeploymentName())
}

// checkUnique refuses a new rollout whose worker deployment another one runs.
// Rivals that this cannot see, such as in another cluster, meet the manager identity.
func (p *pass) checkUnique(ctx context.Context) error {
	if len(p.builds) > 0 {
		return nil
	}
	var rivals v1alpha1.WorkerRolloutList
	if err := p.Client.List(ctx, &rivals, client.MatchingFields{byDeployment: deploymentKey(p.rollout)}); err != nil {
		return fmt.Errorf("list WorkerRollouts: %w", err)
	}
	for i := range rivals.Items {
		rival := &rivals.Items[i]
		if rival.UID == p.rollout.UID || !precedes(rival, p.rollout) {
			continue
		}
		if err := p.findConnection(ctx); err != nil {
			return err
		}
		if p.sameServer(ctx, rival) {
			return invalid(reasonDeploymentNameTaken,
				"WorkerRollout %s/%s already runs the Temporal deployment %q. Delete one of the two, or create this one with another spec.temporal.deploymentName",
				rival.Namespace, rival.Name, p.rollout.DeploymentName())
		}
	}
	return nil
}

// precedes prefers a rollout that has begun, and then the older one.
func precedes(a, b *v1alpha1.WorkerRollout) bool {
	if len(a.Status.Versions) > 0 {
		return true
	}
	if !a.CreationTimestamp.Equal(&b.CreationTimestamp) {
		return a.CreationTimestamp.Before(&b.CreationTimestamp)
	}
	return a.UID < b.UID
}

// sameServer needs the pass's own connection to have been found.
func (p *pass) sameServer(ctx context.Context, rival *v1alpha1.WorkerRollout) bool {
	theirs, err := p.connectionOf(ctx, rival)
	return err == nil && theirs.Spec.Address == p.connection.Spec.Address
}
