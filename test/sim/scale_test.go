package sim

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/revision"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

var versions = flag.Int("versions", 100, "how many versions TestManyVersions runs, five to a rollout")

// fleet is many idle rollouts or unversioned workers in one Temporal namespace, under the real budget and with no faults.
// Each has a Kubernetes namespace and a task queue of the same name.
type fleet struct {
	mu sync.Mutex // guards all below, and the world
	*model.World
	t        *testing.T
	process  *process
	names    []string
	triggers int
	idlePods int32
	limits   budget.Limits
	calls    map[budget.Class]int
	// reads counts those of Kubernetes that no cache serves.
	reads, writes int
	// These count KEDA's questions of the last step that got an error, and that got more than zero.
	unanswered, wanting int
	// peak is the most calls of each class in ten seconds, and wokenAt when each namespace first had more than idlePods.
	peak    map[budget.Class]int
	wokenAt map[string]time.Time
}

func TestManyVersions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := heapBytes()
		f := newFleet(t, *versions/5)
		defer f.startNeaptide()()
		settling := f.awaitRest(2 * time.Minute)

		const rest = 5 * time.Minute
		cpu := cpuTime(t)
		require.Zero(t, f.run(rest), "writes at rest")
		cpu = cpuTime(t) - cpu
		require.True(t, f.allAnswered())
		heap, wakes := heapBytes()-before, f.wakeSome(40)
		t.Logf("%d versions: at rest after %s. Then %s of CPU in %s, and %.1f MiB of heap, both with the models. Peak resident %d MiB. Wake median %s, p95 %s. Peak calls in 10 s: %v",
			*versions, settling, cpu.Round(time.Millisecond), rest, float64(heap)/(1<<20), usage(t).Maxrss>>10, wakes[len(wakes)/2], wakes[len(wakes)*95/100-1], f.peak)
		f.requireBudgetKept()
	})
}

// requireBudgetKept allows for the limiter's burst, which is a quarter of a second's calls, and at least two.
func (f *fleet) requireBudgetKept() {
	for class, limit := range map[budget.Class]float64{budget.DeploymentRead: f.limits.DeploymentReads, budget.QueueRead: f.limits.QueueReads, budget.Visibility: f.limits.Visibility} {
		require.LessOrEqual(f.t, float64(f.peak[class]), 10.25*limit+2, class)
	}
}

// A new leader has 500 first reads to make, which take its budget for over half a minute.
func TestColdStartServesWorkAndRolloutsFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 100)
		stop := f.startNeaptide()
		f.awaitRest(5 * time.Second)
		stop()
		synctest.Wait() // The passes that were under way must have ended.

		waiting := map[string]string{"team-17": "", "team-58": "", "team-97": "v0", "team-98": "v2"}
		for name, buildID := range waiting {
			require.NoError(t, f.Temporal.Deployment(name+"/"+rolloutName).Start(&model.Workflow{Queue: name, BuildID: buildID}))
		}
		const deployed = "team-99"
		model.Edit(f.API, person, model.Get[*stored.WorkerRollout](f.API, deployed, rolloutName), func(r *stored.WorkerRollout) { r.Spec.UnsafeBuildID = "v5" })
		defer f.startNeaptide()()
		f.run(20 * time.Second)
		require.ElementsMatch(t, append(slices.Collect(maps.Keys(waiting)), deployed), slices.Collect(maps.Keys(f.wokenAt)))
	})
}

func emptyFleet(t *testing.T, limits budget.Limits) *fleet {
	return &fleet{
		World: model.NewWorld(1, model.DefaultTimings), t: t, limits: limits,
		calls: map[budget.Class]int{}, peak: map[budget.Class]int{}, wokenAt: map[string]time.Time{},
	}
}

func newFleet(t *testing.T, rollouts int) *fleet {
	f := emptyFleet(t, budget.DefaultLimits())
	for i := range rollouts {
		f.add(fmt.Sprint("team-", i))
	}
	f.run(model.DefaultTimings.DrainageCheck)
	return f
}

// awaitRest returns how long it took until every version had an answer, and the writes had ended for a span.
func (f *fleet) awaitRest(span time.Duration) time.Duration {
	began := time.Now()
	for busyAt := began; time.Since(busyAt) < span; {
		if f.run(time.Second) > 0 || f.wanting > 0 || !f.allAnswered() {
			busyAt = time.Now()
		}
		require.Less(f.t, time.Since(began), 30*time.Minute, "it does not come to rest")
	}
	return time.Since(began) - span
}

func (f *fleet) allAnswered() bool {
	reports := f.process.scaler.Reports(func(scaler.Request) bool { return true })
	return len(reports) == f.triggers && !slices.ContainsFunc(reports, func(r scaler.Report) bool { return r.Err != nil })
}

// add makes a rollout whose fifth build is Current, with four drained ones kept.
func (f *fleet) add(name string) {
	f.names, f.triggers = append(f.names, name), f.triggers+5
	furnish(f.API, name)
	s := setup{Strategy: "AllAtOnce", MinCount: 1, Cooldown: 5 * time.Minute, DeleteDelay: 24 * time.Hour, Queues: []string{name}, Slots: 1000, Declared: true}
	kube, frontend := f.API.Client(person), model.TemporalClient{Temporal: f.Temporal}
	for n := range 5 {
		r := s.rollout(name, s.pools(fmt.Sprint("v", n)))
		r.Spec.UnsafeBuildID = fmt.Sprint("v", n)
		f.Temporal.Deployment(r.DeploymentName()).Register(r.Spec.UnsafeBuildID, name)
		_, err := frontend.SetRoute(f.t.Context(), temporal.Change{DeploymentName: r.DeploymentName()}, temporal.Route{BuildID: r.Spec.UnsafeBuildID})
		require.NoError(f.t, err)
		require.NoError(f.t, kube.Create(f.t.Context(), revision.New(&r.WorkerRollout, r.Spec.UnsafeBuildID, r.Spec.ResolvedPools(), int64(n+1), plan.Progress{})))
		if n == 4 {
			require.NoError(f.t, kube.Create(f.t.Context(), r))
		}
	}
}

