package sim

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// replica is a process under a story's faults. Its methods do nothing on nil.
type replica struct {
	*process
	// atPassStart serves the bug readsSpecOnce.
	atPassStart     *model.Client
	dirty           atomic.Bool
	dueAt, passedAt time.Time
	failures        int

	inPass, stale, stopped bool
}

// died is the panic that ends a pass when its process does.
type died struct{}

func (r *run) startReplica() *replica {
	p := &replica{}
	w := wiring{
		cache: r.API.Client(neaptide), reader: r.API.Client(neaptide), onChange: func(scaler.Report) { p.notify() }, onEvent: r.judgeEvent,
		forScaler: model.TemporalClient{Temporal: r.Temporal, Call: func(ctx context.Context, _ string, class budget.Class, call func() error) error {
			return r.scalerCall(ctx, p, class, call)
		}},
		forLoop: model.TemporalClient{Temporal: r.Temporal, Overlooks: r.bug.overlooks, Call: func(ctx context.Context, name string, class budget.Class, call func() error) error {
			return r.loopCall(p, name, class == budget.Write, func() error { return r.temporalCall(ctx, name, class, call) })
		}},
	}
	kubeCall := func(cached bool) func(string, bool, func() error) error {
		return func(name string, write bool, call func() error) error {
			return r.loopCall(p, name, write, func() error {
				if r.ClusterDown && (write || !cached) {
					return errors.New(string(clusterDown))
				}
				return call()
			})
		}
	}
	w.cache.Call, w.reader.Call = kubeCall(true), kubeCall(false)
	p.process = startProcess(w)
	if r.bug.readsSpecOnce {
		p.atPassStart = r.API.Client(neaptide)
		p.reconciler.Reader = specOnce{w.reader, p.atPassStart}
	}
	r.note("a process starts")
	return p
}

func (p *replica) stop() {
	if p != nil && !p.stopped {
		p.stopped = true
		p.scaler.Close()
	}
}

func (p *replica) notify() {
	if p != nil && !p.stale {
		p.dirty.Store(true)
	}
}

func (p *replica) setStale(stale bool) {
	if p == nil || p.stale == stale {
		return
	}
	if p.stale = stale; stale {
		p.cache.Freeze()
	} else {
		p.cache.Thaw()
		p.notify()
	}
}

// passIfDue plays the controller's work queue.
func (r *run) passIfDue(p *replica) {
	gap := r.setup.PassGap
	if r.healed {
		gap = 6 * time.Second // Most of a story is its end, where only the result matters.
	}
	if p == nil || p.inPass || time.Since(p.passedAt) < gap || (!p.dirty.Swap(false) && time.Now().Before(p.dueAt)) {
		return
	}
	if p.atPassStart != nil {
		p.atPassStart.Freeze()
	}
	outer := r.pass
	p.passedAt = time.Now()
	p.inPass, r.pass = true, r.beginPass(p)
	defer func() {
		p.inPass, r.pass = false, outer
		if failure := recover(); failure != nil && failure != (died{}) {
			panic(failure)
		}
	}()
	result, err := p.reconciler.Reconcile(r.ctx, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: rolloutName}})
	switch {
	case err != nil:
		p.dueAt, p.failures = time.Now().Add(min(250*time.Millisecond<<min(p.failures, 10), 30*time.Second)), p.failures+1
	case result.RequeueAfter > 0:
		p.dueAt, p.failures = time.Now().Add(result.RequeueAfter), 0
	default:
		p.dueAt = time.Now().Add(24 * time.Hour)
	}
}

// loopCall lets the world, and the other leader, go on between any two calls of a pass.
func (r *run) loopCall(p *replica, name string, write bool, call func() error) error {
	if !r.healed && r.random.Float64() < r.setup.Slowness {
		r.tick()
	}
	if r.rival != nil && r.random.IntN(10) == 0 {
		r.passIfDue(r.leader)
		r.passIfDue(r.rival)
	}
	if p.stopped {
		panic(died{})
	}
	r.calls++
	if !write {
		return call()
	}

	r.writes++
	struck := r.writeFaults[r.writes]
	var err error
	if struck != crashBefore {
		err = call()
	}
	r.note("%s: %v %s", name, err, struck)
	switch struck {
	case crashBefore, crashAfter:
		r.begin(neaptideDown, 3*time.Second)
		r.faultEnds[twoLeaders] = time.Time{}
		r.enactFaults()
		panic(died{})
	case lostReply:
		r.replyLostAt = time.Now()
		return errors.New("the reply was lost")
	}
	return err
}

func (r *run) temporalCall(ctx context.Context, name string, class budget.Class, call func() error) error {
	if err := errors.Join(ctx.Err(), r.temporalFault(class)); err != nil {
		return err
	}
	if class == budget.Write {
		return r.judgeTemporalWrite(call)
	}
	if buildID, counts := strings.CutPrefix(name, "count the workflows of "); counts && r.goBackWhenDue {
		r.goBackWhenDue = false
		r.note("EVENT go back to %s", buildID)
		r.apply(r.builds[slices.IndexFunc(r.builds, func(b build) bool { return b.id == buildID })])
	}
	r.calls++
	r.pass.lastRead = r.calls
	return call()
}

func (r *run) scalerCall(ctx context.Context, p *replica, class budget.Class, call func() error) error {
	if err := latency(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.temporalFault(class); err != nil {
		if p == r.leader && r.during(temporalDown) {
			r.missedAt = time.Now()
		}
		return err
	}
	return call()
}

// temporalFault throttles by the second, so that the order of calls within one does not matter.
func (r *run) temporalFault(class budget.Class) error {
	r.temporalCalls[class]++
	if r.during(temporalDown) || r.during(unreachable) || (r.during(visibilityDown) && class == budget.Visibility) ||
		(r.during(throttling) && (time.Now().Unix()*7+int64(len(class)))%11 < 5) {
		return noAnswer{}
	}
	return nil
}

// noAnswer has a reason, as the real client's errors do. The loop then retries at a steady pace, and does not back off.
type noAnswer struct{}

func (noAnswer) Error() string  { return scaler.ErrUnreachable.Error() }
func (noAnswer) Unwrap() error  { return scaler.ErrUnreachable }
func (noAnswer) Reason() string { return "TemporalUnreachable" }
