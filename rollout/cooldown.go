package rollout

import (
	"cmp"
	"context"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// KEDA counts a poll as inactive, with no error, if its scalers are closed under it.
// An edit closes them, and so does an error to the HPA. If the cooldown has run out by
// then, as it does under errors, every pod goes. So we keep it from running out.

// errorHold is how far ahead the end of a cooldown is kept under errors.
// A whole cooldown would let an error now and then keep an idle pool awake.
const errorHold = time.Minute

// renewCooldown makes an edit safe, by marking a pool that may have work as just active.
func (p *pass) renewCooldown(ctx context.Context, o *objects, cooldownSeconds int32) error {
	idle := o.report != nil && o.report.Err == nil && o.report.Decision.Pods == 0
	last := o.scaledObject.Status.LastActiveTime
	if idle || !o.awake() || (last != nil && time.Since(last.Time) < time.Duration(cooldownSeconds)*time.Second/2) {
		return nil
	}
	return p.markActive(ctx, o.scaledObject, time.Now())
}

// outlastErrors holds the cooldown of each awake pool for which KEDA gets errors, however
// far the pass came. It returns when to look again, or zero. A failure waits for that look.
func (p *pass) outlastErrors(ctx context.Context) (recheck time.Duration) {
	if p.report == nil && p.loadObjects(ctx) != nil {
		return 0
	}
	for _, b := range p.builds {
		for _, pool := range b.pools {
			if wait := p.holdCooldown(ctx, b.objects[pool.Name]); wait > 0 {
				recheck = min(cmp.Or(recheck, wait), wait)
			}
		}
	}
	return recheck
}

func (p *pass) holdCooldown(ctx context.Context, o *objects) (recheck time.Duration) {
	if !o.awake() {
		return 0
	}
	so := o.scaledObject
	if report := p.askScaler(so); report == nil || report.Err == nil {
		return 0
	}
	cooldown := time.Duration(ptr.Deref(so.Spec.CooldownPeriod, 0)) * time.Second
	hold := min(cooldown, errorHold)
	began := cmp.Or(so.Status.LastActiveTime, &so.CreationTimestamp) // The initial cooldown is as long.
	if at := time.Now().Add(hold - cooldown); at.Sub(began.Time) > hold/2 {
		// The lock keeps this from replacing a later time that the cache has yet to show.
		if err := p.markActive(ctx, so, at, client.MergeFromWithOptimisticLock{}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot hold the cooldown", "scaledObject", so.Name)
		}
	}
	return hold / 4
}

func (o *objects) awake() bool {
	return o.scaledObject != nil && o.scaledObject.DeletionTimestamp == nil && o.deployment != nil && ptr.Deref(o.deployment.Spec.Replicas, 1) > 0
}

func (p *pass) markActive(ctx context.Context, so *kedav1alpha1.ScaledObject, at time.Time, options ...client.MergeFromOption) error {
	before := so.DeepCopy()
	so.Status.LastActiveTime = new(metav1.NewTime(at))
	return p.Client.Status().Patch(ctx, so, client.MergeFromWithOptions(before, options...))
}
