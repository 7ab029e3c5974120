package workload

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestNothingIsWrittenWhenAllIsInOrder(t *testing.T) {
	c := newCluster(t)
	c.pool.Spec.PodReplacement.DisruptionBudget = &v1alpha1.DisruptionBudget{MaxUnavailable: new(intstr.FromInt32(1))}
	for _, apply := range []func() Outcome{c.applyDeployment, c.applyScaledObject, func() Outcome { return c.apply(c.pool.DisruptionBudget()) }} {
		require.Equal(t, Created, apply())
		c.requireAtRest(apply)

		c.pool.Rollout.Spec.DeploymentLabels["team"] += "s"
		require.Equal(t, Routine, apply())
		c.answers = Answers{}
		c.requireAtRest(apply)
	}
}

func TestReplicasSurviveApplies(t *testing.T) {
	c := newCluster(t)
	c.applyDeployment()
	replicasAfterApplying := func(image string) int32 {
		c.container().Image, c.pool.Decision.InitialReplicas = image, 5
		c.applyDeployment()
		require.Equal(t, image, c.deployment().Spec.Template.Spec.Containers[0].Image)
		require.NotNil(t, c.deployment().Spec.Replicas)
		return *c.deployment().Spec.Replicas
	}
	require.EqualValues(t, 3, replicasAfterApplying("example.com/orders:a"))
	require.EqualValues(t, 3, replicasAfterApplying("example.com/orders:b"))

	edit(c, "keda", c.deployment(), func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(7)) })
	c.requireAtRest(c.applyDeployment)
	require.EqualValues(t, 7, replicasAfterApplying("example.com/orders:c"))
}

func TestThePacersFieldsSurviveApplies(t *testing.T) {
	c := newCluster(t)
	c.applyScaledObject()
	pacedAfterApplying := func(floor int32) []*int32 {
		c.pool.Decision.Floor = floor
		c.applyScaledObject()
		spec := c.scaledObject().Spec
		require.Equal(t, fmt.Sprint(floor), spec.Triggers[0].Metadata["floor"])
		return []*int32{spec.MinReplicaCount, spec.CooldownPeriod, spec.InitialCooldownPeriod}
	}
	held := new(v1alpha1.HeldCooldownSeconds)
	require.Equal(t, []*int32{new(int32(1)), held, held}, pacedAfterApplying(2))

	edit(c, "neaptide-pacer", c.scaledObject(), func(so *stored.ScaledObject) {
		so.Spec.MinReplicaCount, so.Spec.CooldownPeriod = new(int32(8)), new(int32(60))
	})
	c.requireAtRest(c.applyScaledObject)
	require.Equal(t, []*int32{new(int32(8)), new(int32(60)), held}, pacedAfterApplying(3))
}

func TestRaisedMinimumComesDownWithTheMaximum(t *testing.T) {
	c := newCluster(t)
	c.applyScaledObject()
	edit(c, "neaptide-pacer", c.scaledObject(), func(so *stored.ScaledObject) { so.Spec.MinReplicaCount = new(int32(8)) })
	c.pool.Spec.Scaling.MaxReplicas = 4
	for range 2 {
		c.applyScaledObject()
		require.Equal(t, new(int32(1)), c.scaledObject().Spec.MinReplicaCount)
	}
	c.requireAtRest(c.applyScaledObject)
}

func TestFieldThatIsNoLongerWantedIsRemoved(t *testing.T) {
	for name, create := range map[string]func(*cluster){
		"created by this release":      func(c *cluster) { c.applyDeployment() },
		"created by the first release": func(c *cluster) { c.create(fieldManager, c.pool.Deployment()) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			create(c)
			theirs := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Application", Name: "shop", UID: "application"}
			edit(c, "argo", c.deployment(), func(d *appsv1.Deployment) {
				d.Labels["theirs"], d.Annotations["theirs"], d.OwnerReferences = "1", "1", append(d.OwnerReferences, theirs)
			})
			c.container().Env, c.pool.Rollout.Spec.DeploymentLabels, c.pool.Rollout.DeletionTimestamp = nil, nil, new(metav1.Now())
			require.Equal(t, Routine, c.applyDeployment())

			live, desired := c.deployment(), c.pool.Deployment()
			require.Equal(t, desired.Spec.Template, live.Spec.Template)
			require.Equal(t, labels.Merge(desired.Labels, labels.Set{"theirs": "1"}), labels.Set(live.Labels))
			require.Contains(t, live.Annotations, "theirs")
			require.ElementsMatch(t, append(desired.OwnerReferences, theirs), live.OwnerReferences)
		})
	}
}

func TestSomebodyElsesObjectIsNotTakenOver(t *testing.T) {
	c := newCluster(t)
	c.create("kubectl", &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: c.pool.Name}})
	_, err := c.writer().Apply(t.Context(), nil, c.pool.Deployment())
	require.True(t, apierrors.IsAlreadyExists(err), err)
	require.Empty(t, c.deployment().Labels)
}

func TestObjectThatOnlyTheCacheHasIsNotApplied(t *testing.T) {
	c := newCluster(t)
	_, err := c.writer().Apply(t.Context(), c.pool.Deployment(), c.pool.Deployment())
	require.ErrorIs(t, err, ErrOutdated)
	require.Zero(t, c.writes)
}

func TestStatusThatKEDAKeepsWritingHoldsUpNoApply(t *testing.T) {
	c := newCluster(t)
	c.applyScaledObject()
	c.beforePatch = func() {
		edit(c, "keda", c.scaledObject(), func(so *stored.ScaledObject) { so.Status.HpaName += "x" })
	}
	c.pool.Decision.Floor = 2
	c.applyScaledObject()
	require.Equal(t, "2", c.scaledObject().Spec.Triggers[0].Metadata["floor"])
}

func TestEditThatMeetsAnApplyIsUndoneByTheNext(t *testing.T) {
	c := newCluster(t)
	c.applyDeployment()
	c.beforePatch = func() {
		edit(c, "kubectl", c.deployment(), func(d *appsv1.Deployment) { d.Spec.Template.Spec.Hostname, d.Generation = "edited", 2 })
	}
	c.container().Image = "example.com/orders:v2"
	_, err := c.writer().Apply(t.Context(), c.deployment(), c.pool.Deployment())
	require.True(t, IsOutdated(err), err)

	c.beforePatch = nil
	c.applyDeployment()
	require.Equal(t, c.pool.Deployment().Spec.Template, c.deployment().Spec.Template)
}
