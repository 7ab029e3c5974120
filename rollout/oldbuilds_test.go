package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// withOldBuild has v2 Current, and v1 drained but kept by a pinned workflow.
func withOldBuild(t *testing.T, test func(*testing.T, *fixture)) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Strategy = v1alpha1.AllAtOnce })
		f.deploy("v2")
		f.temporal.Versions["v1"], f.temporal.pinnedWorkflows = temporal.Version{Status: temporal.Drained, EverRouted: true}, 1
		f.reconcile(1)
		test(t, f)
	})
}

func TestFailingWriteToAnOldRevisionShowsOnlyInItsVersion(t *testing.T) {
	withOldBuild(t, func(t *testing.T, f *fixture) {
		f.temporal.Versions["v1"] = temporal.Version{Status: temporal.Draining, EverRouted: true}
		f.refuse("ControllerRevision v1")
		f.deploy("v3")
		require.Equal(t, v1alpha1.ReasonLive, f.reason())
		require.Equal(t, "store the revision of build v1: no answer", f.rollout.Status.Versions[2].Message)
	})
}

func TestSlowReadAboutAnOldBuildCostsARolloutOneSecond(t *testing.T) {
	withOldBuild(t, func(t *testing.T, f *fixture) {
		f.temporal.slowCounts = true
		start := time.Now()
		f.target("v3")
		f.reconcile(1)
		f.startWorkers("v3")
		f.reconcile(3)
		require.Equal(t, "v3", f.temporal.Routing.Current)
		require.Equal(t, 5*time.Second, time.Since(start), "four passes a second apart, and one second for the read")
	})
}

func TestControlCutsShortAPassThatWaitsForAnOldBuild(t *testing.T) {
	withOldBuild(t, func(t *testing.T, f *fixture) {
		f.temporal.slowCounts = true
		before, after := f.rollout.DeepCopy(), f.rollout.DeepCopy()
		after.Annotations = map[string]string{string(v1alpha1.ControlWake): "v1"}
		time.AfterFunc(time.Second, func() { f.reconciler.IsNews(event.UpdateEvent{ObjectOld: before, ObjectNew: after}) })
		start := time.Now()
		_, err := f.pass()
		require.NoError(t, err)
		require.Equal(t, time.Second, time.Since(start))
		require.NotNil(t, f.deployment("v1"))
	})
}

// A pass can read a request before the event for it arrives, and is then cut short by that same request.
func TestMoveIsNotRefusedByAPassThatWasCutShort(t *testing.T) {
	withOldBuild(t, func(t *testing.T, f *fixture) {
		before := f.rollout.DeepCopy()
		f.control(v1alpha1.ControlMove, v1alpha1.Move{From: "v1"}.String())
		news := event.UpdateEvent{ObjectOld: before, ObjectNew: f.rollout.DeepCopy()}
		f.temporal.slowCounts = true
		time.AfterFunc(time.Second/2, func() { f.reconciler.IsNews(news) })
		_, err := f.pass()
		require.NoError(t, err)
		f.temporal.slowCounts = false
		f.reconcile(1)
		require.Len(t, f.rollout.Status.Answers, 1)
		require.Equal(t, "Open workflows that would move from build v1 to build v2: 1", f.rollout.Status.Answers[0].Message)
	})
}

func TestLostRevisionIsMadeAgainWithoutRestartingPods(t *testing.T) {
	withOldBuild(t, func(t *testing.T, f *fixture) {
		for _, buildID := range []string{"v1", "v2"} {
			template := f.deployment(buildID).Spec.Template
			f.delete(f.revision(buildID))
			f.reconcile(2)
			d, revision := f.deployment(buildID), f.revision(buildID)
			require.Equal(t, template, d.Spec.Template)
			require.Contains(t, d.OwnerReferences, metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ControllerRevision", Name: revision.Name, UID: revision.UID})
			require.Equal(t, v1alpha1.ReasonLive, f.reason())
		}
	})
}

func TestSlowReadAboutAnOldBuildDoesNotHoldUpTheWorkersOfAManualRollout(t *testing.T) {
	withOldBuild(t, func(t *testing.T, f *fixture) {
		f.temporal.slowCounts = true
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Strategy = v1alpha1.Manual })
		f.target("v3")
		start := time.Now()
		_, err := f.pass()
		require.NoError(t, err)
		require.NotNil(t, f.deployment("v3"))
		require.Equal(t, time.Second, time.Since(start))
	})
}
