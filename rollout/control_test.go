package rollout

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestAnswerIsStoredAndInTheStatusBeforeItsAnnotationGoes(t *testing.T) {
	for _, write := range []string{"ControllerRevision v2", "status", "WorkerRollout orders"} {
		t.Run("after a failed write of "+write, func(t *testing.T) {
			withRamp(t, func(t *testing.T, f *fixture) {
				f.control(v1alpha1.ControlPause, "v2")
				f.refuse(write)
				_, _ = f.pass()
				require.Contains(t, f.rollout.Annotations, string(v1alpha1.ControlPause))
				require.Equal(t, write == "WorkerRollout orders", len(f.rollout.Status.Answers) > 0)

				f.refuse()
				f.restart()
				f.reconcile(1)
				require.Empty(t, f.rollout.Annotations)
				require.True(t, f.rollout.Status.Answers[0].Accepted)
				require.True(t, f.rollout.Status.Paused)
			})
		})
	}
}

func TestSameControlCanBeGivenAgainAtOnce(t *testing.T) {
	withRamp(t, func(t *testing.T, f *fixture) {
		for _, accepted := range []bool{true, false} {
			f.control(v1alpha1.ControlAbort, "v2")
			f.reconcile(1)
			require.Equal(t, accepted, f.rollout.Status.Answers[0].Accepted)
		}
	})
}

func TestControlOutlivesItsAnnotationAndARestart(t *testing.T) {
	withNewRollout(t, func(t *testing.T, f *fixture) {
		f.target("v2")
		f.control(v1alpha1.ControlAbort, "v2")
		f.reconcile(1)
		require.Empty(t, f.rollout.Annotations)

		f.restart()
		f.temporal.readErr = errDown
		f.reconcile(1)
		require.Equal(t, v1alpha1.ReasonAborted, f.reason())
	})
}
