package scaler

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// parallelReads bounds one deployment's calls in flight.
const parallelReads = 4

type queueRead struct {
	QueueReport
	err error
}

type versionRead struct {
	VersionReport
	// lineage is read only where a trigger has to guess whether the version is a target.
	lineage Lineage
	err     error
}

// sweep is one round of backlog reads for one deployment.
type sweep struct {
	*deployment
	began    time.Time
	temporal Temporal
	queues   map[policy.QueueID]queueRead
	// claimed adds up the statistics of the versions read so far.
	claimed map[policy.QueueID]policy.Stats
	lineage func() (Lineage, error)
	err     error // the first failure
}

// sweep reads each queue's sum, which is cheap, and then only the versions that
// could have work, which is not. Those that usually explain the sums go first.
func (d *deployment) sweep(ctx context.Context) error {
	views := d.views(func(view) bool { return true })
	s, err := d.beginSweep(ctx, views)
	if err != nil {
		return err
	}
	s.readQueues(ctx, queuesOf(views))
	rerouted := s.noteRouting()

	var first, rest []view
	for _, v := range views {
		switch {
		case v.awaitsBulkRead() && !s.anyWork(): // It is left to readNewVersions.
		case v.readDue || v.awake || rerouted || s.unreadable(v) || (v.status.GetsTraffic() && s.showsWork(v)):
			first = append(first, v)
		default:
			rest = append(rest, v)
		}
	}
	s.read(ctx, first, s.firstPriority)
	s.read(ctx, rest, s.sleeperPriority)
	return s.err
}

// readNewVersions gives new triggers their first answer without waiting for the next sweep.
//
// After a start all triggers are new, and their reads can take the budget for
// minutes. So the versions that may get traffic go first. Their queues' sums then
// say whether the others can wait, and those come back here until they have had their turn.
func (d *deployment) readNewVersions(ctx context.Context) error {
	views := d.views(func(v view) bool { return v.unread })
	s, err := d.beginSweep(ctx, views)
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(slices.Clone(views), func(v view) bool { return !v.awaitsBulkRead() })
	s.read(ctx, slices.DeleteFunc(views, view.awaitsBulkRead), func(view) (budget.Priority, bool) { return budget.Routine, true })
	priority := budget.Bulk
	if s.anyWork() {
		priority = budget.Urgent
	}
	s.read(ctx, old, func(view) (budget.Priority, bool) { return priority, true })
	if ctx.Err() == nil && len(d.views(view.awaitsBulkRead)) > 0 {
		signal(d.newVersion)
	}
	if d.routedAt == nil {
		s.noteRouting() // Or the first sweep would take it for a change, and read every version again.
	}
	return s.err
}

func (d *deployment) beginSweep(ctx context.Context, views []view) (*sweep, error) {
	temporal, err := d.dial(ctx)
	if err != nil {
		d.update(versionsOf(views), func(_ time.Time, v *version) { v.setFailure(err) })
		return nil, err
	}
	return &sweep{
		deployment: d, began: time.Now(), temporal: temporal,
		queues: map[policy.QueueID]queueRead{}, claimed: map[policy.QueueID]policy.Stats{},
		lineage: sync.OnceValues(func() (Lineage, error) {
			ctx, cancel := context.WithTimeout(ctx, stageTimeout)
			defer cancel()
			return temporal.ReadLineage(ctx, d.key.name)
		}),
	}, nil
}

func (s *sweep) readQueues(ctx context.Context, ids []policy.QueueID) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	ids = slices.DeleteFunc(ids, func(id policy.QueueID) bool { _, done := s.queues[id]; return done })
	reads := inParallel(ids, func(id policy.QueueID) (read queueRead) {
		read.QueueReport, read.err = s.temporal.ReadQueue(ctx, id)
		return read
	})
	for i, id := range ids {
		s.queues[id], s.err = reads[i], cmp.Or(s.err, reads[i].err)
	}
}

// noteRouting reports whether any queue's routing changed, and with it the status of some version.
func (s *sweep) noteRouting() (changed bool) {
	routedAt := map[policy.QueueID]time.Time{}
	for id, read := range s.queues {
		last, known := s.routedAt[id]
		if routedAt[id] = last; read.err == nil {
			routedAt[id] = read.RoutedAt
			changed = changed || !known || !last.Equal(read.RoutedAt)
		}
	}
	s.routedAt = routedAt
	return changed
}

// read reads the versions that priorityOf selects, and publishes a new sample for all.
func (s *sweep) read(ctx context.Context, views []view, priorityOf func(view) (budget.Priority, bool)) {
	stage, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	reads := map[*version]*versionRead{}
	for i, read := range inParallel(views, func(v view) *versionRead {
		if priority, ok := priorityOf(v); ok {
			return s.readVersion(stage, v, priority)
		}
		return nil
	}) {
		reads[views[i].version] = read
		if read != nil {
			s.err = cmp.Or(s.err, read.err)
			s.readQueues(ctx, slices.Collect(maps.Keys(read.Queues)))
			s.claim(read)
		}
	}
	s.update(versionsOf(views), func(now time.Time, v *version) { s.publish(now, v, reads[v]) })
}

// readVersion returns nil if there was no budget to spare.
func (s *sweep) readVersion(ctx context.Context, v view, priority budget.Priority) *versionRead {
	var read versionRead
	read.VersionReport, read.err = s.temporal.ReadVersion(budget.WithPriority(ctx, priority), s.key.name, v.buildID)
	if priority.Optional() && (errors.Is(read.err, budget.ErrSpent) || ctx.Err() != nil) {
		return nil
	}
	if read.err == nil && v.guessesTarget && !v.wasCurrent && read.Status != policy.NotRegistered && !read.Status.GetsTraffic() {
		read.lineage, read.err = s.lineage()
	}
	return &read
}

func (s *sweep) claim(read *versionRead) {
	for id, stats := range read.Queues {
		s.claimed[id] = s.claimed[id].Plus(stats)
	}
}

// publish updates one version. A nil read means that the sums vouch for its last one.
func (s *sweep) publish(now time.Time, v *version, read *versionRead) {
	fresh := policy.Reading{At: now, Expires: now.Add(2*s.options.Interval + 10*time.Second)}
	switch {
	case read == nil && v.describedAt.IsZero():
		return
	case read == nil:
		// It has no pod that an old answer could take. So when the budget makes rounds slow, its answer lasts until the next.
		fresh.Expires = fresh.Expires.Add(2 * now.Sub(s.began))
		v.sample.VersionRead = fresh
	case read.err != nil:
		v.setFailure(read.err)
		v.readDue = true
		return
	default:
		v.setReport(fresh, read.VersionReport, read.lineage)
	}
	v.setPollers(fresh, s.key.name, s.queues)
}

func inParallel[In, Out any](inputs []In, f func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, input := range inputs {
		group.Go(func() error { outputs[i] = f(input); return nil })
	}
	_ = group.Wait() // No call returns an error.
	return outputs
}
