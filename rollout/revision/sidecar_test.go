package revision

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

func withSidecar(image string) *v1alpha1.WorkerRollout {
	r := newRollout(image)
	r.Spec.Sidecar = &v1alpha1.Sidecar{Enabled: true}
	return r
}

// storedWithSidecar returns the history after a rollout's build has been stored with the sidecar image "old".
func storedWithSidecar(t *testing.T, r *v1alpha1.WorkerRollout, progress plan.Progress) History {
	cluster := clusterOf()
	require.NoError(t, withTarget(t, nil, r, "old")[0].Save(t.Context(), cluster, progress, nil))
	return load(t, cluster)
}

func TestTurningTheSidecarOnOrOffChangesTheBuild(t *testing.T) {
	h := withTarget(t, load(t, clusterOf(revisionOf("v1", 1, plan.Progress{}))), withSidecar("v1"), "old")
	require.Len(t, h, 2)
	require.True(t, h[0].Chosen && h[0].Changed)
	require.NotEqual(t, render.BuildID(h[0].Pools), h[0].BuildID)
	require.Nil(t, h[1].Sidecar)

	off := withSidecar("v1")
	off.Spec.Sidecar.Enabled = false
	h = withTarget(t, h, off, "old")
	require.Equal(t, "v1", h[0].BuildID)
	require.True(t, h[0].Chosen && !h[0].Changed)
	require.Nil(t, h[0].Sidecar)
	require.Equal(t, "old", h[1].Sidecar.Image.Name)
}

func TestBuildKeepsItsSidecarImage(t *testing.T) {
	r := withSidecar("v1")
	before := storedWithSidecar(t, r, plan.Progress{})
	require.Same(t, before[0], withTarget(t, before, r, "new")[0])
	require.Same(t, before[0], withTarget(t, before, r, "")[0])

	r.Spec.Sidecar.DrainTimeout = v1alpha1.NewDuration(time.Minute)
	h := withTarget(t, before, r, "new")
	require.Len(t, h, 1)
	require.False(t, h[0].Chosen)
	require.Equal(t, time.Minute, h[0].Sidecar.DrainTimeout.Value())
	require.Equal(t, "old", h[0].Sidecar.Image.Name)

	h = withTarget(t, h, withSidecar("v2"), "new")
	require.Equal(t, "new", h[0].Sidecar.Image.Name)
	require.Equal(t, "old", withTarget(t, h, r, "new")[0].Sidecar.Image.Name, "going back")
}

func TestBuildThatFailedWithNoTrafficTakesACorrectedImage(t *testing.T) {
	r, failed := withSidecar("v1"), plan.Attempt{Phase: plan.Failed}
	require.Equal(t, "new", withTarget(t, storedWithSidecar(t, r, plan.Progress{Attempt: failed}), r, "new")[0].Sidecar.Image.Name)
	require.Equal(t, "old", withTarget(t, storedWithSidecar(t, r, plan.Progress{Attempt: failed, Served: true}), r, "new")[0].Sidecar.Image.Name)
}

func TestFixedBuildIDCannotGainOrLoseTheSidecar(t *testing.T) {
	r := withSidecar("v1")
	r.Spec.UnsafeBuildID = "v1"
	bare, with := load(t, clusterOf(revisionOf("v1", 1, plan.Progress{}))), storedWithSidecar(t, r, plan.Progress{})
	r.Spec.Template.Spec.Containers[0].Image += "-patched"
	require.Equal(t, "new", withTarget(t, with, r, "new")[0].Sidecar.Image.Name, "its pods are replaced anyway")

	for _, before := range []History{bare, with} {
		r.Spec.Sidecar.Enabled = before[0].Sidecar == nil
		h, obstacle := before.WithTarget(r, render.SidecarImage{Name: "new"}, Originals{})
		require.Equal(t, before, h)
		require.True(t, obstacle.Stalls)
		require.Contains(t, obstacle.Message, "spec.unsafeBuildID")
	}
}

func TestSidecarWithNoImageNamesTheFlag(t *testing.T) {
	h, obstacle := History{}.WithTarget(withSidecar("v1"), render.SidecarImage{}, Originals{})
	require.Empty(t, h)
	require.Equal(t, v1alpha1.ReasonNoSidecarImage, obstacle.Reason)
	require.Contains(t, obstacle.Message, "--sidecar-image")
}
