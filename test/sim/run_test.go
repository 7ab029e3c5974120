package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// run plays one story. One goroutine drives the models and the loop. The scaler's
// own goroutines only read, and get their turn while that one sleeps.
type run struct {
	*model.World
	story
	judge
	temporal *model.Deployment
	ctx      context.Context
	random   *rand.Rand
	// mu is held by the driver, except while it sleeps.
	mu sync.Mutex

	began  time.Time
	builds []build
	target string
	// leader is nil while Neaptide is down. rival is a second one, for a moment.
	leader, rival *replica

	faultEnds     map[fault]time.Time
	writeFaults   map[int]writeFault // by the number of the write
	goBackWhenDue bool
	healed        bool
	// These count the loop's calls, its writes, and its events.
	calls, writes, told int

	trace []string
}

// outcome has a nil violation if all went well.
type outcome struct {
	violation *violation
	trace     []string
}

func play(t *testing.T, s story) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		r := &run{
			World: model.NewWorld(s.seed, s.setup.Timings), story: s, judge: newJudge(),
			ctx: logr.NewContext(t.Context(), logr.Discard()), random: rand.New(rand.NewPCG(s.seed, 2)),
			faultEnds: map[fault]time.Time{}, writeFaults: map[int]writeFault{},
		}
		r.mu.Lock()
		defer func() {
			r.leader.stop()
			r.rival.stop()
			failure := recover()
			if o.violation, _ = failure.(*violation); failure != nil && o.violation == nil {
				panic(fmt.Sprintf("%v\n%s", failure, s))
			}
			o.trace = r.trace
		}()
		r.open()
		for len(r.events) > 0 {
			r.step()
		}
		r.converge()
	})
	return o
}

// open brings a first build to Current, where every story starts.
func (r *run) open() {
	r.temporal = r.Temporal.Deployment(deploymentName)
	r.Temporal.ServerSkew, r.Temporal.WorkerSkew = r.setup.ServerSkew, r.setup.WorkerSkew
	r.OnChange, r.Temporal.OnInterrupt = r.changed, r.judgeInterruption
	r.Ask = func(so *kedav1alpha1.ScaledObject) (int32, error) {
		if r.leader == nil {
			return 0, errors.New(string(neaptideDown))
		}
		if r.bug.answer != nil {
			return r.bug.answer(so, r.leader.answer)
		}
		return r.leader.answer(so)
	}
	furnish(r.API, namespace)

	events := r.events
	r.events, r.began = nil, time.Now()
	r.deploy(true)
	r.annotate(v1alpha1.ControlPromoteFull, r.target)
	r.await(5*time.Minute, func() error { return holds(r.temporal.Routing.Current != "", "the first build is not Current") })
	r.events, r.began, r.trace = events, time.Now(), nil
}

// furnish creates a namespace, with what a rollout needs in it.
func furnish(api *model.API, kubeNamespace string) {
	for _, o := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: kubeNamespace}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kubeNamespace, Name: "gate"}, Data: map[string][]byte{"input": []byte(secretInput)}},
		&v1alpha1.WorkerConnection{ObjectMeta: metav1.ObjectMeta{Namespace: kubeNamespace, Name: "temporal"}, Spec: v1alpha1.WorkerConnectionSpec{Address: "temporal:7233"}},
	} {
		_ = api.Client(person).Create(context.Background(), o) // The names are free.
	}
}

// step is one second of the world, and the passes that are then due.
func (r *run) step() {
	r.tick()
	r.passIfDue(r.leader)
	r.passIfDue(r.rival)
}

// tick can also come in the middle of a pass.
func (r *run) tick() {
	r.mu.Unlock()
	time.Sleep(model.Step)
	synctest.Wait()
	r.mu.Lock()
	for len(r.events) > 0 && r.events[0].at <= time.Since(r.began) {
		e := r.events[0]
		r.events = r.events[1:]
		r.note("EVENT %s", e.act.name)
		e.act.do(r, e)
	}
	r.enactFaults()
	r.noteFaults()
	r.Tick()
	r.judgeState()
}

func (r *run) begin(f fault, span time.Duration) { r.faultEnds[f] = time.Now().Add(span) }

func (r *run) during(f fault) bool { return time.Now().Before(r.faultEnds[f]) }

func (r *run) enactFaults() {
	r.ClusterDown, r.KEDADown, r.Temporal.Down = r.during(clusterDown), r.during(kedaDown), r.during(temporalDown)
	keep := func(p **replica, wanted bool) {
		if !wanted {
			(*p).stop()
			*p = nil
		} else if *p == nil {
			*p = r.startReplica()
		}
	}
	keep(&r.leader, !r.during(neaptideDown))
	keep(&r.rival, r.during(twoLeaders))
	r.leader.setStale(r.during(staleCache) || r.ClusterDown)
}

func (r *run) changed(actor model.Actor, before, after client.Object) {
	if actor == neaptide && r.bug.write != nil {
		r.bug.write(after)
	}
	r.judgeChange(actor, before, after)
	// An informer that has lost events lists again, and so never misses a new rollout for good.
	_, isRollout := after.(*v1alpha1.WorkerRollout)
	if startsAPass(before, after) && (!r.during(eventsLost) || (isRollout && before == nil)) {
		r.leader.notify()
		r.rival.notify()
	}
}

func (r *run) note(format string, args ...any) {
	r.trace = append(r.trace, fmt.Sprintf("%8s  %s", time.Since(r.began), fmt.Sprintf(format, args...)))
}

func (r *run) must(err error) {
	if err != nil {
		panic(err)
	}
}

func holds(ok bool, format string, args ...any) error {
	if !ok {
		return fmt.Errorf(format, args...)
	}
	return nil
}
