package scaler

import (
	"context"
	"sync"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/schedule"
)

// stageTimeout bounds one stage of a round of reads, with its waits for the budget.
// Each has its own, so that a long line for one class of call does not fail the next.
const stageTimeout = 45 * time.Second

type deploymentKey struct {
	// kubeNamespace owns a connection's credentials, and is charged for the reads.
	kubeNamespace string
	source        temporal.Source
	name          string
}

func (k deploymentKey) endpoint() endpointKey {
	if k.source.Connection == "" {
		return endpointKey{address: k.source.Endpoint}
	}
	return endpointKey{kubeNamespace: k.kubeNamespace, connection: k.source.Connection}
}

// deployment samples the watched versions of one Temporal worker deployment.
// They share their task queues and one list of workers, and so most reads.
//
// Backlogs and workers are read in separate rounds, so that slow or failing
// visibility calls never delay a wake. Between rounds it has a timer, and no goroutine.
type deployment struct {
	key     deploymentKey
	options *Options
	rounds  *rounds
	ctx     context.Context
	cancel  context.CancelFunc

	// routedAt belongs to the round of backlogs.
	routedAt schedule.RoutedAt

	mu                sync.Mutex // guards the fields below, and every version and watch
	versions          map[string]*version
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

func newDeployment(ctx context.Context, key deploymentKey, options *Options, rounds *rounds) *deployment {
	d := &deployment{key: key, options: options, rounds: rounds, versions: map[string]*version{}, sweepAt: time.Now().Add(options.Interval)}
	d.ctx, d.cancel = context.WithCancel(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timer = time.AfterFunc(options.Interval, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.startDueRounds()
	})
	return d
}

// stop ends the rounds that run. None starts after it has returned.
func (d *deployment) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cancel()
	d.timer.Stop()
}

// startDueRounds runs under the mutex.
func (d *deployment) startDueRounds() {
	if d.ctx.Err() != nil {
		return
	}
	if d.workers.asked && !d.workers.running {
		d.workers.running = true
		d.rounds.start(d.key, d.workerRound)
	}
	switch wait := time.Until(d.sweepAt); {
	case d.backlogs.running:
	case d.backlogs.asked || wait <= 0:
		d.backlogs.running = true
		d.rounds.start(d.key, d.backlogRound)
	default:
		d.timer.Reset(wait)
	}
}

func (d *deployment) backlogRound() {
	if d.ctx.Err() != nil {
		return
	}
	// A due sweep goes first: new versions can wait for the budget for minutes, and only a sweep sees their work.
	d.mu.Lock()
	sweeps, read := !time.Now().Before(d.sweepAt), d.sweep
	if !sweeps {
		d.backlogs.asked, read = false, d.readNewVersions
	}
	d.mu.Unlock()

	d.logChange(d.ctx, "backlogs", &d.backlogs, read(d.ctx))

	d.mu.Lock()
	defer d.mu.Unlock()
	if sweeps {
		// The pause counts from the end of a round. Temporal caches statistics for 5 s from the read that
		// computed them, so a fixed 5 s tick would often come just too early, and get figures that are 5 s old.
		d.sweepAt = time.Now().Add(d.options.Interval)
	}
	if d.cancelWorkers != nil && d.wakeAwaitsWorkers() {
		d.cancelWorkers() // A routine round holds up a wake. An urgent one follows.
	}
	d.backlogs.running, d.workers.asked = false, true
	d.startDueRounds()
}

// workerRound is urgent if a wake may wait for it, and otherwise is cancelled once one does.
func (d *deployment) workerRound() {
	if d.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(d.ctx)
	defer cancel()
	d.mu.Lock()
	d.workers.asked, d.cancelWorkers = false, cancel
	if d.wakeAwaitsWorkers() {
		ctx, d.cancelWorkers = budget.WithPriority(ctx, budget.Urgent), nil
	}
	d.mu.Unlock()

	d.logChange(ctx, "workers", &d.workers, d.readWorkers(ctx))

	d.mu.Lock()
	defer d.mu.Unlock()
	d.workers.running = false
	d.startDueRounds()
}

// wakeAwaitsWorkers runs under the mutex.
func (d *deployment) wakeAwaitsWorkers() bool {
	for _, v := range d.versions {
		if schedule.WakeAwaitsWorkers(v.sample) {
			return true
		}
	}
	return false
}

// logChange logs when a kind of round starts or stops failing.
func (d *deployment) logChange(ctx context.Context, what string, state *roundState, err error) {
	if ctx.Err() != nil {
		return
	}
	d.mu.Lock()
	changed := state.failing != (err != nil)
	state.failing = err != nil
	d.mu.Unlock()
	if !changed {
		return
	}
	log := d.options.Log.With("temporalNamespace", d.key.source.Namespace, "workerDeployment", d.key.name)
	if err != nil {
		log.Warn("Cannot read "+what+" from Temporal", "error", err)
	} else {
		log.Info("Reading " + what + " from Temporal again")
	}
}

func (d *deployment) dial(ctx context.Context) (Temporal, error) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	return d.options.Dial(ctx, d.key.kubeNamespace, d.key.source)
}
