package scaler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/schedule"
)

// readWorkers reads heartbeats, open workflows and activities, for the subjects whose answers depend on them.
func (g *group) readWorkers(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	interval := g.options.Interval
	if len(g.selectSubjects(func(now time.Time, v *subject) bool { return schedule.HeartbeatsDue(now, v.sample) })) > 0 {
		err = g.readHeartbeats(ctx)
	}
	for _, v := range g.selectSubjects(func(now time.Time, v *subject) bool {
		v.sample = v.sample.WithoutUnneededCount()
		return schedule.CountDue(now, interval, v.sample)
	}) {
		err = cmp.Or(g.countOpenWorkflows(ctx, v), err)
	}
	for _, w := range g.selectWatches(func(now time.Time, w *watch) bool {
		return w.request.Trigger.IncludeRunningWorkflowCount && schedule.RunningCountDue(now, interval, w.sample())
	}) {
		err = cmp.Or(g.countRunningWorkflows(ctx, w), err)
	}
	for _, v := range g.selectSubjects(func(now time.Time, v *subject) bool {
		return v.anyWatch(func(w *watch) bool { return schedule.ActivitiesDue(now, interval, w.sample()) })
	}) {
		err = cmp.Or(g.readActivities(ctx, v), err)
	}
	return err
}

// readAndPublish makes some calls, and takes their result in unless the round was ended on purpose.
func (g *group) readAndPublish(ctx context.Context, subjects []*subject, read func(Temporal) error, publish func(now time.Time, v *subject, err error)) error {
	client, err := g.dial(ctx)
	if err == nil {
		err = read(client)
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		g.update(subjects, func(now time.Time, v *subject) { publish(now, v, err) })
	}
	if errors.Is(err, temporal.ErrUnsupported) {
		return nil // That is an answer, and the samples carry it.
	}
	return err
}

func (g *group) readHeartbeats(ctx context.Context) error {
	subjects := g.selectSubjects(func(time.Time, *subject) bool { return true })
	read := evidence.HeartbeatsRead{Began: time.Now()}
	var shared evidence.WorkerList
	return g.readAndPublish(ctx, subjects, func(client Temporal) (err error) {
		if g.key.queueSet {
			shared, err = g.lists.get(ctx, g.key.listKey(), client)
		} else {
			read.Heartbeats, err = client.ListHeartbeats(ctx, g.key.name)
		}
		return err
	}, func(now time.Time, v *subject, err error) {
		if read.Err = err; g.key.queueSet {
			read.Heartbeats = shared.Of(v.sample.Subject)
		}
		v.sample = v.sample.WithHeartbeats(now, g.options.Interval, read)
	})
}

func (g *group) countOpenWorkflows(ctx context.Context, v *subject) error {
	sample := g.sampleOf(v)
	var open int64
	return g.readAndPublish(ctx, []*subject{v}, func(client Temporal) (err error) {
		if schedule.CountsOnlyPinned(sample) {
			open, err = client.CountPinnedWorkflows(ctx, sample.DeploymentName, sample.BuildID)
		} else {
			open, err = client.CountOpenWorkflows(ctx, sample.Subject)
		}
		return err
	}, func(now time.Time, v *subject, err error) {
		v.sample = v.sample.WithOpenWorkflows(now, g.options.Interval, open, err)
	})
}

func (g *group) countRunningWorkflows(ctx context.Context, w *watch) error {
	g.mu.Lock()
	counted := w.request.Trigger.Counted()
	g.mu.Unlock()
	var open int64
	return g.readAndPublish(ctx, []*subject{w.subject}, func(client Temporal) (err error) {
		open, err = client.CountOpenWorkflows(ctx, counted)
		return err
	}, func(now time.Time, _ *subject, err error) {
		w.running = w.running.With(now, g.options.Interval, open, err)
	})
}

func (g *group) readActivities(ctx context.Context, v *subject) error {
	var search evidence.ActivitySearch
	return g.readAndPublish(ctx, []*subject{v}, func(client Temporal) (err error) {
		search, err = g.searches.of(g.key.listKey()).advance(ctx, client, g.sampleOf(v))
		return err
	}, func(now time.Time, v *subject, err error) {
		v.sample = v.sample.WithActivities(now, g.options.Interval, search, err)
	})
}
