package rollout

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// takeInStray deals with one of the rollout's objects whose build has no revision,
// because a person deleted that, or a deposed leader created the object just after its sunset.
// A build with a Deployment may have work, so it gets a revision again, and goes the usual way.
func (p *pass) takeInStray(ctx context.Context, stray client.Object) error {
	if err := p.confirm(ctx); err != nil {
		return err
	}
	buildID := stray.GetAnnotations()[v1alpha1.BuildIDAnnotation]
	var list appsv1.DeploymentList
	if err := p.listFresh(ctx, buildID, &list); err != nil {
		return err
	}
	deployments := slices.DeleteFunc(list.Items, func(d appsv1.Deployment) bool { return !p.isStray(&d) })
	if _, isDeployment := stray.(*appsv1.Deployment); len(deployments) == 0 && isDeployment {
		return nil // The cache is behind.
	} else if len(deployments) == 0 {
		return p.delete(ctx, stray)
	}

	pools := make([]v1alpha1.Pool, len(deployments))
	for i, d := range deployments {
		pools[i] = p.rollout.Spec.PoolNamed(d.Labels[v1alpha1.PoolLabel])
		pools[i].Template = render.WithoutInjection(d.Spec.Template)
	}
	restored := &build{id: buildID, revision: NewRevision(p.rollout, buildID, pools, 0, plan.Progress{})}
	if err := p.Client.Create(ctx, restored.revision); err != nil {
		return fmt.Errorf("restore the revision of build %s: %w", buildID, err)
	}
	p.tell(ctx, restored, warning("RevisionRestored", "Build %s had lost its ControllerRevision, which was made again from its Deployments", buildID))
	return errOutdated
}

// isStray assumes that the object's build has no revision.
func (p *pass) isStray(o client.Object) bool {
	return metav1.IsControlledBy(o, p.rollout) && o.GetDeletionTimestamp() == nil && o.GetAnnotations()[v1alpha1.BuildIDAnnotation] != ""
}