// workers are more than the lanes of one Temporal namespace can keep busy.
const workers = 64

func (f *fleet) startNeaptide() (stop func()) {
	limits := budget.New(f.limits)
	kube := newClients(f.API, func(request model.Request, cached bool, call func() error) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if request.Writes() {
			f.writes++
		} else if !cached {
			f.reads++
		}
		return call()
	})
	frontend := model.TemporalClient{Temporal: f.Temporal, Intercept: func(ctx context.Context, c model.Call, call func() error) error {
		if err := limits.Wait(ctx, c.Class); err != nil {
			return err
		}
		_ = latency(ctx)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.calls[c.Class]++
		return call()
	}}
	rollouts, pools, kept := newQueue(), newQueue(), newQueue()
	wake := func(loop, pacer bool, kubeNamespace, pool string) {
		if loop {
			rollouts.Add(requestFor(kubeNamespace, rolloutName))
		}
		if pacer {
			pools.Add(requestFor(kubeNamespace, pool))
		}
	}
	p := startProcess(wiring{
		loop: kube, pacer: kube, forScaler: frontend, forLoop: frontend, onEvent: func(v1alpha1.Reason, string) {},
		onChange: func(report scaler.Report) { wake(true, true, report.Ref.Namespace, report.Ref.Name) },
		onPool:   func(ref scaler.Ref) { kept.Add(requestFor(ref.Namespace, ref.Name)) },
	})
	f.process = p
	f.Ask = func(so *stored.ScaledObject) (int32, error) {
		pods, err := p.answer(so)
		if err != nil {
			f.unanswered++
		} else if pods > 0 {
			f.wanting++
		}
		return pods, err
	}
	f.OnChange = func(_ model.Actor, before, after client.Object) {
		o := cmp.Or(after, before)
		loop, pacer := p.watch(before, after)
		wake(loop, pacer, o.GetNamespace(), o.GetName())
		if d, ok := after.(*appsv1.Deployment); ok && *d.Spec.Replicas > f.idlePods && f.wokenAt[d.Namespace].IsZero() {
			f.wokenAt[d.Namespace] = time.Now()
		}
	}
	for _, name := range f.names {
		wake(true, false, name, "")
		for _, so := range model.List[*stored.ScaledObject](f.API, name) {
			wake(false, true, name, so.Name)
		}
	}
	ctx, cancel := context.WithCancel(logr.NewContext(f.t.Context(), logr.Discard()))
	gate := &fair.Gate{Reconciler: p.reconciler, Lanes: p.reconciler.Lanes}
	require.NoError(f.t, gate.Start(ctx, rollouts))
	for range workers {
		go work(ctx, rollouts, gate)
	}
	go work(ctx, pools, p.pacer)
	go work(ctx, kept, p.keeper)
	return func() {
		cancel()
		rollouts.ShutDown()
		pools.ShutDown()
		kept.ShutDown()
		p.scaler.Close()
		time.Sleep(time.Minute)
	}
}

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func newQueue() workQueue {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, 30*time.Second))
}

func work(ctx context.Context, queue workQueue, reconciler reconcile.Reconciler) {
	for request, done := queue.Get(); !done; request, done = queue.Get() {
		if result, err := reconciler.Reconcile(ctx, request); err != nil {
			queue.AddRateLimited(request)
		} else if queue.Forget(request); result.RequeueAfter > 0 {
			queue.AddAfter(request, result.RequeueAfter)
		}
		queue.Done(request)
	}
}

// run returns the number of Neaptide's writes to Kubernetes.
func (f *fleet) run(span time.Duration) (writes int) {
	for range span / model.Step {
		time.Sleep(model.Step)
		synctest.Wait()
		f.mu.Lock()
		f.unanswered, f.wanting = 0, 0
		f.Tick()
		if time.Now().Unix()%10 == 0 {
			for class, n := range f.calls {
				f.peak[class], f.calls[class] = max(f.peak[class], n), 0
			}
		}
		writes, f.writes = writes+f.writes, 0
		f.mu.Unlock()
	}
	return writes
}

// wakeSome starts a job on one rollout after another, and returns the delays in order.
func (f *fleet) wakeSome(n int) (delays []time.Duration) {
	random, startedAt := rand.New(rand.NewPCG(1, 1)), map[string]time.Time{}
	for _, i := range random.Perm(len(f.names))[:min(n, len(f.names))] {
		f.run(time.Duration(1+random.IntN(7)) * time.Second)
		f.mu.Lock()
		name := f.names[i]
		require.Zero(f.t, f.wokenAt[name], "%s woke for nothing", name)
		require.NoError(f.t, f.Temporal.Deployment(name+"/"+rolloutName).Start(&model.Workflow{Queue: name, BuildID: pick(random, "", "v0")}))
		startedAt[name] = time.Now()
		f.mu.Unlock()
	}
	f.run(3 * time.Minute)
	for name, at := range startedAt {
		require.NotZero(f.t, f.wokenAt[name], "%s never woke", name)
		delays = append(delays, f.wokenAt[name].Sub(at))
	}
	slices.Sort(delays)
	return delays
}

func heapBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc + stats.StackInuse
}

// usage has Maxrss in KiB on Linux.
func usage(t *testing.T) (used syscall.Rusage) {
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return used
}

func cpuTime(t *testing.T) time.Duration {
	used := usage(t)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
