//go:build e2e

package e2e

import (
	"errors"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func (w *world) awaitGone(o client.Object) {
	w.Helper()
	w.await(o.GetName()+" to go", func() error {
		err := w.Kube.Get(w.Context(), client.ObjectKeyFromObject(o), o)
		return await.That(apierrors.IsNotFound(err), "it is there, with finalizers %v (%v)", o.GetFinalizers(), err)
	})
}

func (w *world) awaitDeletionMessage(parts ...string) {
	w.Helper()
	w.await("the status to say what the deletion waits for", func() error {
		message := w.awaitReason("Deleting")
		return await.That(containsAll(message, parts...), "%s", message)
	})
}

func TestDeletionWaitsForWork(t *testing.T) {
	t.Parallel()
	for _, cascade := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(cascade), func(t *testing.T) {
			w := newWorld(t, setup{minutes: 1})
			v1 := w.deploy(image("v1"))
			w.awaitPods(nameOf(v1), 0) // A task that starts just before the pod goes is not seen.
			waiting, job := w.waitOn(v1), w.job(worker.JobInput{Duration: 15 * time.Second})
			w.awaitActivities(job)
			rollout, connection, uid := w.rollout(), w.connection(), w.deployment(nameOf(v1)).UID

			// Both go at once, as with kubectl delete -f or an Argo CD application.
			require.NoError(t, w.Kube.Delete(t.Context(), rollout, client.PropagationPolicy(cascade)))
			require.NoError(t, w.Kube.Delete(t.Context(), connection, client.PropagationPolicy(cascade)))
			w.awaitDeletionMessage("open pinned workflows", "deletionPolicy")
			assert.Equal(t, 1, w.result(job).Attempt)
			assert.Equal(t, uid, w.deployment(nameOf(v1)).UID)
			assert.Equal(t, v1, w.finish(waiting).BuildID)

			w.awaitGone(rollout)
			w.awaitGone(connection)
			require.NoError(t, w.hasOnly())
			assert.False(t, w.routing().exists)
		})
	}
}

func TestForceEndsTheWait(t *testing.T) {
	w := newWorld(t, setup{})
	w.waitOn(w.deploy(image("v1")))
	rollout := w.rollout()
	require.NoError(t, w.Kube.Delete(t.Context(), rollout))
	w.awaitDeletionMessage("open pinned workflows (1)")
	w.write(func(s *spec) { s.DeletionPolicy = v1alpha1.DeletionForce })
	w.awaitGone(rollout)
	w.await("the workers to go", func() error { return w.hasOnly() })
	require.NoError(t, errors.Join(w.isCurrent("")(), await.Equal(w.routing().manager, "")))
}

func TestOrphanLeavesWorkersAndRouting(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		policy  v1alpha1.DeletionPolicy
		cascade metav1.DeletionPropagation
	}{
		"by policy":  {v1alpha1.DeletionOrphan, metav1.DeletePropagationForeground},
		"by cascade": {v1alpha1.DeletionDrain, metav1.DeletePropagationOrphan},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{})
			v1 := w.deploy(image("v1"), func(s *spec) { s.DeletionPolicy = c.policy })
			rollout, uid, identity := w.rollout(), w.deployment(nameOf(v1)).UID, w.routing().manager
			require.NoError(t, w.Kube.Delete(t.Context(), rollout, client.PropagationPolicy(c.cascade)))
			w.awaitGone(rollout)
			assert.Empty(t, w.routing().manager)
			w.awaitPods(nameOf(v1), 0)
			assert.Equal(t, v1, w.result(w.job(worker.JobInput{})).BuildID)

			// A rollout of the same name takes the workers up again, under the same identity.
			assert.Equal(t, v1, w.deploy(image("v1")))
			assert.Equal(t, uid, w.deployment(nameOf(v1)).UID)
			w.deploy(image("v2"))
			assert.Equal(t, identity, w.routing().manager)
		})
	}
}

func TestDeletingTheNamespaceDoesNotHang(t *testing.T) {
	w := newWorld(t, setup{})
	w.waitOn(w.deploy(image("v1")))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
	require.NoError(t, w.Kube.Delete(t.Context(), namespace))
	w.awaitGone(namespace)
	assert.Empty(t, w.routing().manager)
}

func TestOrphanLeavesNoFloor(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"), minReplicas(3), func(s *spec) { s.DeletionPolicy = v1alpha1.DeletionOrphan })
	// The ramping build has a floor for its traffic, and Current one from a wake.
	v2 := w.apply(image("v2"), progressive(step(90, 0)), noAnalysis)
	w.awaitStep(v2, 90)
	w.control(v1alpha1.ControlWake, v1+" 1h")
	w.apply(minReplicas(0))
	w.awaitPods(nameOf(v2), 3)

	rollout := w.rollout()
	require.NoError(t, w.Kube.Delete(t.Context(), rollout))
	w.awaitGone(rollout)
	// With no rollout left, a new process must still let them sleep.
	require.NoError(t, w.neaptide.Restart(t.Context()))
	for _, build := range []string{v1, v2} {
		w.awaitPods(nameOf(build), 0)
		var so kedav1alpha1.ScaledObject
		require.NoError(t, w.Kube.Get(t.Context(), w.key(nameOf(build)), &so))
		assert.EqualValues(t, 1, *so.Spec.MinReplicaCount)
	}
	require.NoError(t, errors.Join(w.isCurrent(v1)(), w.isRamping(v2, 90)()))
}

func TestCascadeOrphanSurvivesARestart(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"), func(s *spec) { s.DeletionPolicy = v1alpha1.DeletionForce })
	rollout, uid := w.rollout(), w.deployment(nameOf(v1)).UID
	w.neaptide.Kill()
	require.NoError(t, w.Kube.Delete(t.Context(), rollout, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	w.await("the garbage collector to remove its finalizer", func() error { return await.Equal(len(w.rollout().Finalizers), 1) })
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitGone(rollout)
	require.NoError(t, errors.Join(w.isCurrent(v1)(), w.hasOnly(v1)))
	assert.Equal(t, uid, w.deployment(nameOf(v1)).UID)
}
