package scaler

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

const (
	// visibilityLife is how long a list of heartbeats or a count of workflows is
	// acted on. The budget for them is small, so many deployments must take turns.
	visibilityLife = 75 * time.Second
	// workerMemory outlasts the five minutes for which Temporal lists a dead worker's pollers.
	workerMemory = 8 * time.Minute
)

// workerRound is urgent if a wake may wait for it, and otherwise gives way once one does.
func (d *deployment) workerRound(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d.mu.Lock()
	d.leaveLine = cancel
	if d.wakeAwaitsWorkers() {
		ctx, d.leaveLine = budget.WithPriority(ctx, budget.Urgent), nil
	}
	d.mu.Unlock()
	d.round(ctx, "workers", d.readWorkers)
}

// hurryWorkers ends a routine round that holds up a wake, so that an urgent one can follow.
func (d *deployment) hurryWorkers() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.leaveLine != nil && d.wakeAwaitsWorkers() {
		d.leaveLine()
	}
}

// wakeAwaitsWorkers reports whether a version with work has yet to get the list
// of workers that its first answer needs. It runs under the mutex.
func (d *deployment) wakeAwaitsWorkers() bool {
	for _, v := range d.versions {
		read := v.sample.WorkersRead
		if read.At.IsZero() && read.Err == nil && slices.ContainsFunc(v.sample.Queues, func(q policy.Queue) bool { return !q.Quiet() }) {
			return true
		}
	}
	return false
}

// gaveWay tells a round that was ended on purpose from one that failed or timed out.
func gaveWay(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// readWorkers reads heartbeats and open workflows, for the versions whose answers depend on them.
func (d *deployment) readWorkers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	inNeed := d.selectVersions(func(now time.Time, v *version) bool {
		return !v.describedAt.IsZero() && v.sample.Version.Status != policy.NotRegistered && v.sample.NeedsWorkers(now)
	})
	var err error
	if len(inNeed) > 0 {
		err = d.readHeartbeats(ctx)
	}
	for _, v := range d.selectVersions(d.countDue) {
		err = cmp.Or(d.countOpenWorkflows(ctx, v), err)
	}
	return err
}

func (d *deployment) readHeartbeats(ctx context.Context) error {
	versions := d.selectVersions(func(time.Time, *version) bool { return true })
	began := time.Now()
	var heartbeats []Heartbeat
	temporal, err := d.dial(ctx)
	if err == nil {
		heartbeats, err = temporal.ListHeartbeats(ctx, d.key.name)
	}
	if gaveWay(ctx) {
		return err
	}
	d.update(versions, func(now time.Time, v *version) {
		if err != nil {
			v.sample.WorkersRead.Err = err
			return
		}
		v.setHeartbeats(now, heartbeats)
		v.sample.WorkersRead = policy.Reading{At: began, Expires: now.Add(d.options.Interval + visibilityLife)}
		v.sample.FirstListAt = cmp.Or(v.sample.FirstListAt, began)
	})
	return err
}

// setHeartbeats takes in the listed heartbeats. A worker that has left the list
// is remembered, because a restart of Temporal empties it while work goes on.
func (v *version) setHeartbeats(now time.Time, listed []Heartbeat) {
	known := map[string]policy.Worker{}
	last := v.sample.WorkersRead
	long := now.Sub(last.At) > blindGap
	for _, w := range v.sample.Workers {
		// Its silence may have been our deafness. That excuse holds once, or a
		// dead worker would outlive every read that fails now and then. Only a
		// long outage that has also emptied the list renews it.
		excused := w.ResumedAt.After(w.HeartbeatAt)
		unlisted := !slices.ContainsFunc(listed, func(h Heartbeat) bool { return h.Key == w.Key })
		if w.Alive(last.At) && ((!excused && (long || last.Err != nil)) || (unlisted && long && last.Err != nil)) {
			w.ResumedAt = now
		}
		known[w.Key] = w
	}
	var workers []policy.Worker
	reported := map[string]Heartbeat{}
	for _, h := range listed {
		if h.BuildID == v.buildID {
			workers, reported[h.Key] = append(workers, v.workerOf(now, h, known[h.Key])), h
		}
	}
	for key, w := range known {
		if _, ok := reported[key]; !ok && (w.Alive(now) || now.Sub(w.HeartbeatAt) < workerMemory) {
			workers, reported[key] = append(workers, w), v.heartbeats[key]
		}
	}
	slices.SortFunc(workers, func(a, b policy.Worker) int { return cmp.Compare(a.Key, b.Key) })
	v.sample.Workers, v.heartbeats = workers, reported
}

// workerOf moves a heartbeat onto our clock: whatever its own says, a new one
// arrived between the last list and this.
func (v *version) workerOf(now time.Time, h Heartbeat, known policy.Worker) policy.Worker {
	last, seen := v.heartbeats[h.Key]
	if seen && last.HeartbeatAt.Equal(h.HeartbeatAt) && last.Stopped == h.Stopped {
		return known
	}
	w := h.Worker
	if lastList := v.sample.WorkersRead.At; !lastList.IsZero() {
		w = w.ArrivedBetween(lastList, now)
	} else if w.HeartbeatAt.After(v.sample.WatchedSince) {
		// A first list can come long after our start. Dating its heartbeats back must not make them look dead.
		w.HeartbeatAt, w.ResumedAt = v.sample.WatchedSince, now
	}
	w.StartedAt = w.HeartbeatAt.Add(h.StartedAt.Sub(h.HeartbeatAt))
	w.LastWorked = known.LastWorked
	if h.NewTasks > 0 || (seen && h.Tasks != last.Tasks) {
		w.LastWorked = w.HeartbeatAt
	}
	return w
}

func (d *deployment) countDue(now time.Time, v *version) bool {
	if v.describedAt.IsZero() || !v.sample.NeedsOpenWorkflows() {
		v.sample.OpenWorkflows, v.sample.OpenWorkflowsRead = 0, policy.Reading{}
		return false
	}
	read := v.sample.OpenWorkflowsRead
	return read.Err != nil || now.Sub(read.At) >= min(3*d.options.Interval, visibilityLife/2)
}

func (d *deployment) countOpenWorkflows(ctx context.Context, v *version) error {
	d.mu.Lock()
	count := Temporal.CountOpenWorkflows
	if v.sample.Version.Status == policy.NotRegistered {
		count = Temporal.CountPinnedWorkflows // The others move on to Current by themselves.
	}
	d.mu.Unlock()

	var open int64
	temporal, err := d.dial(ctx)
	if err == nil {
		open, err = count(temporal, ctx, d.key.name, v.buildID)
	}
	if gaveWay(ctx) {
		return err
	}
	d.update([]*version{v}, func(now time.Time, v *version) {
		if err != nil {
			v.sample.OpenWorkflowsRead.Err = err
			return
		}
		v.sample.OpenWorkflows = open
		v.sample.OpenWorkflowsRead = policy.Reading{At: now, Expires: now.Add(d.options.Interval + visibilityLife)}
	})
	return err
}
