package v1alpha1

import "encoding/json"

// +kubebuilder:object:generate=false

// Move is the value of ControlMove, in JSON. It concerns the open workflows that are pinned to one build.
type Move struct {
	From string `json:"from"`
	// To is Current if it is empty.
	To string `json:"to,omitempty"`
	// Apply moves them. Without it, the answer only counts them.
	Apply bool `json:"apply,omitempty"`
}

// ParseMove reads the value of a move annotation.
func ParseMove(text string) (m Move, err error) {
	err = json.Unmarshal([]byte(text), &m)
	return m, err
}

// String returns what ParseMove reads.
func (m Move) String() string {
	text, _ := json.Marshal(m) // Strings always encode.
	return string(text)
}

// MoveStatus describes the latest move of workflows.
type MoveStatus struct {
	// From is the build that had the workflows.
	From string `json:"from"`
	// To is the build that gets them.
	To string `json:"to"`
	// Done means that no more workflows can be moved.
	// +optional
	Done bool `json:"done,omitempty"`
	// Message says what keeps workflows from moving, if anything does.
	// +optional
	Message string `json:"message,omitempty"`
}
