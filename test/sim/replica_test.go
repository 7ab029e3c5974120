package sim

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// replica is a process under a story's faults. Its methods do nothing on nil.
type replica struct {
	*process
	caches []*model.Client
	// atPassStart serves the bug readsSpecOnce.
	atPassStart *model.Client

	mu   sync.Mutex // guards the items' dirty flags and the work queues, which the scaler's goroutines write
	loop item
	// These are the work queues of the pacer and the keeper, by the name of the ScaledObject.
	paced, kept map[string]*item
	// sweep is the keeper's search for holds.
	sweep item

	// missed are the changes that its watches have yet to show.
	missed                 []change
	passedAt               time.Time
	inPass, stale, stopped bool
}

// item is one key in a controller's work queue. The zero value is due.
type item struct {
	dirty    bool
	dueAt    time.Time
	failures int
}

func (p *replica) take(i *item) (due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	due, i.dirty = i.dirty || !time.Now().Before(i.dueAt), false
	return due
}

func (i *item) requeue(result reconcile.Result, err error, longestBackOff time.Duration) {
	if err != nil {
		i.dueAt, i.failures = time.Now().Add(min(250*time.Millisecond<<min(i.failures, 10), longestBackOff)), i.failures+1
	} else {
		i.dueAt, i.failures = time.Now().Add(cmp.Or(result.RequeueAfter, 24*time.Hour)), 0
	}
}

// died is the panic that ends a pass when its process does.
type died struct{}

func surviveDeath() {
	if failure := recover(); failure != nil && failure != (died{}) {
		panic(failure)
	}
}

func (r *run) startReplica() *replica {
	p := &replica{paced: map[string]*item{}, kept: map[string]*item{}}
	w := wiring{
		loop: newClients(r.API, func(request model.Request, cached bool, call func() error) error {
			r.interleave(p)
			return r.kubeCall(request, cached, call)
		}),
		pacer: newClients(r.API, r.kubeCall),
		forScaler: model.TemporalClient{Temporal: r.Temporal, Overlooks: r.bug.scalerOverlooks, Intercept: func(ctx context.Context, c model.Call, call func() error) error {
			return r.scalerCall(ctx, p, c, call)
		}},
		forLoop: model.TemporalClient{Temporal: r.Temporal, Overlooks: r.bug.overlooks, Intercept: func(ctx context.Context, c model.Call, call func() error) error {
			return r.loopCall(ctx, p, c, call)
		}},
		onChange: func(report scaler.Report) { p.wake(true, true, report.Ref.Name) }, onEvent: r.judgeEvent,
		onPool: func(ref scaler.Ref) { p.add(p.kept, ref.Name) },
	}
	if r.setup.NoCluster {
		w.onPool = nil
	}
	p.process, p.caches = startProcess(w), []*model.Client{w.loop.cache, w.pacer.cache}
	if r.bug.pool != nil {
		p.keeper.Scaler = alteredPools{p.scaler, r.bug.pool}
	}
	if r.bug.readsSpecOnce {
		p.atPassStart = r.API.Client(neaptide)
		p.reconciler.Reader = specOnce{w.loop.reader, p.atPassStart}
	}
	for _, so := range model.List[*stored.ScaledObject](r.API, namespace) {
		p.wake(true, true, so.Name)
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

func (p *replica) wake(loop, pacer bool, pool string) {
	if pacer {
		p.add(p.paced, pool)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loop.dirty = p.loop.dirty || loop
}

func (p *replica) add(queue map[string]*item, pool string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	queue[pool] = cmp.Or(queue[pool], &item{})
	queue[pool].dirty = true
}

// hear passes a change to the watches. If those are cut off, it arrives late, as it does when an informer lists again.
func (r *run) hear(p *replica, before, after client.Object) {
	switch {
	case p == nil || p.stopped:
	case p.stale || r.during(eventsLost):
		p.missed = append(p.missed, change{before, after})
	case r.bug.readsSpecOnce && cmp.Or(after, before).GetName() == rolloutName:
		p.wake(true, false, "")
	default:
		loop, pacer := p.watch(before, after)
		p.wake(loop, pacer, cmp.Or(after, before).GetName())
	}
}

type change struct{ before, after client.Object }

func (r *run) catchUp(p *replica) {
	if p == nil || p.stale || r.during(eventsLost) {
		return
	}
	for _, c := range p.missed {
		r.hear(p, c.before, c.after)
	}
	p.missed = nil
}

func (p *replica) setStale(stale bool) {
	if p == nil || p.stale == stale {
		return
	}
	for _, c := range p.caches {
		if p.stale = stale; stale {
			c.Freeze()
		} else {
			c.Thaw()
		}
	}
}

// passIfDue plays the loop's work queue.
func (r *run) passIfDue(p *replica) {
	gap := r.setup.PassGap
	if r.healed {
		gap = 6 * time.Second // Most of a story is its end, where only the result matters.
	}
	if p == nil || r.setup.Unversioned || p.inPass || time.Since(p.passedAt) < gap || !p.take(&p.loop) {
		return
	}
	if p.atPassStart != nil {
		p.atPassStart.Freeze()
	}
	outer := r.pass
	p.passedAt = time.Now()
	p.inPass, r.pass = true, r.beginPass()
	defer func() { p.inPass, r.pass = false, outer }()
	defer surviveDeath()
	result, err := p.reconciler.Reconcile(r.ctx, requestFor(namespace, rolloutName))
	p.loop.requeue(result, err, 30*time.Second)
	r.judgePass()
}

// pace plays the work queues of the keeper and the pacer.
func (r *run) pace(p *replica) {
	if p == nil || p.stopped || r.setup.NoCluster {
		return
	}
	defer surviveDeath()
	if p.take(&p.sweep) {
		held, _ := p.keeper.Held(r.ctx) // A failure waits for the next sweep.
		for _, request := range held {
			p.add(p.kept, request.Name)
		}
		p.sweep.dueAt = time.Now().Add(sweepInterval)
	}
	r.work(p, p.kept, p.keeper, 30*time.Second)
	r.work(p, p.paced, p.pacer, 5*time.Second)
}

const sweepInterval = 5 * time.Minute

func (r *run) work(p *replica, queue map[string]*item, reconciler reconcile.Reconciler, longestBackOff time.Duration) {
	p.mu.Lock()
	items := maps.Clone(queue)
	p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(items)) {
		if p.take(items[name]) {
			result, err := reconciler.Reconcile(r.ctx, requestFor(namespace, name))
			items[name].requeue(result, err, longestBackOff)
		}
	}
}

func requestFor(kubeNamespace, name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: kubeNamespace, Name: name}}
}
