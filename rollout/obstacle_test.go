package rollout

import (
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestUnreadableSpecStallsAndChangesNothing(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.target("v2")
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.Cooldown = nil })
		f.unreadable = errors.New("spec.scaling.cooldown is no duration")
		f.reconcile(2)
		require.Equal(t, v1alpha1.ReasonInvalidSpec, f.reason())
		require.Contains(t, f.ready().Message, "spec.scaling.cooldown")
		require.True(t, meta.IsStatusConditionTrue(f.rollout.Status.Conditions, v1alpha1.ConditionStalled))
		require.Equal(t, []string{"status"}, f.writes)
	})
}

func TestMissingConnectionIsReportedAndHeals(t *testing.T) {
	withNewRollout(t, func(t *testing.T, f *fixture) {
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Temporal.Connection = "later" })
		f.reconcile(1)
		require.Equal(t, v1alpha1.ReasonConnectionNotFound, f.reason())
		f.create(newConnection("later"))
		f.reconcile(1)
		require.Equal(t, v1alpha1.ReasonLive, f.reason())
	})
}

func TestTypingErrorInTheConnectionChangesNoObject(t *testing.T) {
	for reason, mistype := range map[v1alpha1.Reason]func(*fixture){
		v1alpha1.ReasonConnectionNotFound: func(f *fixture) { f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Temporal.Connection = "typo" }) },
		v1alpha1.Reason(temporal.Unreachable): func(f *fixture) {
			c := newConnection("temporal")
			f.delete(c)
			c.Spec.Address = "typo.example.com:7233"
			f.create(c)
		},
	} {
		withLiveRollout(t, func(t *testing.T, f *fixture) {
			mistype(f)
			f.reconcile(2)
			require.Equal(t, reason, f.reason())
			require.Equal(t, []string{"status"}, f.writes)
		})
	}
}

func TestSecondRolloutOfOneDeploymentIsRefused(t *testing.T) {
	withNewRollout(t, func(t *testing.T, f *fixture) {
		first := newRollout("first")
		first.Spec.Temporal.DeploymentName, first.Finalizers = "shop/orders", []string{v1alpha1.Finalizer}
		f.create(first)
		f.reconcile(1)
		require.Equal(t, v1alpha1.ReasonDeploymentNameTaken, f.reason())
		require.Contains(t, f.ready().Message, "shop/first")
		require.Equal(t, []string{"status"}, f.writes)
	})
}

func TestRevisionOfALaterFormatIsNotGuessedAt(t *testing.T) {
	for name, unsafeBuildID := range map[string]string{"the spec names the build": "v1", "only the revision knows its build ID": ""} {
		t.Run(name, func(t *testing.T) {
			withLiveRollout(t, func(t *testing.T, f *fixture) {
				revision := f.revision("v1")
				revision.Data.Raw = bytes.Replace(revision.Data.Raw, []byte(`"format":1`), []byte(`"format":2`), 1)
				f.update(revision)
				f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.UnsafeBuildID = unsafeBuildID })
				f.reconcile(1)
				require.Equal(t, v1alpha1.ReasonRevisionUnreadable, f.reason())
				require.Equal(t, []string{"status"}, f.writes)
			})
		})
	}
}
