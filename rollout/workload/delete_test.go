package workload

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
)

func TestDeleteFollowsAFreshRead(t *testing.T) {
	c := newCluster(t)
	c.applyDeployment()
	c.applyScaledObject()
	cached := c.deployment()
	cached.Spec.Replicas = new(int32(0))
	objects, inventories := Objects{{c.scaledObject(), "default"}, {cached, "default"}}, map[string][]Entry{"v1": nil}
	require.ErrorIs(t, c.writer().DeleteIdle(t.Context(), objects), ErrOutdated)
	require.Len(t, c.find(inventories)["v1"], 2)

	edit(c, "keda", c.deployment(), func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
	require.NoError(t, c.writer().DeleteIdle(t.Context(), objects))
	require.Empty(t, c.find(inventories))
}
