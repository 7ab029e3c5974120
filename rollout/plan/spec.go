package plan

import "github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"

// CheckSpec finds what the CRD lets in and no rollout can run on. unreadable is why the spec could not be decoded, or nil.
func CheckSpec(spec *v1alpha1.WorkerRolloutSpec, unreadable error) Obstacle {
	switch gate := spec.Rollout.Gate; {
	case unreadable != nil:
		return Obstacle{Cause: Because(v1alpha1.ReasonInvalidSpec, "%v", unreadable), Stalls: true}
	case gate != nil && gate.Input != nil && gate.InputFrom != nil:
		// The CRD's rules do not see a field of free form.
		return Obstacle{Cause: Because(v1alpha1.ReasonInvalidSpec, "spec.rollout.gate has both input and inputFrom: keep one"), Stalls: true}
	}
	if conflict := checkSidecar(spec); conflict != "" {
		return Obstacle{Cause: Because(v1alpha1.ReasonInvalidSpec, "%s, or turn off spec.sidecar.enabled", conflict), Stalls: true}
	}
	return Obstacle{}
}
