package evidence

import (
	"maps"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// youngVersion is the age up to which a version that is seen for the first time may still be registering queues.
const youngVersion = 10 * time.Minute

// VersionRead is the result of reading one version.
type VersionRead struct {
	Version temporal.Version
	// Deployment is nil unless a trigger has to guess whether the version is a target.
	Deployment *DeploymentRead
	// Declared are the queues that were read in place of its own, if it has none.
	Declared []temporal.QueueID
	Err      error
}

// DeploymentRead tells a new build from one that was rolled back.
type DeploymentRead struct {
	temporal.Deployment
	Capabilities temporal.Capabilities
}

// backlogLife is how long statistics are acted on, given the pause between two rounds of reads.
func backlogLife(interval time.Duration) time.Duration { return 2*interval + 10*time.Second }

// WithVersion takes in a read of the version. interval is the pause between two rounds of reads.
func (s Sample) WithVersion(now time.Time, interval time.Duration, read VersionRead) Sample {
	if read.Err != nil {
		s.Seen.Version, s.Seen.Backlogs = s.Seen.Version.failed(read.Err), s.Seen.Backlogs.failed(read.Err)
		return s
	}
	next := s
	if gap := s.Seen.Version.gapUntil(now); gap.Unreachable && s.outageMayHideWorkers(now) {
		next.Outage = gap
	}
	var grew bool
	if next.Queues, grew = s.advanceQueues(now, s.Queues, read.Version); grew {
		next.QueuesGrewAt = now
	}
	next.Version = s.versionOf(read)
	expires := now.Add(backlogLife(interval))
	next.Seen.Version, next.Seen.Backlogs = s.Seen.Version.extended(now, expires), s.Seen.Backlogs.extended(now, expires)
	return next
}

// WithUnchangedBacklogs takes in a round that began at the given time, and whose sums gave no reason to read the version.
func (s Sample) WithUnchangedBacklogs(began, now time.Time, interval time.Duration) Sample {
	// Such a version has no pod that an old answer could take. So when the budget makes rounds slow, its answer lasts until the next.
	s.Seen.Backlogs = s.Seen.Backlogs.extended(now, now.Add(backlogLife(interval)+2*now.Sub(began)))
	return s
}

func (s Sample) versionOf(read VersionRead) Version {
	status := read.Version.Status
	v := Version{
		Status: status, CreatedAt: read.Version.CreatedAt,
		WasCurrent: s.Version.WasCurrent || status == temporal.Current,
		Deleted:    status == temporal.NotRegistered && (s.Version.Deleted || !s.Version.CreatedAt.IsZero()),
	}
	if d := read.Deployment; d != nil {
		v.CurrentCreatedAt = d.Summary(d.Routing.Current).CreatedAt
		v.WasCurrent = v.WasCurrent || d.Summary(s.BuildID).WasCurrent
		v.WasCurrentUnsupported = !v.WasCurrent && !d.Capabilities.RecordsLastCurrent
	}
	return v
}

// advanceQueues returns the version's queues in order, and whether it has just registered one.
func (s Sample) advanceQueues(now time.Time, before []Queue, version temporal.Version) (queues []Queue, grew bool) {
	first, gap := !s.Seen.Backlogs.Began(), s.Seen.Backlogs.gapUntil(now)
	// In a long gap with no worker there was nobody to take a task, and a new one would show as a poller.
	mayHaveMissedTasks := !first && (gap.Failed || (gap.long() && s.ShowsLife()))
	for _, id := range slices.SortedFunc(maps.Keys(version.Queues), temporal.QueueID.Compare) {
		q, stats := Queue{QueueID: id}, version.Queues[id]
		if i := slices.IndexFunc(before, func(q Queue) bool { return q.QueueID == id }); i >= 0 {
			q = before[i]
		} else if !first || now.Sub(version.CreatedAt) < youngVersion {
			grew = true
		}
		if mayHaveMissedTasks || !stats.Quiet() {
			q.LastDispatch = now
		}
		if mayHaveMissedTasks || stats.BacklogAge >= time.Second || (q.Quiet() && !stats.Quiet()) {
			q.LastSurge = now
		}
		q.Stats = stats
		queues = append(queues, q)
	}
	return queues, grew
}
