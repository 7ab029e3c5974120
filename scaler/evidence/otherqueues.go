package evidence

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// maxOtherQueues bounds the reads for pods that each have a queue of their own.
const maxOtherQueues = 100

// OtherQueueIDs returns the backlogs that the pods of a set of queues serve beside it. A task
// from one dies with its pod too, and no heartbeat shows it for a minute. A sidecar would finish it.
func (s Sample) OtherQueueIDs() []temporal.QueueID {
	var names []string
	for _, w := range s.LiveWorkers() {
		if !w.SDK.IsSidecar() && !slices.Contains(s.TaskQueues, w.TaskQueue) {
			names = append(names, w.TaskQueue)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	var ids []temporal.QueueID
	for _, name := range names[:min(len(names), maxOtherQueues)] {
		ids = append(ids, temporal.QueueID{Name: name, Type: temporal.Workflow}, temporal.QueueID{Name: name, Type: temporal.Activity})
	}
	return ids
}

// withOtherQueues takes in their reads. A backlog that none of our workers polls counts as quiet.
func (s Sample) withOtherQueues(now time.Time, reads map[temporal.QueueID]QueueRead) Sample {
	others := temporal.Version{Queues: map[temporal.QueueID]temporal.Stats{}}
	for _, id := range s.OtherQueueIDs() {
		others.Queues[id] = temporal.Stats{}
		if slices.ContainsFunc(reads[id].Pollers, s.isOwnPoller) {
			others.Queues[id] = s.shareOf(reads[id])
		}
	}
	s.OtherQueues, _ = s.advanceQueues(now, s.OtherQueues, others)
	return s
}

func (s Sample) isOwnPoller(p temporal.Poller) bool {
	return slices.ContainsFunc(s.Workers, func(w Worker) bool { return w.Identity == p.Identity })
}
