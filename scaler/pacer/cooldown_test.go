package pacer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// reasonsToStay each keep an idle pool from sleeping.
var reasonsToStay = map[string]func(*fixture){
	"KEDA sees work":          func(f *fixture) { f.kedaSays(metav1.ConditionTrue, metav1.ConditionTrue) },
	"KEDA fails":              func(f *fixture) { f.kedaSays(metav1.ConditionFalse, metav1.ConditionFalse) },
	"one trigger fails":       func(f *fixture) { f.kedaSays(metav1.ConditionUnknown, metav1.ConditionFalse) },
	"KEDA has not polled yet": func(f *fixture) { f.kedaSays(metav1.ConditionTrue, metav1.ConditionUnknown) },
	"our scaler wants pods":   func(f *fixture) { f.report.Decision.Pods = 1 },
	"our scaler cannot tell":  func(f *fixture) { f.report.Err = errDown },
	"it has reached zero":     func(f *fixture) { f.scaleTo(0) },
}

func TestCooldownIsHeldUnlessAllCallThePoolIdle(t *testing.T) {
	for name, arise := range reasonsToStay {
		t.Run(name, func(t *testing.T) {
			withPool(t, func(t *testing.T, f *fixture) {
				arise(f)
				require.Equal(t, held, f.cooldownAfter(10*time.Minute))
				require.Empty(t, f.patched)
			})
		})
	}
}

func TestShortenedCooldownIsRestoredAtOnce(t *testing.T) {
	for name, arise := range reasonsToStay {
		t.Run(name, func(t *testing.T) {
			withPool(t, func(t *testing.T, f *fixture) {
				require.Equal(t, released, f.cooldownAfter(10*time.Minute))
				require.Len(t, f.patched, 1)
				arise(f)
				require.Equal(t, held, f.cooldownAfter(0))
			})
		})
	}
}

func TestCooldownCountsFromTheLastWorkOrFromCreation(t *testing.T) {
	for _, begin := range []func(*stored.ScaledObject){
		func(so *stored.ScaledObject) { so.Status.LastActiveTime = new(metav1.Now()) },
		func(so *stored.ScaledObject) { so.Status.LastActiveTime, so.CreationTimestamp = nil, metav1.Now() },
	} {
		withPool(t, func(t *testing.T, f *fixture) {
			f.edit(begin)
			require.Equal(t, held, f.cooldownAfter(299*time.Second))
			require.Equal(t, released, f.cooldownAfter(30*time.Second))
		})
	}
}

func TestPoolWaitsToSleepAfterTroubleOrARestart(t *testing.T) {
	withPool(t, func(t *testing.T, f *fixture) {
		require.Equal(t, held, f.cooldownAfter(afterTrouble-time.Second), "the process is new")

		f.report.Err = errDown
		f.cooldownAfter(0)
		time.Sleep(time.Hour)
		f.report.Err = nil
		require.Equal(t, held, f.cooldownAfter(afterTrouble-time.Second), "the trouble may have lasted until now")
		require.Equal(t, released, f.cooldownAfter(whileAwake))
	})
}

func TestWorkThatKEDAHasJustSeenKeepsTheCooldown(t *testing.T) {
	withPool(t, func(t *testing.T, f *fixture) {
		f.beforePatch = func(client.Object) error {
			f.kedaSays(metav1.ConditionTrue, metav1.ConditionTrue)
			return nil
		}
		require.Equal(t, held, f.cooldownAfter(10*time.Minute))
		require.Len(t, f.patched, 1, "it was tried")
	})
}

func TestOtherScaledObjectsAreLeftAlone(t *testing.T) {
	for _, change := range []func(*stored.ScaledObject){
		func(so *stored.ScaledObject) { so.Annotations = nil },
		func(so *stored.ScaledObject) { so.Spec.Triggers[0].Name = "theirs" },
		func(so *stored.ScaledObject) { so.Spec.ScaleTargetRef = nil },
	} {
		withPool(t, func(t *testing.T, f *fixture) {
			f.edit(change)
			f.cooldownAfter(10 * time.Minute)
			require.Empty(t, f.patched)
		})
	}
}

func TestHPAThatHasLostOurMetricIsWrittenAgain(t *testing.T) {
	withPool(t, func(t *testing.T, f *fixture) {
		f.report.Decision.Pods = 3
		f.edit(func(so *stored.ScaledObject) {
			so.Status.HpaName, so.Status.ExternalMetricNames = "hpa", []string{"s1-cron"}
		})
		_, err := f.reconcile()
		require.NoError(t, err)
		require.Equal(t, held, f.cooldownAfter(0))
		require.Len(t, f.patched, 2, "an edit, and its undoing")

		f.edit(func(so *stored.ScaledObject) { so.Status.ExternalMetricNames = []string{"s0-pods", "s1-cron"} })
		f.cooldownAfter(10 * time.Minute)
		require.Len(t, f.patched, 2)
	})
}
