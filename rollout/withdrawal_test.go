package rollout

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func TestNothingHoldsUpAWithdrawal(t *testing.T) {
	causes := map[string]func(*fixture){
		"abort":    func(f *fixture) { f.control(v1alpha1.ControlAbort, "v2") },
		"rollback": func(f *fixture) { f.temporal.failing = "v2" },
	}
	for name, trouble := range map[string]func(*fixture){
		"the objects cannot be written":  func(f *fixture) { f.refuse("Deployment v2", "ScaledObject v2") },
		"the revision cannot be written": func(f *fixture) { f.refuse("ControllerRevision v2") },
		"nothing can be written":         func(f *fixture) { f.refuses = func(string) bool { return true } },
		"the objects cannot be read":     func(f *fixture) { f.listErr = errDown },
		"the spec cannot be read":        func(f *fixture) { f.unreadable = errDown },
		"the connection is missing":      func(f *fixture) { f.delete(newConnection("temporal")) },
	} {
		for cause, arise := range causes {
			t.Run(cause+" while "+name, func(t *testing.T) {
				withRamp(t, func(t *testing.T, f *fixture) {
					trouble(f)
					arise(f)
					_, _ = f.pass()
					require.Equal(t, []temporal.Route{{Ramp: true}}, f.temporal.routes)
				})
			})
		}
	}
}

func TestAbortLiftsTheFloorAlthoughTheRevisionCannotBeWritten(t *testing.T) {
	withRamp(t, func(t *testing.T, f *fixture) {
		f.refuse("ControllerRevision v2")
		f.control(v1alpha1.ControlAbort, "v2")
		f.reconcile(1)
		require.Equal(t, policy.TargetNever, f.trigger("v2").RolloutTarget)
	})
}

func TestRollbackThatCannotBeStoredIsNotFollowedByANewRamp(t *testing.T) {
	withRamp(t, func(t *testing.T, f *fixture) {
		f.temporal.failing = "v2"
		f.refuse("ControllerRevision v2")
		f.reconcile(10)
		require.Equal(t, []temporal.Route{{Ramp: true}}, f.temporal.routes)
	})
}
