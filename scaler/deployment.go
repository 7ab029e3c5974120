package scaler

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// stageTimeout bounds one stage of a round of reads, with its waits for the budget.
// Each has its own, so that a long line for one class of call does not fail the next.
const stageTimeout = 45 * time.Second

type deploymentKey struct {
	kubeNamespace string // set only with a connection, whose credentials belong to that namespace
	source        trigger.Source
	name          string
}

// deployment samples the watched versions of one Temporal worker deployment.
// They share their task queues and one list of workers, and so most reads.
//
// Backlogs and workers are read by separate loops, so that slow or failing
// visibility calls never delay a wake.
type deployment struct {
	key     deploymentKey
	options Options
	log     *slog.Logger
	stop    context.CancelFunc

	newVersion, backlogsRead chan struct{}
	// routedAt belongs to the backlog loop.
	routedAt map[policy.QueueID]time.Time

	mu       sync.Mutex // guards the fields below, and every version and watch
	versions map[string]*version
	failing  map[string]bool // by loop
	// leaveLine ends the latest round of the worker loop. It is nil if that round is urgent.
	leaveLine context.CancelFunc
}

func newDeployment(key deploymentKey, options Options) *deployment {
	return &deployment{
		key: key, options: options,
		log:        options.Log.With("temporalNamespace", key.source.Namespace, "workerDeployment", key.name),
		newVersion: make(chan struct{}, 1), backlogsRead: make(chan struct{}, 1),
		versions: map[string]*version{}, failing: map[string]bool{},
	}
}

func (d *deployment) start(ctx context.Context, loops *sync.WaitGroup) {
	ctx, d.stop = context.WithCancel(ctx)
	loops.Go(func() { d.backlogLoop(ctx) })
	loops.Go(func() { d.workerLoop(ctx) })
}

// backlogLoop counts its pause from the end of a round. Temporal caches
// statistics for 5 s from the read that computed them, so a fixed 5 s tick would
// often arrive just too early, and get figures that are 5 s old.
func (d *deployment) backlogLoop(ctx context.Context) {
	sweepAt := time.Now().Add(d.options.Interval)
	for ctx.Err() == nil {
		if d.awaitNewVersion(ctx, sweepAt) {
			d.round(ctx, "backlogs", d.readNewVersions)
		} else if ctx.Err() == nil {
			d.round(ctx, "backlogs", d.sweep)
			sweepAt = time.Now().Add(d.options.Interval)
		}
		d.hurryWorkers()
		signal(d.backlogsRead)
	}
}

// awaitNewVersion reports whether one came before the sweep was due. A due sweep goes
// first: new versions can wait for the budget for minutes, and only a sweep sees their work.
func (d *deployment) awaitNewVersion(ctx context.Context, sweepAt time.Time) bool {
	wait := time.Until(sweepAt)
	if wait <= 0 {
		return false
	}
	select {
	case <-d.newVersion:
		return true
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return false
}

func (d *deployment) workerLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.backlogsRead:
			d.workerRound(ctx)
		}
	}
}

// round runs read, and logs when that starts or stops failing.
func (d *deployment) round(ctx context.Context, what string, read func(context.Context) error) {
	err := read(ctx)
	if ctx.Err() != nil {
		return
	}
	d.mu.Lock()
	was := d.failing[what]
	d.failing[what] = err != nil
	d.mu.Unlock()
	switch {
	case err != nil && !was:
		d.log.Warn("Cannot read "+what+" from Temporal", "error", err)
	case err == nil && was:
		d.log.Info("Reading " + what + " from Temporal again")
	}
}

func (d *deployment) dial(ctx context.Context) (Temporal, error) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	return d.options.Dial(ctx, d.key.kubeNamespace, d.key.source)
}

// update changes the samples of some versions, and tells all who wait for them.
func (d *deployment) update(versions []*version, change func(now time.Time, v *version)) {
	var changed []Report
	d.mu.Lock()
	now := time.Now()
	for _, v := range versions {
		change(now, v)
		for _, w := range v.watches {
			if w.update(now) {
				changed = append(changed, w.latest)
			}
		}
		close(v.updated)
		v.updated = make(chan struct{})
	}
	d.mu.Unlock()
	for _, report := range changed {
		if d.options.OnChange != nil && !errors.Is(report.Err, policy.ErrPending) {
			d.options.OnChange(report)
		}
	}
}

// selectVersions returns the versions that match, which runs under the mutex.
func (d *deployment) selectVersions(match func(now time.Time, v *version) bool) []*version {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	var selected []*version
	for _, v := range d.versions {
		if match(now, v) {
			selected = append(selected, v)
		}
	}
	return selected
}

// renew returns the request's watch, or nil if it has none.
func (d *deployment) renew(request Request) *watch {
	d.mu.Lock()
	defer d.mu.Unlock()
	v := d.versions[request.Trigger.BuildID]
	if v == nil {
		return nil
	}
	w := v.watches[keyOf(request)]
	if w == nil {
		return nil
	}
	if w.request.Trigger.RolloutTarget != request.Trigger.RolloutTarget {
		v.readDue = true // A rollout has begun or ended, so the status may have changed.
	}
	w.request, w.usedAt = request, time.Now()
	return w
}

func (d *deployment) add(request Request) *watch {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	v := d.versions[request.Trigger.BuildID]
	if v == nil {
		v = newVersion(now, request.Trigger.BuildID)
		d.versions[v.buildID] = v
		signal(d.newVersion)
	}
	w := &watch{deployment: d, version: v, request: request, usedAt: now}
	v.watches[keyOf(request)] = w
	return w
}

// expire drops the watches that were not used since the given time, and returns how many are left.
func (d *deployment) expire(unusedSince time.Time) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	left := 0
	for buildID, v := range d.versions {
		maps.DeleteFunc(v.watches, func(_ watchKey, w *watch) bool { return w.usedAt.Before(unusedSince) })
		if len(v.watches) == 0 {
			delete(d.versions, buildID)
		}
		left += len(v.watches)
	}
	return left
}

func (d *deployment) appendReports(reports []Report, match func(Request) bool) []Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	for _, v := range d.versions {
		for _, w := range v.watches {
			if match(w.request) {
				reports = append(reports, w.decide(now, w.request))
			}
		}
	}
	return reports
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
