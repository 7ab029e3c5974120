package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Sidecar is a proxy in each pod, which lets the worker finish its tasks before it is stopped.
type Sidecar struct {
	// Enabled adds the sidecar, and implies allowPacking. A change makes a new build.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// DrainTimeout is how long a pod that is told to go may work on. It is at least 15s, and is added to the
	// template's grace period, which counts as at least 30s. A change replaces the target's pods, and makes no new build.
	// +optional
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('15s') && duration(self) <= duration('8760h')",message="must be from 15s to 8760h: even an idle worker takes 10s to drain"
	DrainTimeout *Duration `json:"drainTimeout,omitempty"`

	// Resources replace those of the sidecar's container as a whole: requests of 10m and 40Mi, and no limits. A memory limit must
	// allow for your largest payloads, and for the hook's second process. A change replaces the target's pods, and makes no new build.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// HasSidecar reports whether the build that the spec describes has the sidecar.
func (s *WorkerRolloutSpec) HasSidecar() bool { return s.Sidecar != nil && s.Sidecar.Enabled }
