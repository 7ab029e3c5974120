package pacer

import (
	"context"
	"sync"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// isHeld is what KEDA makes of the ScaledObject.
func (s *shop) isHeld() bool { return s.scaledObject().NeedToForceActivation() }

func annotate(key, value string) func(*stored.ScaledObject) {
	return func(so *stored.ScaledObject) { metav1.SetMetaDataAnnotation(&so.ObjectMeta, key, value) }
}

func TestHoldLastsUntilEveryAnswerIsIdle(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.edit(func(so *stored.ScaledObject) { so.Spec.Triggers[0] = written("mail") })
		before := s.scaledObject()
		s.says(wants(1), wantsOn("mail", 0))
		require.True(t, s.isHeld())
		require.Equal(t, before.Spec, s.scaledObject().Spec)

		for name, say := range map[string]func(){
			"an error":             func() { s.says(fails(errDown), wantsOn("mail", 0)) },
			"a read in progress":   func() { s.says(fails(evidence.ErrPending), wantsOn("mail", 0)) },
			"one trigger unasked":  func() { s.says(wants(0)) },
			"KEDA asks no longer":  func() { s.says() },
			"an unwritten trigger": func() { s.says(wantsOn("other", 0)) },
		} {
			say()
			s.wait(time.Hour)
			require.True(t, s.isHeld(), name)
		}

		s.says(wants(0), wantsOn("mail", 0))
		require.Empty(t, s.scaledObject().Annotations)
		require.Empty(t, s.scaledObject().Labels)
	})
}

func TestHoldFollowsAWakeWithNoEvent(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.scaleTo(0)
		s.says(wants(1))
		require.False(t, s.isHeld())
		s.scaleTo(1)
		s.wait(soon)
		require.True(t, s.isHeld())
	})
}

func TestNoHoldWhereItWouldDoNothingOrHarm(t *testing.T) {
	for name, edit := range map[string]func(*stored.ScaledObject){
		"a minimum": func(so *stored.ScaledObject) { so.Spec.MinReplicaCount = new(int32(1)) },
		"at its idle count": func(so *stored.ScaledObject) {
			so.Spec.MinReplicaCount, so.Spec.IdleReplicaCount = new(int32(5)), new(int32(3))
		},
		"a rollout's":        annotate(v1alpha1.CooldownAnnotation, "5m"),
		"paused":             annotate(kedav1alpha1.PausedAnnotation, "true"),
		"forced by its user": annotate(kedav1alpha1.ForceActivationAnnotation, "true"),
		"never to be forced": annotate(kedav1alpha1.ForceActivationAnnotation, "false"),
		"a formula": func(so *stored.ScaledObject) {
			so.Spec.Advanced = &kedav1alpha1.AdvancedConfig{ScalingModifiers: kedav1alpha1.ScalingModifiers{Formula: "a * b", Target: "1"}}
		},
	} {
		withShop(t, func(t *testing.T, s *shop) {
			s.edit(edit)
			s.says(wants(3))
			s.says(fails(errDown))
			s.says(wants(0))
			require.Empty(t, s.takeWrites(), name)
		})
	}
}

func TestUserCanTakeOverTheAnnotation(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.says(wants(3))
		s.edit(annotate(kedav1alpha1.ForceActivationAnnotation, "true"))
		s.says(wants(0))
		require.True(t, s.isHeld())
		require.Empty(t, s.scaledObject().Labels)
	})
}

func TestErrorNeverWakesAPool(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		once := sync.OnceFunc(func() { s.scaleTo(0) })
		s.onCall("patch", func(context.Context) error { once(); return nil })
		s.says(fails(errDown))
		require.True(t, s.isHeld(), "KEDA took the pool to zero during the pass")
		s.wait(soon)
		require.False(t, s.isHeld())
		s.says(fails(errDown))
		require.False(t, s.isHeld())
	})
}

func TestErrorsCannotKeepAnIdlePoolAwake(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		var holds []bool
		for range 6 {
			s.says(fails(errDown))
			s.wait(100 * time.Second)
			holds = append(holds, s.isHeld())
			s.says(wants(0))
			require.False(t, s.isHeld())
			s.wait(time.Minute)
		}
		require.Equal(t, []bool{true, true, true, false, false, false}, holds)

		s.says(fails(errDown))
		s.wait(3 * time.Minute)
		require.True(t, s.isHeld(), "a longer outage is held still")
	})
}

func TestNothingIsLeftWhenTheTriggerIsEditedOut(t *testing.T) {
	toKEDAs := func(so *stored.ScaledObject) { so.Spec.Triggers[1].Type = "temporal" }
	for name, edit := range map[string]func(*shop){
		"while it is asked": func(s *shop) { s.edit(toKEDAs); s.wait(whileAwake) },
		"long after":        func(s *shop) { s.says(); s.wait(time.Minute); s.edit(toKEDAs); s.wait(sweepInterval) },
		"before a start":    func(s *shop) { s.says(); s.edit(toKEDAs); s.startReplica("bank", "shop") },
	} {
		withShop(t, func(t *testing.T, s *shop) {
			s.says(wants(1, "b"))
			require.True(t, s.isHeld())
			edit(s)
			require.Empty(t, s.scaledObject().Annotations, name)
			require.Empty(t, s.scaledObject().Labels, name)
			require.Empty(t, s.costs(), name)
		})
	}
}
