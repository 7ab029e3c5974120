package v1alpha1

import (
	"encoding/json"
	"errors"
	"time"
)

// +kubebuilder:object:generate=false

// Question is the value of ControlExplain, in JSON. It names one piece of work, and the answer says which build that waits for.
type Question struct {
	WorkflowID string `json:"workflow,omitempty"`
	TaskQueue  string `json:"queue,omitempty"`
}

// maxQuestion keeps a question within what an answer repeats of it.
const maxQuestion = 1000

// ParseQuestion reads the value of an explain annotation.
func ParseQuestion(text string) (q Question, err error) {
	if len(text) > maxQuestion || json.Unmarshal([]byte(text), &q) != nil || (q.WorkflowID == "") == (q.TaskQueue == "") {
		return Question{}, errors.New(`the value must be JSON of at most 1000 bytes, as in {"workflow": "order-1234"} or {"queue": "jobs"}`)
	}
	return q, nil
}

// String returns what ParseQuestion reads.
func (q Question) String() string {
	text, _ := json.Marshal(q) // Strings always encode.
	return string(text)
}

// ScalerAnswerAnnotation on a ScaledObject holds a ScalerAnswer in JSON. It is absent while the scaler finds no work.
const ScalerAnswerAnnotation = "neaptide.dev/answer"

// +kubebuilder:object:generate=false

// ScalerAnswer is what the scaler tells KEDA about a ScaledObject, for those who cannot ask the scaler. No decision reads it.
type ScalerAnswer struct {
	Pods int32 `json:"pods"`
	// Reason is the rule that set the size. It is empty if KEDA gets an error.
	Reason string `json:"reason,omitempty"`
	// Message has the rule's numbers, or the error.
	Message string `json:"message"`
	// Waiting has some of the queues on which tasks wait.
	Waiting []WaitingTasks `json:"waiting,omitempty"`
	// At is when this was written, and Since when the reason was first.
	At    time.Time `json:"at"`
	Since time.Time `json:"since"`
}

// +kubebuilder:object:generate=false

// WaitingTasks is one backlog.
type WaitingTasks struct {
	TaskQueue string `json:"taskQueue"`
	Type      string `json:"type"`
	Tasks     int64  `json:"tasks"`
}

// ScalerAnswerOf reads a ScaledObject's annotations, and reports whether they have an answer.
func ScalerAnswerOf(annotations map[string]string) (a ScalerAnswer, found bool) {
	err := json.Unmarshal([]byte(annotations[ScalerAnswerAnnotation]), &a)
	return a, err == nil
}
