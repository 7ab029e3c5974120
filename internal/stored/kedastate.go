package stored

import (
	"slices"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KEDAState is what KEDA has made of a ScaledObject. It leaves out what changes at every poll.
type KEDAState struct {
	HasHPA bool
	// Error is set while the object is not ready. Refused means that KEDA cannot set it up, as against a poll that has failed.
	Error   string
	Refused bool
	// NoGrowth and NoShrink name an annotation that pauses that.
	NoGrowth, NoShrink string
	// FurtherTriggers is how many triggers after the first had a metric, when KEDA last built them.
	FurtherTriggers int
}

// Has reports whether a condition has some status. KEDA's own getters write to an object that has no conditions, and a cache's objects are shared.
func (so *ScaledObject) Has(conditionType kedav1alpha1.ConditionType, status metav1.ConditionStatus) bool {
	return slices.ContainsFunc(so.Status.Conditions, func(c kedav1alpha1.Condition) bool { return c.Type == conditionType && c.Status == status })
}

// State reads the status and the annotations.
func (so *ScaledObject) State() KEDAState {
	s := KEDAState{HasHPA: so.Status.HpaName != ""}
	for _, c := range so.Status.Conditions {
		if c.Type == kedav1alpha1.ConditionReady && c.Status == metav1.ConditionFalse {
			s.Error, s.Refused = c.Message, c.Reason == "ScaledObjectCheckFailed"
		}
	}
	if so.NeedToPauseScaleOut() {
		s.NoGrowth = kedav1alpha1.PausedScaleOutAnnotation
	}
	if so.NeedToPauseScaleIn() {
		s.NoShrink = kedav1alpha1.PausedScaleInAnnotation
	}
	if _, atCount := so.Annotations[kedav1alpha1.PausedReplicasAnnotation]; atCount {
		s.NoGrowth, s.NoShrink = kedav1alpha1.PausedReplicasAnnotation, kedav1alpha1.PausedReplicasAnnotation
	} else if so.NeedToBePausedByAnnotation() {
		s.NoGrowth, s.NoShrink = kedav1alpha1.PausedAnnotation, kedav1alpha1.PausedAnnotation
	}
	// KEDA begins the name of each metric with the number of its trigger, as in "s1-cron".
	triggers := map[string]bool{"s0": true}
	for _, name := range so.Status.ExternalMetricNames {
		number, _, _ := strings.Cut(name, "-")
		triggers[number] = true
	}
	s.FurtherTriggers = len(triggers) - 1 + len(so.Status.ResourceMetricNames)
	return s
}
