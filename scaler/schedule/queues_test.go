package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func TestShortBudgetReadsOnlyTheMainBacklogsOfIdlePods(t *testing.T) {
	now := time.Now()
	idlePod := []evidence.Worker{{HeartbeatAt: now, Heartbeat: temporal.Heartbeat{TaskQueue: "jobs"}}}
	for name, c := range map[string]struct {
		workers        []evidence.Worker
		took, sinceAll time.Duration
		waiting        int64
		want           int
	}{
		"a quick round, between two of all":    {workers: idlePod, sinceAll: 5 * time.Second, want: 3},
		"a quick round of all":                 {workers: idlePod, sinceAll: 20 * time.Second, want: 4},
		"a slow round":                         {workers: idlePod, took: 8 * time.Second, sinceAll: 50 * time.Second, want: 2},
		"a slow round, long after one of all":  {workers: idlePod, took: 8 * time.Second, sinceAll: 3 * time.Minute, want: 4},
		"a slow round with work":               {workers: idlePod, took: 8 * time.Second, waiting: 1, want: 4},
		"a slow round with no pod to show any": {took: 8 * time.Second, sinceAll: 20 * time.Second, want: 4},
	} {
		s := evidence.New(now, temporal.Subject{TaskQueues: []string{"jobs"}})
		s.Workers, s.Seen.Workers.Until, s.RoundTook, s.AllQueuesReadAt = c.workers, now, c.took, now.Add(-c.sinceAll)
		s.Queues = []evidence.Queue{{QueueID: temporal.QueueID{Name: "jobs", Type: temporal.Nexus}, Used: true, Stats: temporal.Stats{Backlog: c.waiting}}}
		ids, _ := QueuesDue(now, Subject{Sample: s})
		require.Len(t, ids, c.want, name)
	}
}
