package rollout

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// stalledCache lists the Deployments and ScaledObjects of one moment.
type stalledCache struct {
	client.Client
	deployments   appsv1.DeploymentList
	scaledObjects stored.ScaledObjectList
}

func (c *stalledCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	switch list := list.(type) {
	case *appsv1.DeploymentList:
		c.deployments.DeepCopyInto(list)
	case *stored.ScaledObjectList:
		list.Items = slices.Clone(c.scaledObjects.Items)
	default:
		return c.Client.List(ctx, list, options...)
	}
	return nil
}

func TestGoingBackToATargetDoesNotTrustTheCache(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		target := func(buildID string) { f.target(buildID); f.reconcile(1) }
		target("v2")
		f.temporal.pinnedWorkflows = 1
		cache := &stalledCache{Client: f.reconciler.Client}
		require.NoError(t, f.cluster.List(t.Context(), &cache.deployments))
		require.NoError(t, f.cluster.List(t.Context(), &cache.scaledObjects))
		f.reconciler.Client = cache

		target("v3")
		require.Equal(t, policy.TargetNever, f.trigger("v2").RolloutTarget)
		f.delete(f.deployment("v2"))
		target("v2")
		require.NotNil(t, f.deployment("v2"))
		require.EqualValues(t, 3, *f.deployment("v2").Spec.Replicas)
		require.Equal(t, policy.TargetAlways, f.trigger("v2").RolloutTarget)
	})
}
