package pacer

import (
	"context"
	"fmt"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// HoldLabel is on a ScaledObject while Neaptide holds it active with KEDA's force-activation annotation.
const HoldLabel = "neaptide.dev/holds-cooldown"

// forced is true to KEDA. The capitals tell our annotation from a "true" that a user writes over it.
const forced = "TRUE"

// hold is what one replica remembers of its holds on one awake pool.
type hold struct {
	lifted undoing
	// failingSince is zero unless an answer is an error.
	failingSince time.Time
	// patience is how long an error must last to get a hold. Each hold can restart the cooldown, so each doubles
	// this until there is work again. Otherwise an error now and then would keep an idle pool awake for ever.
	patience time.Duration
}

// decide says whether the ScaledObject should be held. t is nil if the target cannot be read.
func (h *hold) decide(now time.Time, so *stored.ScaledObject, t *target, a answers) bool {
	switch {
	case !a.failing:
		h.failingSince = time.Time{}
	case h.failingSince.IsZero():
		h.failingSince = now
	}
	if a.pods > 0 {
		h.lifted, h.patience = undoing{}, 0
	}
	held := isHeld(so)
	switch {
	case !a.written, !mayHold(so):
		return false
	case t != nil && t.replicas <= ptr.Deref(so.Spec.IdleReplicaCount, 0):
		return false // A hold would wake it.
	case a.idle():
		return held && !h.lifted.allowed(now)
	case held || t == nil:
		return held
	default:
		return a.pods > 0 || a.failing && now.Sub(h.failingSince) >= h.patience
	}
}

// mayHold reports whether KEDA could take the pool to idle on a misread poll, and a hold would override nothing of the user's.
func mayHold(so *stored.ScaledObject) bool {
	_, paced := so.Annotations[v1alpha1.CooldownAnnotation]
	_, annotated := so.Annotations[kedav1alpha1.ForceActivationAnnotation]
	sleeps := so.Spec.IdleReplicaCount != nil || ptr.Deref(so.Spec.MinReplicaCount, 0) == 0
	// Under scalingModifiers, the user's formula says when the pool is active.
	return sleeps && !paced && (!annotated || isHeld(so)) && !so.IsUsingModifiers() && !so.NeedToBePausedByAnnotation()
}

func hasHoldLabel(so *stored.ScaledObject) bool {
	_, has := so.Labels[HoldLabel]
	return has
}

func isHeld(so *stored.ScaledObject) bool {
	return hasHoldLabel(so) && so.Annotations[kedav1alpha1.ForceActivationAnnotation] == forced
}

// set writes only a change, and leaves an annotation that is the user's.
func (h *hold) set(ctx context.Context, c client.Writer, so *stored.ScaledObject, wanted bool, a answers) error {
	held := isHeld(so)
	patch := metadataPatch{ResourceVersion: so.ResourceVersion, Labels: map[string]*string{HoldLabel: nil}}
	switch {
	case wanted && !held:
		patch.Labels[HoldLabel], patch.Annotations = new("true"), map[string]*string{kedav1alpha1.ForceActivationAnnotation: new(forced)}
	case !wanted && held:
		patch.Annotations = map[string]*string{kedav1alpha1.ForceActivationAnnotation: nil}
	case wanted || !hasHoldLabel(so):
		return nil
	}
	if err := patch.apply(ctx, c, so); err != nil {
		return fmt.Errorf("set the annotation %s: %w", kedav1alpha1.ForceActivationAnnotation, err)
	}
	switch {
	case !wanted:
		h.lifted = h.lifted.again(time.Now())
	case a.pods == 0:
		h.lifted, h.patience = undoing{}, max(2*h.patience, whileAwake)
	}
	return nil
}
