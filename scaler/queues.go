package scaler

import (
	"cmp"
	"context"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/schedule"
)

// readQueueSet renews the backlogs of a group whose one subject is a set of queues.
func (g *group) readQueueSet(ctx context.Context) error {
	views, subjects := g.snapshot()
	s, err := g.beginSweep(ctx, views, subjects)
	if err != nil || len(views) == 0 {
		return err
	}
	ids, priority := schedule.QueuesDue(s.began, views[0])
	ctx = budget.WithPriority(ctx, priority)
	s.readQueues(ctx, ids)
	if g.key.unversionedOnly {
		s.readUnversionedShares(ctx, ids)
	}
	g.update(s.subjectsOf(views), func(now time.Time, v *subject) {
		v.sample = v.sample.WithQueues(s.began, now, g.options.Interval, s.round.Queues)
	})
	return s.err
}

// readUnversionedShares adds to the reads of some queues the part that no version has.
func (s *sweep) readUnversionedShares(ctx context.Context, ids []temporal.QueueID) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	for _, id := range ids {
		read := s.round.Queues[id]
		if read.Unversioned = read.Sum; read.Err == nil && !read.Sum.Quiet() {
			read.Unversioned, read.Err = s.client.ReadUnversionedStats(ctx, id)
		}
		s.round.Queues[id], s.err = read, cmp.Or(s.err, read.Err)
	}
}
