package sizing

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

const (
	podStart         = 2 * time.Second
	sidecarHeartbeat = 3 * time.Second
	// sidecarPoll is how long a poll through the sidecar stays open.
	sidecarPoll = 10 * time.Second
)

// job is a workflow task that takes no time, and then one activity.
type job struct {
	at, duration time.Duration
	// queuedAt is when its present task began to wait, and startedAt when its latest attempt began.
	queuedAt, startedAt time.Time
	attempts            int
}

type pod struct {
	name     string
	upAt     time.Time
	running  []*job
	stopping bool
	// pollsUntil is when the last poll of a draining pod ends, unless it brings a task before.
	pollsUntil time.Time
	cost       int32
	finished   int64
	heartbeat  temporal.Heartbeat
}

// queue is one backlog, with the figures that Temporal keeps of it.
type queue struct {
	waiting           []*job
	added, dispatched []time.Time
	cached            temporal.Stats
	cachedAt          time.Time
}

func (q *queue) add(j *job) {
	j.queuedAt = time.Now()
	q.waiting, q.added = append(q.waiting, j), append(q.added, j.queuedAt)
}

func (q *queue) take() (j *job) {
	j, q.waiting, q.dispatched = q.waiting[0], q.waiting[1:], append(q.dispatched, time.Now())
	return j
}

func (q *queue) stats() temporal.Stats {
	if time.Since(q.cachedAt) < temporal.StatsCacheLife {
		return q.cached
	}
	rate := func(times *[]time.Time) float64 {
		*times = slices.DeleteFunc(*times, func(t time.Time) bool { return time.Since(t) > temporal.RateWindow })
		return float64(len(*times)) / temporal.RateWindow.Seconds()
	}
	q.cached, q.cachedAt = temporal.Stats{Backlog: int64(len(q.waiting)), AddRate: rate(&q.added), DispatchRate: rate(&q.dispatched)}, time.Now()
	if len(q.waiting) > 0 {
		q.cached.BacklogAge = time.Since(q.waiting[0].queuedAt)
	}
	return q.cached
}

// plant is a queue of jobs, and the pods of one Deployment that work on it.
type plant struct {
	mode
	slots  int
	random *rand.Rand

	workflows, activities queue
	pods                  []*pod
	made                  int
	// listed holds the latest heartbeat of each pod of the last five minutes.
	listed []temporal.Heartbeat
}

func (p *plant) step() {
	for _, pod := range p.pods {
		before := len(pod.running)
		pod.running = slices.DeleteFunc(pod.running, func(j *job) bool { return time.Since(j.startedAt) >= j.duration })
		pod.finished += int64(before - len(pod.running))
		p.report(pod)
	}
	p.pods = slices.DeleteFunc(p.pods, (*pod).done)
	for len(p.workflows.waiting) > 0 && len(p.polling(false)) > 0 {
		p.activities.add(p.workflows.take())
	}
	for free := p.polling(true); len(p.activities.waiting) > 0 && len(free) > 0; free = p.polling(true) {
		j, pod := p.activities.take(), free[p.random.IntN(len(free))]
		j.startedAt, j.attempts, pod.running = time.Now(), j.attempts+1, append(pod.running, j)
		pod.pollsUntil = time.Time{}
	}
}

func (p *pod) takesTasks() bool {
	return time.Now().After(p.upAt) && (!p.stopping || time.Now().Before(p.pollsUntil))
}

func (p *pod) done() bool { return p.stopping && len(p.running) == 0 && !p.takesTasks() }

func (p *plant) serving() []*pod {
	return slices.DeleteFunc(slices.Clone(p.pods), func(pod *pod) bool { return pod.stopping })
}

func (p *plant) polling(needsSlot bool) []*pod {
	return slices.DeleteFunc(slices.Clone(p.pods), func(pod *pod) bool { return !pod.takesTasks() || (needsSlot && len(pod.running) >= p.slots) })
}

// report sends the pod's heartbeat if one is due. An SDK sends its last when it is told to stop.
func (p *plant) report(pod *pod) {
	last, period := pod.heartbeat, temporal.MaxHeartbeatInterval
	if p.sidecar {
		period = sidecarHeartbeat
	}
	changed := last.Stopped != pod.stopping || pod.done()
	if time.Now().Before(pod.upAt) || (time.Since(last.SentAt) < period && !changed) || (last.Stopped && !p.sidecar) {
		return
	}
	pod.heartbeat = temporal.Heartbeat{
		Origin: temporal.Origin{Identity: "1@" + pod.name, Host: pod.name}, Key: pod.name, TaskQueue: queueName, Stopped: pod.stopping,
		StartedAt: pod.upAt, SentAt: time.Now(), Tasks: pod.finished, NewTasks: pod.finished - last.Tasks,
		Activity: temporal.Slots{Used: int64(len(pod.running)), Total: int64(p.slots), NotPolling: len(pod.running) >= p.slots},
	}
	if !last.SentAt.IsZero() {
		pod.heartbeat.Interval = time.Since(last.SentAt)
	}
	if p.sidecar {
		pod.heartbeat.SDK.Name = temporal.SidecarSDK
	}
	p.listed = append(slices.DeleteFunc(p.listed, func(h temporal.Heartbeat) bool { return h.Key == pod.name || time.Since(h.SentAt) > 5*time.Minute }), pod.heartbeat)
}

// resize acts as a ReplicaSet does, which removes the cheapest pods, and of those the newest.
func (p *plant) resize(replicas int) {
	for len(p.serving()) < replicas {
		p.made++
		p.pods = append(p.pods, &pod{name: fmt.Sprintf("worker-5d8f7c6b9-%s", suffix(p.made)), upAt: time.Now().Add(podStart)})
	}
	serving := p.serving()
	slices.Reverse(serving)
	slices.SortStableFunc(serving, func(a, b *pod) int { return int(a.cost - b.cost) })
	for _, pod := range serving[:len(serving)-replicas] {
		if p.sidecar && len(pod.running) < p.slots {
			pod.pollsUntil = time.Now().Add(time.Duration(p.random.Int64N(int64(sidecarPoll))))
		}
		if pod.stopping = true; !p.drains {
			for _, j := range pod.running {
				p.activities.add(j)
			}
			pod.running = nil
		}
	}
}

// suffix spells a number as the end of a pod's name.
func suffix(n int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz"
	var text [5]byte
	for i := range text {
		text[i], n = alphabet[n%len(alphabet)], n/len(alphabet)
	}
	return string(text[:])
}
