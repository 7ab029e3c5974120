package scaler

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/schedule"
)

// stageTimeout bounds one stage of a round of reads, with its waits for the budget.
// Each has its own, so that a long line for one class of call does not fail the next.
const stageTimeout = 45 * time.Second

type groupKey struct {
	// kubeNamespace owns a connection's credentials, and is charged for the reads.
	kubeNamespace string
	source        temporal.Source
	// name is that of a worker deployment, or else the list of task queues.
	name                      string
	queueSet, unversionedOnly bool
}

func groupOf(request Request) groupKey {
	subject := request.Trigger.Subject()
	key := groupKey{kubeNamespace: request.Ref.Namespace, source: request.Trigger.Source, name: subject.DeploymentName}
	if !subject.IsVersion() {
		key.name, key.queueSet, key.unversionedOnly = fmt.Sprintf("%q", subject.TaskQueues), true, subject.UnversionedOnly
	}
	return key
}

func (k groupKey) endpoint() endpointKey {
	if k.source.Connection == "" {
		return endpointKey{address: k.source.Endpoint}
	}
	return endpointKey{kubeNamespace: k.kubeNamespace, connection: k.source.Connection}
}

// group samples the watched versions of one Temporal worker deployment, which share their
// task queues and one list of workers, and so most reads. A set of queues is a group by itself.
//
// Backlogs and workers are read in separate rounds, so that slow or failing
// visibility calls never delay a wake. Between rounds it has a timer, and no goroutine.
type group struct {
	key      groupKey
	options  *Options
	rounds   *rounds
	lists    *workerLists
	searches *activitySearches
	ctx      context.Context
	cancel   context.CancelFunc

	// routedAt belongs to the round of backlogs.
	routedAt schedule.RoutedAt

	mu                sync.Mutex // guards the fields below, and every subject and watch
	subjects          map[string]*subject
	backlogs, workers roundState
	// sweepAt is when all versions are next read, and timer fires then.
	sweepAt time.Time
	timer   *time.Timer
	// cancelWorkers ends the latest round of workers. It is nil if that round is urgent.
	cancelWorkers context.CancelFunc
}

// roundState is the state of one kind of round, of which one runs at a time.
type roundState struct {
	// asked means that one more round is wanted: for a new version, or for workers after new backlogs.
	asked bool
	// running includes the wait for a place among all rounds.
	running bool
	failing bool
}

func (s *Scaler) newGroup(key groupKey) *group {
	g := &group{key: key, options: &s.options, rounds: s.rounds, lists: s.lists, searches: s.searches, subjects: map[string]*subject{}, sweepAt: time.Now().Add(s.options.Interval)}
	g.ctx, g.cancel = context.WithCancel(s.ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.timer = time.AfterFunc(s.options.Interval, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.startDueRounds()
	})
	return g
}

// stop ends the rounds that run. None starts after it has returned.
func (g *group) stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel()
	g.timer.Stop()
}

// startDueRounds runs under the mutex.
func (g *group) startDueRounds() {
	if g.ctx.Err() != nil {
		return
	}
	if g.workers.asked && !g.workers.running {
		g.workers.running = true
		g.rounds.start(g.key, g.workerRound)
	}
	switch wait := time.Until(g.sweepAt); {
	case g.backlogs.running:
	case g.backlogs.asked || wait <= 0:
		g.backlogs.running = true
		g.rounds.start(g.key, g.backlogRound)
	default:
		g.timer.Reset(wait)
	}
}

func (g *group) backlogRound() {
	if g.ctx.Err() != nil {
		return
	}
	// A due sweep goes first: new versions can wait for the budget for minutes, and only a sweep sees their work.
	g.mu.Lock()
	sweeps, read := !time.Now().Before(g.sweepAt), g.sweep
	if !sweeps {
		g.backlogs.asked, read = false, g.readNewVersions
	}
	if g.key.queueSet {
		sweeps, g.backlogs.asked, read = true, false, g.readQueueSet
	}
	g.mu.Unlock()

	g.logChange(g.ctx, "backlogs", &g.backlogs, read(g.ctx))

	g.mu.Lock()
	defer g.mu.Unlock()
	if sweeps {
		// The pause counts from the end of a round. Temporal caches statistics for 5 s from the read that
		// computed them, so a fixed 5 s tick would often come just too early, and get figures that are 5 s old.
		g.sweepAt = time.Now().Add(g.options.Interval)
	}
	if g.cancelWorkers != nil && g.wakeAwaitsWorkers() {
		g.cancelWorkers() // A routine round holds up a wake. An urgent one follows.
	}
	g.backlogs.running, g.workers.asked = false, true
	g.startDueRounds()
}

// workerRound is urgent if a wake may wait for it, and otherwise is cancelled once one does.
func (g *group) workerRound() {
	if g.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(g.ctx)
	defer cancel()
	g.mu.Lock()
	g.workers.asked, g.cancelWorkers = false, cancel
	if g.wakeAwaitsWorkers() {
		ctx, g.cancelWorkers = budget.WithPriority(ctx, budget.Urgent), nil
	}
	g.mu.Unlock()

	g.logChange(ctx, "workers", &g.workers, g.readWorkers(ctx))

	g.mu.Lock()
	defer g.mu.Unlock()
	g.workers.running = false
	g.startDueRounds()
}

// wakeAwaitsWorkers runs under the mutex.
func (g *group) wakeAwaitsWorkers() bool {
	for _, v := range g.subjects {
		if schedule.WakeAwaitsWorkers(v.sample) {
			return true
		}
	}
	return false
}

// logChange logs when a kind of round starts or stops failing.
func (g *group) logChange(ctx context.Context, what string, state *roundState, err error) {
	if ctx.Err() != nil {
		return
	}
	g.mu.Lock()
	changed := state.failing != (err != nil)
	state.failing = err != nil
	g.mu.Unlock()
	if !changed {
		return
	}
	kind := "workerDeployment"
	if g.key.queueSet {
		kind = "taskQueues"
	}
	log := g.options.Log.With("temporalNamespace", g.key.source.Namespace, kind, g.key.name)
	if err != nil {
		log.Warn("Cannot read "+what+" from Temporal", "error", err)
	} else {
		log.Info("Reading " + what + " from Temporal again")
	}
}

func (g *group) dial(ctx context.Context) (Temporal, error) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	return g.options.Dial(ctx, g.key.kubeNamespace, g.key.source)
}
