package revision

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

func newRollout(image string) *v1alpha1.WorkerRollout {
	return &v1alpha1.WorkerRollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"}, Spec: v1alpha1.WorkerRolloutSpec{
		Temporal: v1alpha1.TemporalRef{Namespace: "default"}, TaskQueues: []string{"jobs"},
		Template: &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: "example.com/orders:" + image}}}},
		Scaling: v1alpha1.Scaling{
			MinCount: 3, MaxReplicas: 10, TargetQueueSize: 5, TargetSlotUtilization: 80, Cooldown: v1alpha1.NewDuration(5 * time.Minute),
		},
		PodReplacement: v1alpha1.PodReplacement{MaxSurge: new(intstr.FromString("25%"))},
	}}
}

// revisionOf returns the stored revision of a build whose ID is also its image's tag.
func revisionOf(buildID string, number int64, progress plan.Progress) *appsv1.ControllerRevision {
	r := newRollout(buildID)
	o := New(r, buildID, r.Spec.ResolvedPools(), number, progress)
	o.UID = types.UID(buildID)
	return o
}

func clusterOf(objects ...client.Object) client.Client {
	return fake.NewClientBuilder().WithObjects(objects...).Build()
}

func load(t *testing.T, cluster client.Reader) History {
	found, err := Load(t.Context(), cluster, newRollout(""))
	require.NoError(t, err)
	require.Zero(t, found.Obstacle)
	return found.History
}

func withTarget(t *testing.T, h History, r *v1alpha1.WorkerRollout, sidecarImage string) History {
	h, obstacle := h.WithTarget(r, render.SidecarImage{Name: sidecarImage}, Originals{})
	require.Zero(t, obstacle)
	return h
}

func TestKnownTemplateKeepsItsBuildID(t *testing.T) {
	h := withTarget(t, load(t, clusterOf(revisionOf("v1", 1, plan.Progress{}))), newRollout("v1"), "")
	require.Len(t, h, 1)
	require.Equal(t, "v1", h[0].BuildID)
	require.False(t, h[0].Chosen)
}

func TestGoingBackKeepsTheBuildsProgressAndTheNewestManager(t *testing.T) {
	cluster := clusterOf(revisionOf("v1", 1, plan.Progress{Served: true}), revisionOf("v2", 2, plan.Progress{Manager: plan.Manager{Released: true}}))
	target := withTarget(t, load(t, cluster), newRollout("v1"), "")[0]
	require.True(t, target.Chosen)
	require.NoError(t, target.Save(t.Context(), cluster, target.Progress, nil))

	h := load(t, cluster)
	require.Len(t, h, 2)
	require.Equal(t, "v1", h[0].BuildID)
	require.True(t, h[0].Progress.Served)
	require.True(t, h[0].Progress.Manager.Released)
}

func TestNewSettingsReplaceTheRevisionButNotTheAttempt(t *testing.T) {
	r, attempt := newRollout("v1"), plan.Attempt{Phase: plan.Ramping, StepPercent: 10}
	r.Spec.Scaling.MaxReplicas++
	h := withTarget(t, load(t, clusterOf(revisionOf("v1", 1, plan.Progress{Attempt: attempt}))), r, "")
	require.Len(t, h, 1)
	require.False(t, h[0].Chosen)
	require.Equal(t, attempt, h[0].Progress.Attempt)
	require.Len(t, h[0].Replaced, 1)
}

func TestRevisionsOfAnotherWorkerDeploymentStallTheRollout(t *testing.T) {
	r := newRollout("v1")
	r.Spec.Temporal.DeploymentName = "renamed"
	found, err := Load(t.Context(), clusterOf(revisionOf("v1", 1, plan.Progress{Served: true})), r)
	h, obstacle := found.History, found.Obstacle
	require.NoError(t, err)
	require.Empty(t, h)
	require.True(t, obstacle.Stalls)
	require.Contains(t, obstacle.Message, `"shop/orders"`)
}

func TestSaveFailsAfterAnotherWrite(t *testing.T) {
	cluster := clusterOf(revisionOf("v1", 1, plan.Progress{}))
	ours, theirs := load(t, cluster)[0], load(t, cluster)[0]
	require.NoError(t, theirs.Save(t.Context(), cluster, plan.Progress{Served: true}, nil))
	require.True(t, workload.IsOutdated(ours.Save(t.Context(), cluster, plan.Progress{IsCurrent: true}, nil)))
}
