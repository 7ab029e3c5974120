package pacer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// soon is when a pass follows one that has raced with KEDA or another writer.
const soon = time.Second

// kept is the pool of one ScaledObject, with what the Keeper remembers of it until it comes to rest.
type kept struct {
	client client.Client
	scaler Scaler
	ref    scaler.Ref

	// workload is the name of the scale target, or "".
	workload string
	hold     hold
	marks    marks
	note     note
	// marked means that the last list showed a pod with our mark.
	marked bool
	// growthWait is the last wait for the pool to grow, or zero.
	growthWait time.Duration
}

// pass returns when the next is due with no event, or zero.
func (p *kept) pass(ctx context.Context) (recheck time.Duration, err error) {
	so := &stored.ScaledObject{}
	if err := p.client.Get(ctx, client.ObjectKey(p.ref), so); err != nil {
		if apierrors.IsNotFound(err) {
			p.workload = ""
		}
		p.show(p.unreadable(), err)
		if apierrors.IsForbidden(err) && slices.ContainsFunc(p.scaler.ReportsOf(p.ref), func(r scaler.Report) bool { return r.Decision.Pods > 0 }) {
			recheck = whileAwake // The right may yet be granted.
		}
		return recheck, fmt.Errorf("read the ScaledObject: %w", err)
	}
	var t *target
	a := p.answers(so)
	if p.workload = ""; a.asked && so.Spec.ScaleTargetRef != nil {
		p.workload = so.Spec.ScaleTargetRef.Name
	}
	shown := p.unreadable()
	if a.asked || p.marked || hasHoldLabel(so) {
		if t, err = readTarget(ctx, p.client, so); err == nil {
			shown, err = p.tendPods(ctx, so, t, a)
		}
	}
	p.show(shown, err)

	// The pool may have changed the answers.
	a, wasHeld := p.answers(so), isHeld(so)
	wanted := p.hold.decide(time.Now(), so, t, a)
	if failure := p.hold.set(ctx, p.client, so, wanted, a); failure != nil {
		return whileAwake, errors.Join(failure, err)
	}
	if wanted && !wasHeld && a.pods == 0 {
		return soon, err // KEDA may have just taken the pool to zero, and its next poll would wake it.
	}
	noteIn, noteErr := p.note.set(ctx, p.client, so, a)
	recheck = p.next(so, t, len(shown.Pods), a)
	return min(cmp.Or(recheck, noteIn), cmp.Or(noteIn, recheck)), errors.Join(err, noteErr)
}

// show gives the scaler the pool. err is the reason if that is unreadable.
func (p *kept) show(pool evidence.Pool, err error) {
	pool.Failing = pool.State == evidence.PoolUnreadable && mayPass(err)
	p.scaler.SetPool(p.ref, pool)
}

// mayPass reports whether a call has failed, and is worth another try soon.
func mayPass(err error) bool {
	return err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) && !errors.Is(err, errUnsupported)
}

// unreadable still names the workload if it can. That tells its workers from others that poll the same queue.
func (p *kept) unreadable() evidence.Pool {
	return evidence.Pool{State: evidence.PoolUnreadable, Workload: p.workload}
}

func (p *kept) answers(so *stored.ScaledObject) answers {
	return sumUp(so.Spec.Triggers, p.scaler.ReportsOf(p.ref))
}

// tendPods marks the pods that must stay, and unmarks the others if some may be about to go. It returns the pool with the costs as they then stand.
func (p *kept) tendPods(ctx context.Context, so *stored.ScaledObject, t *target, a answers) (shown evidence.Pool, err error) {
	if a.written && !a.asked {
		return p.unreadable(), nil // Another replica may be asked.
	}
	pods, err := t.listPods(ctx, p.client)
	if err != nil {
		return p.unreadable(), err
	}
	switch {
	case !a.written || a.complete() && int(min(a.wanted, so.GetHPAMaxReplicas())) < len(pods):
		err = p.marks.set(ctx, p.client, t.Namespace, p.marks.plan(time.Now(), pods, a.keep))
	case a.complete():
		// The HPA takes back a pod that a person adds before the next pass would see it.
		changes := slices.DeleteFunc(p.marks.plan(time.Now(), pods, a.keep), func(p *pod) bool { return p.writtenCost == busyCost })
		err = p.marks.set(ctx, p.client, t.Namespace, changes)
	}
	p.marked = slices.ContainsFunc(pods, func(p pod) bool { return p.writtenCost == busyCost })
	if !a.asked {
		return p.unreadable(), err
	}
	return t.poolOf(pods), err
}

// next returns zero for a pool that only we scale, and that is asleep, or idle at its least size. A change to its answers brings the next pass.
func (p *kept) next(so *stored.ScaledObject, t *target, pods int, a answers) time.Duration {
	if a.pods > 0 && t != nil && (t.replicas <= ptr.Deref(so.Spec.IdleReplicaCount, 0) || t.replicas < min(a.pods, so.GetHPAMaxReplicas())) {
		// No event tells when KEDA or the HPA has added the pods, which can take a whole pollingInterval.
		p.growthWait = min(max(2*p.growthWait, soon), whileAwake)
		return p.growthWait
	}
	p.growthWait = 0
	least := max(a.wanted, *cmp.Or(so.Spec.IdleReplicaCount, so.Spec.MinReplicaCount, new(int32(0))))
	switch {
	case !a.asked:
		return 0
	case isHeld(so), a.working:
		return whileAwake
	case a.others:
		return whileAwake // Another trigger can add pods with no change to our answer.
	case t == nil && a.pods == 0, t != nil && t.replicas == 0:
		return 0
	case t != nil && a.complete() && t.replicas <= least && pods <= int(least):
		return 0
	default:
		return whileAwake
	}
}
