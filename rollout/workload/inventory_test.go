package workload

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func (c *cluster) find(inventories map[string][]Entry) map[string][]Entry {
	found, err := Finder{Lister: c, Reader: c, Rollout: c.pool.Rollout}.Find(c.t.Context(), inventories)
	require.NoError(c.t, err)
	entries := map[string][]Entry{}
	for buildID, objects := range found {
		entries[buildID] = objects.Inventory(nil)
	}
	return entries
}

func TestObjectsAreFoundByInventoryOrByLabels(t *testing.T) {
	listed := map[string][]Entry{"v1": {{"Deployment", "orders-v1", "default"}}}
	nothing := map[string][]Entry{}
	for name, c := range map[string]struct {
		inventories map[string][]Entry
		edit        func(*appsv1.Deployment)
		want        map[string][]Entry
	}{
		"its labels were removed":       {listed, func(d *appsv1.Deployment) { d.Labels = nil }, listed},
		"its labels name another build": {listed, func(d *appsv1.Deployment) { d.Annotations[v1alpha1.BuildIDAnnotation] = "v9" }, listed},
		"another's has taken its name":  {listed, func(d *appsv1.Deployment) { d.Labels, d.Annotations, d.OwnerReferences = nil, nil, nil }, nothing},
		"its revision has no inventory": {map[string][]Entry{"v1": nil}, func(*appsv1.Deployment) {}, listed},
		"its revision is lost":          {nil, func(*appsv1.Deployment) {}, listed},
		"no revision, and not ours":     {nil, func(d *appsv1.Deployment) { d.OwnerReferences = nil }, nothing},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster(t)
			cluster.applyDeployment()
			edit(cluster, "kubectl", cluster.deployment(), c.edit)
			require.Equal(t, c.want, cluster.find(c.inventories))
		})
	}
}

func TestUsersCopyIsLeftAlone(t *testing.T) {
	c := newCluster(t)
	c.applyDeployment()
	duplicate := c.pool.Deployment()
	duplicate.Name = "debug"
	c.create("kubectl", duplicate)
	listed := map[string][]Entry{"v1": {{"Deployment", "orders-v1", "default"}}}
	require.Equal(t, listed, c.find(listed))
}

func TestInventoryListsObjectsBeforeTheyExist(t *testing.T) {
	c := newCluster(t)
	live := c.pool.Deployment()
	live.Name = "adopted"
	desired := Objects{{&stored.ScaledObject{ScaledObject: *c.pool.ScaledObject()}, "default"}, {c.pool.Deployment(), "default"}}
	require.Equal(t, []Entry{{"Deployment", "adopted", "default"}, {"ScaledObject", "orders-v1", "default"}}, Objects{{live, "default"}}.Inventory(desired))
}
