package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:validation:Type=string
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration in s, m or h, such as 30s, 5m or 24h"

// Duration is a length of time such as 30s, 5m or 24h.
type Duration struct {
	metav1.Duration `json:",inline"`
}

// NewDuration returns d as a Duration.
func NewDuration(d time.Duration) *Duration {
	return &Duration{metav1.Duration{Duration: d}}
}

// Value returns the duration, or zero for nil.
func (d *Duration) Value() time.Duration {
	if d == nil {
		return 0
	}
	return d.Duration.Duration
}
