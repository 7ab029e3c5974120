package evidence

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// QueueIDs returns every backlog of a subject that is a set of queues.
func (s Sample) QueueIDs() []temporal.QueueID {
	var ids []temporal.QueueID
	for _, name := range s.TaskQueues {
		ids = append(ids,
			temporal.QueueID{Name: name, Type: temporal.Workflow}, temporal.QueueID{Name: name, Type: temporal.Activity},
			temporal.QueueID{Name: name, Type: temporal.Nexus}, temporal.SessionQueueOf(name))
	}
	return ids
}

// WithQueues takes in a round of reads, begun at the given time, of a subject that is
// a set of queues. A backlog that the round has left out counts as quiet.
func (s Sample) WithQueues(began, now time.Time, interval time.Duration, reads map[temporal.QueueID]QueueRead) Sample {
	all, complete := temporal.Version{Status: temporal.Unversioned, Queues: map[temporal.QueueID]temporal.Stats{}}, true
	for _, id := range slices.Concat(s.QueueIDs(), s.OtherQueueIDs()) {
		if err := reads[id].Err; err != nil {
			return s.WithVersion(now, interval, VersionRead{Err: err})
		}
	}
	for _, id := range s.QueueIDs() {
		read, wasRead := reads[id]
		all.Queues[id], complete = s.shareOf(read), complete && wasRead
	}
	s = s.withOtherQueues(now, reads).WithVersion(now, interval, VersionRead{Version: all}).WithPollers(reads)
	if s.RoundTook = now.Sub(began); complete {
		s.AllQueuesReadAt = now
	}
	if !s.ShowsLife() {
		s = s.WithUnchangedBacklogs(began, now, interval)
	}
	return s
}

func (s Sample) shareOf(read QueueRead) temporal.Stats {
	if s.UnversionedOnly {
		return read.Unversioned
	}
	return read.Sum
}

// WithDeclaredQueues takes in the sums of the queues that a version's triggers name. They matter only while it is not registered.
func (s Sample) WithDeclaredQueues(ids []temporal.QueueID, reads map[temporal.QueueID]QueueRead) Sample {
	s.Declared = nil
	for _, id := range ids {
		if sum := reads[id].Sum; sum.Waiting() > 0 && s.Version.Status == temporal.NotRegistered {
			s.Declared = append(s.Declared, Queue{QueueID: id, Stats: sum})
		}
	}
	return s
}

// UsesSessions reports whether the workers serve the Go SDK's sessions. Their heartbeats
// then cannot show that no activity runs, since three parts of a worker overwrite one count.
func (s Sample) UsesSessions() bool {
	return slices.ContainsFunc(s.Queues, func(q Queue) bool { return q.IsForSessions() && (q.Used || s.IsVersion()) })
}

// MayHaveLostItsVersion reports whether a trigger that names no version may have been meant to.
// KEDA drops a FromEnv key whose variable is empty, which only the ScaledObject itself would show.
func (s Sample) MayHaveLostItsVersion() bool {
	return !s.IsVersion() && !s.UnversionedOnly && s.Pool.State == PoolUnreadable &&
		slices.ContainsFunc(s.Queues, func(q Queue) bool { return q.Versioned })
}
