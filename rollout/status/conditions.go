package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// maxMessage is within the API server's limit on the note of an event.
const maxMessage = 1000

// Conditions keeps the rules for conditions in one place.
type Conditions struct {
	List       *[]metav1.Condition
	Generation int64
}

// SetReady sets the one condition that is always present.
func (c Conditions) SetReady(ready bool, cause plan.Cause) {
	status := metav1.ConditionFalse
	if ready {
		status = metav1.ConditionTrue
	}
	c.set(v1alpha1.ConditionReady, status, cause)
}

// setIf follows kstatus, where a condition that signals something abnormal is present only while it is true.
func (c Conditions) setIf(holds bool, conditionType string, cause plan.Cause) {
	if holds {
		c.set(conditionType, metav1.ConditionTrue, cause)
	} else {
		meta.RemoveStatusCondition(c.List, conditionType)
	}
}

func (c Conditions) set(conditionType string, status metav1.ConditionStatus, cause plan.Cause) {
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: conditionType, Status: status, Reason: string(cause.Reason), Message: shorten(cause.Message), ObservedGeneration: c.Generation,
	})
}

func shorten(message string) string { return plan.Clip(message, maxMessage) }
