package v1alpha1

import (
	"strings"
	"time"
)

// DefaultWake is how long a wake lasts that names no duration.
const DefaultWake = 10 * time.Minute

// +kubebuilder:object:generate=false

// Wake is the value of ControlWake. It asks that a build keep its gang of pods for some time, with work or without.
type Wake struct {
	BuildID string
	For     time.Duration
}

// ParseWake reads the value of a wake annotation. A build ID may hold spaces, so the duration is the last word.
func ParseWake(text string) Wake {
	text = strings.TrimSpace(text)
	if i := strings.LastIndex(text, " "); i >= 0 {
		if d, err := time.ParseDuration(text[i+1:]); err == nil {
			return Wake{strings.TrimSpace(text[:i]), d}
		}
	}
	return Wake{text, DefaultWake}
}

// String returns what ParseWake reads.
func (w Wake) String() string { return w.BuildID + " " + w.For.String() }
