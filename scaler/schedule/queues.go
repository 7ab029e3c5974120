package schedule

import (
	"hash/crc32"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

const (
	// unusedQueuePeriod is how often a backlog for Nexus or sessions is read that has never had a task or a poller. Few have.
	unusedQueuePeriod = 15 * time.Second
	// slowRound is how long a round takes when it has to wait for the budget.
	slowRound = 3 * time.Second
)

// QueuesDue returns the backlogs to read of a subject that is a set of queues, and how urgently.
func QueuesDue(now time.Time, v Subject) ([]temporal.QueueID, budget.Priority) {
	ids, priority := v.QueueIDs(), budget.Routine
	if v.WantsPods {
		priority = budget.Urgent
	}
	// Idle pods need a round every 20 s. A short budget gives that only to the main backlogs, and heartbeats show the rest of their work.
	period, thrifty := unusedQueuePeriod, v.RoundTook >= slowRound && len(v.LiveWorkers()) > 0
	if thrifty {
		period = thriftyPeriod(v.TaskQueues[0])
	}
	// While the subject's own queues have work, no pod is known to be idle anyway.
	if !v.ShowsWork() {
		ids = append(ids, v.OtherQueueIDs()...)
	}
	// Work on one backlog can be the start of a session.
	if now.Sub(v.AllQueuesReadAt) >= period || v.ShowsWork() {
		return ids, priority
	}
	return slices.DeleteFunc(ids, func(id temporal.QueueID) bool {
		used := slices.ContainsFunc(v.Queues, func(q evidence.Queue) bool { return q.QueueID == id && q.Used })
		return (id.Type == temporal.Nexus && (thrifty || !used)) || (id.IsForSessions() && !used)
	}), priority
}

// thriftyPeriod is one to three minutes. It differs between queues, so that their longer rounds do not all come at once.
func thriftyPeriod(taskQueue string) time.Duration {
	return time.Minute + time.Duration(crc32.ChecksumIEEE([]byte(taskQueue))%120)*time.Second
}

// DeclaredQueuesDue returns the backlogs to read for a version that was just found to have the given
// status. One that is not registered has none of its own, but tasks may wait for it on those that its triggers name.
func (v Subject) DeclaredQueuesDue(status temporal.Status) (ids []temporal.QueueID) {
	if status != temporal.NotRegistered {
		return nil
	}
	for _, name := range v.DeclaredQueues {
		ids = append(ids, temporal.QueueID{Name: name, Type: temporal.Workflow}, temporal.QueueID{Name: name, Type: temporal.Activity})
	}
	return ids
}
