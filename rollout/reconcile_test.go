package rollout

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

func nextBuild(r *v1alpha1.WorkerRollout) {
	r.Spec.UnsafeBuildID, r.Spec.Template.Spec.Containers[0].Image = "v2", "example.com/orders:v2"
}

func TestAtRestThereAreNoWrites(t *testing.T) {
	f := newFixture(t)
	require.Equal(t, metav1.ConditionTrue, f.reconcile(2).Status)
	d := f.deployment("v1")
	require.Zero(t, *d.Spec.Replicas)

	f.writes = nil
	f.reconcile(1)
	f.restart()
	f.reconcile(1)
	require.Empty(t, f.writes)
}

func TestDeletedDeploymentReturnsWithItsOwnTemplate(t *testing.T) {
	f := newFixture(t)
	f.reconcile(1)
	f.edit(nextBuild)
	f.reconcile(1)
	require.EqualValues(t, 3, *f.deployment("v2").Spec.Replicas, "a target is born as a whole gang")

	require.NoError(t, f.cluster.Delete(t.Context(), f.deployment("v1")))
	f.restart()
	f.reconcile(1)
	require.Equal(t, "example.com/orders:v1", f.deployment("v1").Spec.Template.Spec.Containers[0].Image)
}

func TestDeploymentWithACurrentBuildMustStayAwayToCountAsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.reconcile(2)
		for range 2 {
			time.Sleep(time.Minute)
			f.vanished, f.writes = true, nil
			require.Equal(t, "ReadFailed", f.reconcile(1).Reason)
			require.Len(t, f.writes, 1, "only the status")
			f.vanished = false
			require.Equal(t, "Live", f.reconcile(1).Reason)
		}

		f.vanished = true
		f.reconcile(1)
		time.Sleep(time.Minute)
		require.Equal(t, "WaitingForPods", f.reconcile(1).Reason, "a server that has lost its data gets the build again")
	})
}

func TestQuietRolloutsShareOnePaceOfReads(t *testing.T) {
	f := newFixture(t)
	f.reconcile(2)
	pauseBeside := func(others int, temporalNamespace string) time.Duration {
		for i := range others {
			other := newRollout(fmt.Sprint(temporalNamespace, i))
			other.Spec.Temporal.Namespace = temporalNamespace
			f.reconciler.memories.of(other)
		}
		result, err := f.reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.rollout)})
		require.NoError(t, err)
		return result.RequeueAfter
	}
	require.Equal(t, 30*time.Second, pauseBeside(999, "elsewhere"))
	require.Equal(t, 30*time.Second, pauseBeside(99, "default"))
	require.Equal(t, 5*time.Minute, pauseBeside(999, "default"))
}

func TestEditsNeverWriteReplicas(t *testing.T) {
	f := newFixture(t)
	f.reconcile(1)
	d := f.deployment("v1")
	d.Spec.Replicas = new(int32(7))
	require.NoError(t, f.cluster.Update(t.Context(), d))
	f.edit(func(r *v1alpha1.WorkerRollout) {
		r.Spec.Scaling.MinReplicas, r.Spec.Template.Spec.Containers[0].Image = 9, "example.com/orders:patched"
	})
	f.reconcile(2)
	f.refresh(d)
	require.Equal(t, "example.com/orders:patched", d.Spec.Template.Spec.Containers[0].Image)
	require.EqualValues(t, 7, *d.Spec.Replicas)
}

func TestControlOutlivesItsAnnotationAndARestart(t *testing.T) {
	f := newFixture(t)
	f.edit(func(r *v1alpha1.WorkerRollout) {
		nextBuild(r)
		r.Annotations = map[string]string{string(v1alpha1.ControlAbort): "v2"}
	})
	f.reconcile(1)
	require.Empty(t, f.rollout.Annotations)

	f.restart()
	f.readErr = waitFor("TemporalUnreachable", "no answer")
	require.Equal(t, "Aborted", f.reconcile(1).Reason)
}

func TestMissingConnectionIsReportedAndHeals(t *testing.T) {
	f := newFixture(t)
	f.edit(func(r *v1alpha1.WorkerRollout) { r.Spec.Temporal.Connection = "later" })
	require.Equal(t, "ConnectionNotFound", f.reconcile(1).Reason)
	require.NoError(t, f.cluster.Create(t.Context(), &v1alpha1.WorkerConnection{ObjectMeta: named("later")}))
	require.Equal(t, "Live", f.reconcile(1).Reason)
}

func TestSecondRolloutOfOneDeploymentIsRefused(t *testing.T) {
	first := newRollout("first")
	first.UID, first.Spec.Temporal.DeploymentName = "first", "shop/orders"
	first.Status.Versions = []v1alpha1.VersionStatus{{BuildID: "v1"}}
	ready := newFixture(t, first).reconcile(1)
	require.Equal(t, "DeploymentNameTaken", ready.Reason)
	require.Contains(t, ready.Message, "shop/first")
}

// Clusters hold revisions in this form. Add to the file, but change nothing in it.
func TestStoredRevisionKeepsItsFormat(t *testing.T) {
	data, err := os.ReadFile("testdata/revision.json")
	require.NoError(t, err)
	golden := string(data)
	holding := func(data string) *fixture {
		f := newFixture(t, &appsv1.ControllerRevision{
			ObjectMeta: render.BuildMeta(newRollout("orders"), "v1", "stored"), Data: runtime.RawExtension{Raw: []byte(data)},
		})
		f.edit(func(r *v1alpha1.WorkerRollout) { r.Spec.UnsafeBuildID = "" })
		return f
	}

	t.Run("written", func(t *testing.T) {
		f := newFixture(t)
		f.reconcile(1)
		var list appsv1.ControllerRevisionList
		require.NoError(t, f.cluster.List(t.Context(), &list))
		require.Len(t, list.Items, 1)
		require.JSONEq(t, golden, string(list.Items[0].Data.Raw))
	})
	t.Run("a known template is not hashed again", func(t *testing.T) {
		f := holding(golden)
		f.reconcile(1)
		require.Equal(t, "v1", f.rollout.Status.TargetBuildID)
	})
	t.Run("a later format is not guessed at", func(t *testing.T) {
		f := holding(strings.Replace(golden, `"format": 1`, `"format": 2`, 1))
		require.Equal(t, "RevisionUnreadable", f.reconcile(1).Reason)
		require.Len(t, f.writes, 1, "only the status")
	})
}

func TestPassThatReplacesTheTargetsPodsMovesNoTraffic(t *testing.T) {
	f := newFixture(t)
	f.reconcile(2)
	applyRoute := func() {
		p := f.pass()
		p.memory = f.reconciler.memories.of(f.rollout)
		for _, step := range []func(context.Context) error{p.loadBuilds, p.findConnection, p.connect, p.observe} {
			require.NoError(t, step(t.Context()))
		}
		decided := plan.Decide(time.Now(), &f.rollout.Spec, p.snapshot)
		p.report, decided.Claim, decided.Route = &decided.Report, false, &plan.Route{BuildID: "v1"}
		require.NoError(t, p.apply(t.Context(), decided))
	}
	edited := f.deployment("v1")
	edited.Spec.Template.Spec.Containers[0].Image = "edited"
	require.NoError(t, f.cluster.Update(t.Context(), edited))

	applyRoute()
	require.Empty(t, f.routes)
	applyRoute()
	require.Len(t, f.routes, 1)
}
