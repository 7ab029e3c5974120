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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// run plays one story. One goroutine drives the models, the pacer and the loop. The scaler's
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
	// policy is that of the latest rollout, where --cascade=orphan counts as Orphan.
	policy v1alpha1.DeletionPolicy
	// These are by build ID. A build is abandoned from a deletion under Force until it has a revision again.
	abandoned map[string]bool
	// deployed holds the builds that have had a Deployment since they got their revision.
	deployed map[string]bool
	damaged  map[string]damage
	mendedAt map[string]time.Time
	// leader is nil while Neaptide is down. rival is a second one, for a moment.
	leader, rival *replica

	faultEnds   map[fault]time.Time
	writeFaults map[int]writeFault // by the number of the write
	sequels     []sequel
	// These wait for their moment.
	goBackWhenDue bool
	abortInFlight *abortInFlight
	mistakeInRamp *event

	healed bool
	// These count the loop's calls, and Neaptide's writes and events.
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
			abandoned: map[string]bool{}, deployed: map[string]bool{}, damaged: map[string]damage{}, mendedAt: map[string]time.Time{},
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

// open sets the scene, before the first event.
func (r *run) open() {
	r.Temporal.ServerSkew, r.Temporal.WorkerSkew, r.Temporal.HidesProblems = r.setup.ServerSkew, r.setup.WorkerSkew, r.setup.HidesProblems
	r.OnChange, r.Temporal.OnInterrupt = r.changed, r.judgeInterruption
	r.Ask = func(so *stored.ScaledObject) (int32, error) {
		if r.leader == nil {
			return 0, errors.New(string(neaptideDown))
		}
		asked := r.leader
		if r.setup.Unversioned && r.rival != nil {
			asked = r.rival // KEDA has moved to another replica, while the first goes on with what it knows.
		}
		if r.bug.answer != nil {
			return r.bug.answer(so, asked.answer)
		}
		return asked.answer(so)
	}
	furnish(r.API, namespace)

	events := r.events
	r.events, r.began = nil, time.Now()
	if r.setup.Unversioned {
		r.openHandWritten()
	} else {
		r.openRollout()
	}
	r.events, r.began, r.trace = events, time.Now(), nil
}

// openRollout brings a first build to Current.
func (r *run) openRollout() {
	r.temporal = r.Temporal.Deployment(deploymentName)
	r.deploy(true)
	r.annotate(v1alpha1.ControlPromoteFull, r.target)
	r.await(5*time.Minute, func() error { return holds(r.temporal.Routing.Current != "", "the first build is not Current") })
}

// furnish creates a namespace, with what a rollout needs in it.
func furnish(api *model.API, kubeNamespace string) {
	for _, o := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: kubeNamespace}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kubeNamespace, Name: "gate"}, Data: map[string][]byte{"input": []byte(secretInput)}},
		&stored.WorkerConnection{WorkerConnection: v1alpha1.WorkerConnection{
			ObjectMeta: metav1.ObjectMeta{Namespace: kubeNamespace, Name: connectionName}, Spec: v1alpha1.WorkerConnectionSpec{Address: address},
		}},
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

func (r *run) stepFor(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		r.step()
	}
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
	r.playSequels()
	r.watchRamp()
	r.enactFaults()
	for _, p := range []*replica{r.leader, r.rival} {
		r.catchUp(p)
		r.pace(p)
	}
	r.noteFaults()
	r.Tick()
	r.judgeState()
}

func (r *run) changed(actor model.Actor, before, after client.Object) {
	if actor == neaptide && after != nil && r.bug.write != nil {
		r.bug.write(after)
	}
	r.judgeChange(actor, before, after)
	r.hear(r.leader, before, after)
	r.hear(r.rival, before, after)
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
