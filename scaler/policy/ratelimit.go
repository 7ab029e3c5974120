package policy

import (
	"math"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// nearLimit is the share of a rate limit that workers with free slots are expected to reach. Temporal divides
// the limit among a queue's partitions, so one such worker gets only 60 to 90% of it, and less from a busy server.
const nearLimit = 1.0 / 3

// startable returns how many of a queue's waiting tasks more pods could start.
//
// Under a rate limit that is none, until the pods there are have had time to reach the limit and
// have not. Then it is what they fall short by in a window: 27 tasks, if they take 0.1 a second of 1.
func (in inputs) startable(q evidence.Queue) int64 {
	if q.RateLimit == 0 {
		return q.Waiting()
	}
	// The rate is an average over a window, of which only a part may have had both tasks and workers.
	served := min(q.BacklogAge, in.longestUp()) - 2*temporal.StatsCacheLife
	reachable := q.RateLimit * min(served.Seconds()/temporal.RateWindow.Seconds(), 1)
	if !in.allFull(q) {
		reachable *= nearLimit
	}
	return min(q.Waiting(), int64(max(reachable-q.TotalDispatchRate, 0)*temporal.RateWindow.Seconds()))
}

// allFull reports whether there are workers, and all of them take no more tasks from a queue.
func (in inputs) allFull(q evidence.Queue) bool {
	return len(in.pods) > 0 && in.pollerPods == 0 && !in.anyWorker(func(w evidence.Worker) bool {
		return w.TaskQueue == q.Name && (w.SlotsFor(q.Type).Used == 0 || !w.SlotsFor(q.Type).NotPolling)
	})
}

// longestUp returns for how long some worker has run. One without heartbeats does not tell, and counts as old.
func (in inputs) longestUp() (longest time.Duration) {
	if in.pollerPods > 0 {
		return math.MaxInt64
	}
	for _, p := range in.pods {
		longest = max(longest, in.now.Sub(p[0].UpSince))
	}
	return longest
}

// rateLimited keeps one pod for tasks that only a rate limit holds back.
func (in inputs) rateLimited() need {
	for _, q := range in.queues {
		if q.Waiting() > 0 && in.startable(q) == 0 {
			return because(1, ReasonRateLimited, "waiting tasks: %d, but %q is limited to %g a second, so more pods would not start them sooner",
				q.Waiting(), q.Name, q.RateLimit)
		}
	}
	return need{}
}
