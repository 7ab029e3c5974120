package policy

import (
	"slices"
	"strings"
	"time"
)

const (
	// maxHeartbeatInterval is the SDKs' default, and the longest that they allow.
	maxHeartbeatInterval = time.Minute
	// heartbeatSlack covers delivery and the time between two reads.
	heartbeatSlack = 15 * time.Second
	// dispatchMargin is the least by which a queue's LastDispatch lies after the task itself.
	dispatchMargin = 5 * time.Second
)

// Worker is the latest heartbeat of one SDK worker. A process runs one for each task queue.
type Worker struct {
	Key       string
	Identity  string
	Host      string
	Process   string
	TaskQueue string
	Stopped   bool

	StartedAt   time.Time
	HeartbeatAt time.Time
	// doubt is how much older than HeartbeatAt the heartbeat must be taken to be, as a sign of idleness.
	doubt time.Duration
	// Interval is the time since the heartbeat before. It is zero in the first
	// one, which is sent before the worker takes any task.
	Interval time.Duration

	Workflow, Activity, Nexus, LocalActivity Slots
	// LastWorked is the latest heartbeat that reported finished tasks. Tasks on
	// sticky queues and eager activities show nowhere else.
	LastWorked time.Time
	// ResumedAt is when heartbeats could be read again after an outage that the worker was alive before.
	ResumedAt time.Time
}

// Slots counts a worker's slots for one kind of task.
type Slots struct {
	Used int64
	// Total is zero where the worker has no fixed number.
	Total int64
}

// ArrivedBetween dates a heartbeat that one list lacked and the next one held.
// The worker's clock may be wrong either way, so the heartbeat counts as late
// for whether the worker lives, and as early for whether it is idle.
func (w Worker) ArrivedBetween(lastList, now time.Time) Worker {
	w.HeartbeatAt = later(w.HeartbeatAt, later(lastList, now.Add(-w.interval())))
	if w.HeartbeatAt.After(now) {
		w.HeartbeatAt = now
	}
	w.doubt = max(w.HeartbeatAt.Sub(lastList)-dispatchMargin, 0)
	return w
}

// heardAfter reports whether the latest heartbeat is known to be newer than t.
func (w Worker) heardAfter(t time.Time) bool { return w.HeartbeatAt.Add(-w.doubt).After(t) }

// Busy reports whether the worker was running a task at its latest heartbeat.
func (w Worker) Busy() bool {
	return w.Workflow.Used+w.Activity.Used+w.Nexus.Used+w.LocalActivity.Used > 0
}

// Alive reports whether the worker is taken to be running. Temporal lists a
// killed worker as running for minutes, so two missed heartbeats decide.
func (w Worker) Alive(now time.Time) bool {
	return !w.Stopped && now.Before(w.presumedDeadAt())
}

func (w Worker) presumedDeadAt() time.Time {
	return later(w.HeartbeatAt.Add(2*w.interval()), w.ResumedAt.Add(maxHeartbeatInterval)).Add(heartbeatSlack)
}

// interval is the time until the next heartbeat is due.
func (w Worker) interval() time.Duration {
	if w.Interval <= 0 {
		return maxHeartbeatInterval
	}
	return min(w.Interval, maxHeartbeatInterval)
}

func (w Worker) slots(t QueueType) Slots {
	switch t {
	case Workflow:
		return w.Workflow
	case Activity:
		return w.Activity
	default:
		return w.Nexus
	}
}

// isPodName knows the names that a ReplicaSet gives its pods: a hash and five
// random characters, or 63 characters where the hash was cut.
func isPodName(name string) bool {
	const alphabet = "bcdfghjklmnpqrstvwxz23456789"
	stem := strings.TrimRight(name, alphabet)
	if random := len(name) - len(stem); random != 5 || len(name) == 63 {
		return len(name) == 63 && random >= 5
	}
	stem, dashed := strings.CutSuffix(stem, "-")
	deployment := strings.TrimRight(stem, alphabet)
	hash := len(stem) - len(deployment)
	return dashed && hash >= 5 && hash <= 10 && len(deployment) > 1 && strings.HasSuffix(deployment, "-")
}

// podKey is the same for all workers of one pod. The host name is the pod's
// name, except on the host's network: there each process counts as a pod, since
// counting too few pods would stop running work.
func podKey(host, process string) string {
	if isPodName(host) {
		return host
	}
	return host + "/" + process
}

// pod is the live workers of one pod.
type pod []Worker

func (p pod) busy() bool { return slices.ContainsFunc(p, Worker.Busy) }

// unheardSince reports whether the pod may have taken a task at t that its heartbeats do not show yet.
func (p pod) unheardSince(t time.Time) bool {
	return slices.ContainsFunc(p, func(w Worker) bool { return !w.heardAfter(t) })
}

// justStarted reports whether the pod has sent only the heartbeat that precedes its first task.
func (p pod) justStarted() bool {
	return slices.ContainsFunc(p, func(w Worker) bool { return w.Interval == 0 })
}

// livePods returns the pods that serve a selected queue. It keeps all of their
// workers: work on any other queue dies with the pod too.
func livePods(workers []Worker, settings Settings) []pod {
	var pods []pod
	index := map[string]int{}
	for _, w := range workers {
		key := podKey(w.Host, w.Process)
		i, ok := index[key]
		if !ok {
			i, index[key] = len(pods), len(pods)
			pods = append(pods, nil)
		}
		pods[i] = append(pods[i], w)
	}
	return slices.DeleteFunc(pods, func(p pod) bool {
		return !slices.ContainsFunc(p, func(w Worker) bool { return settings.selectsName(w.TaskQueue) })
	})
}
