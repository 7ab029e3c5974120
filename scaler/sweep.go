package scaler

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/schedule"
)

// parallelReads bounds one round's calls in flight.
const parallelReads = 4

// sweep makes the calls of one round of backlog reads.
type sweep struct {
	group    *group
	subjects map[string]*subject
	began    time.Time
	client   Temporal
	round    schedule.Round
	// readDeployment calls Temporal once at most.
	readDeployment func() (*evidence.DeploymentRead, error)
	err            error // the first failure
}

// priorityFunc says how urgently to read a version, and whether to read it at all.
type priorityFunc func(schedule.Subject) (budget.Priority, bool)

func always(priority budget.Priority) priorityFunc {
	return func(schedule.Subject) (budget.Priority, bool) { return priority, true }
}

// sweep renews the backlogs of all versions.
func (g *group) sweep(ctx context.Context) error {
	views, subjects := g.snapshot()
	s, err := g.beginSweep(ctx, views, subjects)
	if err != nil {
		return err
	}
	s.readQueues(ctx, schedule.QueuesOf(views))
	var rerouted bool
	g.routedAt, rerouted = s.round.Routing(g.routedAt)
	first, sleepers := s.round.Split(views, rerouted)
	s.readVersions(ctx, first, func(v schedule.Subject) (budget.Priority, bool) { return s.round.FirstPriority(v), true })
	s.readVersions(ctx, sleepers, func(v schedule.Subject) (budget.Priority, bool) { return s.round.SleeperPriority(time.Now(), v) })
	return s.err
}

// readNewVersions gives new triggers their first answer without waiting for the next sweep.
// Old builds that the budget had no room for come back here until they have had their turn.
func (g *group) readNewVersions(ctx context.Context) error {
	views, subjects := g.snapshot()
	first, old := schedule.SplitUnread(views)
	s, err := g.beginSweep(ctx, slices.Concat(first, old), subjects)
	if err != nil {
		return err
	}
	s.readVersions(ctx, first, always(budget.Routine))
	s.readVersions(ctx, old, always(s.round.OldBuildPriority()))
	if views, _ = g.snapshot(); slices.ContainsFunc(views, schedule.Subject.AwaitsBulkRead) {
		g.mu.Lock()
		g.backlogs.asked = true
		g.mu.Unlock()
	}
	if g.routedAt == nil {
		g.routedAt, _ = s.round.Routing(nil) // Or the first sweep would take it for a change, and read every version again.
	}
	return s.err
}

// beginSweep counts a failure to dial as a failed read of each of views.
func (g *group) beginSweep(ctx context.Context, views []schedule.Subject, subjects map[string]*subject) (*sweep, error) {
	client, err := g.dial(ctx)
	s := &sweep{group: g, subjects: subjects, began: time.Now(), client: client, round: schedule.NewRound()}
	if err != nil {
		g.update(s.subjectsOf(views), func(now time.Time, v *subject) {
			v.sample = v.sample.WithVersion(now, g.options.Interval, evidence.VersionRead{Err: err})
		})
		return nil, err
	}
	s.readDeployment = sync.OnceValues(func() (read *evidence.DeploymentRead, err error) {
		ctx, cancel := context.WithTimeout(ctx, stageTimeout)
		defer cancel()
		read = &evidence.DeploymentRead{}
		if read.Deployment, err = client.DescribeDeployment(ctx, g.key.name); err == nil {
			read.Capabilities, err = client.Capabilities(ctx)
		}
		return read, err
	})
	return s, nil
}

func (s *sweep) readQueues(ctx context.Context, ids []temporal.QueueID) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	ids = s.round.Missing(ids)
	reads := make([]evidence.QueueRead, len(ids))
	inParallel(len(ids), func(i int) { reads[i].Queue, reads[i].Err = s.client.DescribeQueue(ctx, ids[i], temporal.WithStats) })
	for i, id := range ids {
		s.round.Queues[id], s.err = reads[i], cmp.Or(s.err, reads[i].Err)
	}
}

// readVersions reads those of views that priorityOf selects, and publishes a new sample for all.
func (s *sweep) readVersions(ctx context.Context, views []schedule.Subject, priorityOf priorityFunc) {
	stage, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	reads := make([]*evidence.VersionRead, len(views))
	inParallel(len(views), func(i int) {
		if priority, ok := priorityOf(views[i]); ok {
			reads[i] = s.readVersion(stage, &views[i], priority)
		}
	})
	byBuildID := map[string]*evidence.VersionRead{}
	for i, read := range reads {
		if read != nil {
			byBuildID[views[i].BuildID], s.err = read, cmp.Or(s.err, read.Err)
			s.readQueues(ctx, slices.SortedFunc(maps.Keys(read.Version.Queues), temporal.QueueID.Compare))
			s.round.Claim(read.Version)
			declared := views[i].DeclaredQueuesDue(read.Version.Status)
			s.readQueues(ctx, declared)
			for _, id := range declared {
				read.Err = cmp.Or(read.Err, s.round.Queues[id].Err)
			}
			read.Declared = declared
		}
	}
	s.group.update(s.subjectsOf(views), func(now time.Time, v *subject) { s.publish(now, v, byBuildID[v.buildID]) })
}

// readVersion returns nil if there was no budget to spare.
func (s *sweep) readVersion(ctx context.Context, v *schedule.Subject, priority budget.Priority) *evidence.VersionRead {
	var read evidence.VersionRead
	read.Version, read.Err = s.client.DescribeVersion(budget.WithPriority(ctx, priority), v.DeploymentName, v.BuildID, temporal.WithStats)
	if priority.Optional() && (errors.Is(read.Err, budget.ErrSpent) || ctx.Err() != nil) {
		return nil
	}
	if read.Err == nil && v.NeedsDeployment(read.Version.Status) {
		read.Deployment, read.Err = s.readDeployment()
	}
	return &read
}

// publish updates one version. read is nil if the version itself was not read.
func (s *sweep) publish(now time.Time, v *subject, read *evidence.VersionRead) {
	interval := s.group.options.Interval
	switch {
	case read != nil:
		v.sample, v.readDue = v.sample.WithVersion(now, interval, *read), read.Err != nil
		if read.Err == nil {
			v.sample = v.sample.WithPollers(s.round.Queues).WithDeclaredQueues(read.Declared, s.round.Queues)
		}
	case v.sample.Seen.Version.Began():
		v.sample = v.sample.WithUnchangedBacklogs(s.began, now, interval).WithPollers(s.round.Queues)
	}
}

func (s *sweep) subjectsOf(views []schedule.Subject) []*subject {
	subjects := make([]*subject, len(views))
	for i := range views {
		subjects[i] = s.subjects[views[i].BuildID]
	}
	return subjects
}

// inParallel calls f with 0 to n-1, begun in that order. The caller's goroutine is one of the readers.
func inParallel(n int, f func(i int)) {
	var taken atomic.Int64
	read := func() {
		for i := taken.Add(1); i <= int64(n); i = taken.Add(1) {
			f(int(i - 1))
		}
	}
	var others sync.WaitGroup
	for range min(n, parallelReads) - 1 {
		others.Go(read)
	}
	read()
	others.Wait()
}
