package view

import (
	"cmp"
	"regexp"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Phase is a rollout's state in one word.
type Phase string

// The phases. Pending means that the status is older than the spec.
const (
	Pending     Phase = "Pending"
	Progressing Phase = "Progressing"
	Ready       Phase = "Ready"
	Stalled     Phase = "Stalled"
	Deleting    Phase = "Deleting"
)

// State is where the spec as last applied stands.
type State struct {
	Phase           Phase
	Reason, Message string
}

// byAnnotation matches a status's advice on controls, which is for those who have only kubectl.
var byAnnotation = regexp.MustCompile(`annotate the WorkerRollout with neaptide\.dev/(\w+)=(?:true|(\S+))`)

// StateOf reads a rollout's conditions.
func StateOf(r *v1alpha1.WorkerRollout) State {
	ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || r.Status.ObservedGeneration < r.Generation {
		return State{Phase: Pending, Message: "Neaptide has not seen the latest spec yet. If that lasts, run: neaptide doctor"}
	}
	s := State{Progressing, ready.Reason, asCommands(r, ready.Message)}
	_, retrying := r.Annotations[string(v1alpha1.ControlRetry)]
	switch stalled := meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionStalled); {
	case r.DeletionTimestamp != nil:
		s.Phase = Deleting
	case stalled && retrying:
		s = State{Phase: Pending, Message: "Neaptide has not seen the retry yet. If that lasts, run: neaptide doctor"}
	case stalled:
		s.Phase = Stalled
	case meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionReady):
		s.Phase = Ready
	}
	return s
}

func asCommands(r *v1alpha1.WorkerRollout, message string) string {
	return byAnnotation.ReplaceAllString(message, "run: neaptide $1 -n "+r.Namespace+" "+r.Name)
}

func (p Phase) color() Color {
	return cmp.Or(map[Phase]Color{Ready: Green, Stalled: Red}[p], Yellow)
}
