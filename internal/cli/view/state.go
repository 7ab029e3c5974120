package view

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Phase is a rollout's state in one word.
type Phase string

// The phases. Pending means that the status is older than the spec, and Degraded that new work cannot run.
const (
	Pending     Phase = "Pending"
	Progressing Phase = "Progressing"
	Ready       Phase = "Ready"
	Degraded    Phase = "Degraded"
	Stalled     Phase = "Stalled"
	Deleting    Phase = "Deleting"
)

// State is where the spec as last applied stands.
type State struct {
	Phase   Phase
	Reason  v1alpha1.Reason
	Message string
}

// StateOf reads a rollout's conditions.
func StateOf(r *stored.WorkerRollout) State {
	ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady)
	if unseen := ready == nil || r.Status.ObservedGeneration < r.Generation; unseen && r.Unreadable != nil {
		return State{Stalled, v1alpha1.ReasonInvalidSpec, unreadableMessage(r)}
	} else if unseen {
		return State{Phase: Pending, Message: "Neaptide has not seen the latest spec yet. If that lasts, run: neaptide doctor"}
	}
	s := State{Progressing, v1alpha1.Reason(ready.Reason), messageOf(r, ready)}
	degraded := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionDegraded)
	_, retrying := r.Annotations[string(v1alpha1.ControlRetry)]
	switch stalled := meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionStalled); {
	case r.DeletionTimestamp != nil:
		s.Phase = Deleting
	case stalled && retrying:
		s = State{Phase: Pending, Message: "Neaptide has not seen the retry yet. If that lasts, run: neaptide doctor"}
	case stalled:
		s.Phase = Stalled
	case ready.Status == metav1.ConditionTrue:
		s.Phase = Ready
	case degraded != nil && degraded.Message == ready.Message:
		s.Phase = Degraded
	}
	return s
}

func unreadableMessage(r *stored.WorkerRollout) string {
	return "It cannot be read: " + r.Unreadable.Error()
}

// messageOf returns a condition's message. If the condition awaits a control, the advice is
// our command for it, in place of the annotation that serves those who have only kubectl.
func messageOf(r *stored.WorkerRollout, c *metav1.Condition) string {
	for _, awaited := range r.Status.AwaitedControls {
		if advice, known := controlAdvice[awaited.Control]; known && awaited.Condition == c.Type {
			return fmt.Sprintf("%s. %s: %s", strings.TrimSuffix(awaited.Because, "."), advice.lead, Command(advice.verb, r))
		}
	}
	return c.Message
}

// Command returns a command for one rollout, ready to be copied.
func Command(verb string, r *stored.WorkerRollout) string {
	return fmt.Sprintf("neaptide %s -n %s %s", verb, r.Namespace, r.Name)
}

func (p Phase) color() Color {
	return cmp.Or(map[Phase]Color{Ready: Green, Degraded: Red, Stalled: Red}[p], Yellow)
}
