package schedule

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// unusedQueuePeriod is how often a backlog for Nexus or sessions is read that has never had a task or a poller. Few have.
const unusedQueuePeriod = 15 * time.Second

// QueuesDue returns the backlogs to read of a subject that is a set of queues, and how urgently.
func QueuesDue(now time.Time, v Subject) ([]temporal.QueueID, budget.Priority) {
	ids, priority := v.QueueIDs(), budget.Routine
	if v.WantsPods {
		priority = budget.Urgent
	}
	// Work on one backlog can be the start of a session.
	if now.Sub(v.AllQueuesReadAt) >= unusedQueuePeriod || v.ShowsWork() {
		return ids, priority
	}
	return slices.DeleteFunc(ids, func(id temporal.QueueID) bool {
		used := slices.ContainsFunc(v.Queues, func(q evidence.Queue) bool { return q.QueueID == id && q.Used })
		return !used && (id.Type == temporal.Nexus || id.IsForSessions())
	}), priority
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
