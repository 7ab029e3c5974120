package rollout

import (
	"context"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// stalledCache lists the Deployments and ScaledObjects of one moment.
type stalledCache struct {
	client.Client
	deployments   appsv1.DeploymentList
	scaledObjects kedav1alpha1.ScaledObjectList
}

func (c *stalledCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	switch list := list.(type) {
	case *appsv1.DeploymentList:
		c.deployments.DeepCopyInto(list)
	case *kedav1alpha1.ScaledObjectList:
		c.scaledObjects.DeepCopyInto(list)
	default:
		return c.Client.List(ctx, list, options...)
	}
	return nil
}

func TestGoingBackToATargetDoesNotTrustTheCache(t *testing.T) {
	f := newFixture(t)
	target := func(buildID string) {
		f.edit(func(r *v1alpha1.WorkerRollout) { r.Spec.UnsafeBuildID = buildID })
		f.reconcile(1)
	}
	rolloutTarget := func() string {
		so := &kedav1alpha1.ScaledObject{ObjectMeta: named(f.deployment("v2").Name)}
		f.refresh(so)
		return so.Spec.Triggers[0].Metadata["rolloutTarget"]
	}
	f.reconcile(2)
	target("v2")
	floored := rolloutTarget()
	cache := &stalledCache{Client: f.cluster}
	require.NoError(t, f.cluster.List(t.Context(), &cache.deployments))
	require.NoError(t, f.cluster.List(t.Context(), &cache.scaledObjects))
	f.reconciler.Client = cache

	target("v3")
	require.NotEqual(t, floored, rolloutTarget())
	require.NoError(t, f.cluster.Delete(t.Context(), f.deployment("v2")))
	target("v2")
	require.EqualValues(t, 3, *f.deployment("v2").Spec.Replicas)
	require.Equal(t, floored, rolloutTarget())
}
