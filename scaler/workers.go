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

// readWorkers reads heartbeats and open workflows, for the versions whose answers depend on them.
func (d *deployment) readWorkers(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	if len(d.selectVersions(func(now time.Time, v *version) bool { return schedule.HeartbeatsDue(now, v.sample) })) > 0 {
		err = d.readHeartbeats(ctx)
	}
	for _, v := range d.selectVersions(func(now time.Time, v *version) bool {
		v.sample = v.sample.WithoutUnneededCount()
		return schedule.CountDue(now, d.options.Interval, v.sample)
	}) {
		err = cmp.Or(d.countOpenWorkflows(ctx, v), err)
	}
	return err
}

func (d *deployment) readHeartbeats(ctx context.Context) error {
	versions := d.selectVersions(func(time.Time, *version) bool { return true })
	read := evidence.HeartbeatsRead{Began: time.Now()}
	var client Temporal
	if client, read.Err = d.dial(ctx); read.Err == nil {
		read.Heartbeats, read.Err = client.ListHeartbeats(ctx, d.key.name)
	}
	if !wasCancelled(ctx) {
		d.update(versions, func(now time.Time, v *version) { v.sample = v.sample.WithHeartbeats(now, d.options.Interval, read) })
	}
	if errors.Is(read.Err, temporal.ErrUnsupported) {
		return nil // It is an answer, and the samples carry it.
	}
	return read.Err
}

func (d *deployment) countOpenWorkflows(ctx context.Context, v *version) error {
	count := Temporal.CountOpenWorkflows
	d.mu.Lock()
	if schedule.CountsOnlyPinned(v.sample) {
		count = Temporal.CountPinnedWorkflows
	}
	d.mu.Unlock()

	var open int64
	client, err := d.dial(ctx)
	if err == nil {
		open, err = count(client, ctx, d.key.name, v.buildID)
	}
	if !wasCancelled(ctx) {
		d.update([]*version{v}, func(now time.Time, v *version) {
			v.sample = v.sample.WithOpenWorkflows(now, d.options.Interval, open, err)
		})
	}
	return err
}

// wasCancelled tells a round that was ended on purpose from one that failed or timed out.
func wasCancelled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }
