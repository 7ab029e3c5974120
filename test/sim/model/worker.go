package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Worker is one run of a pod's container.
type Worker struct {
	Pod, BuildID string
	// Owner names the pod's Deployment.
	Owner string
	// Running are the workflows whose tasks it holds.
	Running []*Workflow

	deployment *Deployment
	serial     int
	queues     []string
	slots      int
	sdk        temporal.SDK
	// queueRate is the limit that it asks for on each of its queues, or 0.
	queueRate float64
	startedAt time.Time
	pollsFrom map[string]time.Time // by queue, for one that is late

	crashes, diesAfterPoll, failsGate, failsJobs, failsActivities, panics, silent, activitiesOnly bool

	// backOff is how much longer it waits, once Temporal is up, before it polls again.
	backOff  time.Duration
	polled   bool
	polls    map[string]*poller
	lastBeat map[string]temporal.Heartbeat
	beatAt   map[string]time.Time
	finished map[string]int64
	// freedSlot holds the queues on which it has finished a task since it last took one.
	freedSlot map[string]bool
}

// poller and heartbeat outlive their worker.
type poller struct {
	queue, identity, buildID string
	// at is when it last polled for any kind of task. A worker with no free slot does not poll for activities.
	at, forActivitiesAt time.Time
	activitiesOnly      bool
}

// lastPoll is zero for a kind of task that it has never polled for.
func (p *poller) lastPoll(kind temporal.QueueType) time.Time {
	if kind == temporal.Activity {
		return p.forActivitiesAt
	} else if p.activitiesOnly {
		return time.Time{}
	}
	return p.at
}

type heartbeat struct {
	temporal.Heartbeat
	at time.Time
}

func (d *Deployment) connect(w *Worker) {
	d.temporal.serial++
	w.deployment, w.serial, d.Workers = d, d.temporal.serial, append(d.Workers, w)
	w.polls, w.lastBeat, w.beatAt, w.finished = map[string]*poller{}, map[string]temporal.Heartbeat{}, map[string]time.Time{}, map[string]int64{}
	w.freedSlot = map[string]bool{}
}

// identity is the same for every run of one pod's container.
func (w *Worker) identity() string { return "1@" + w.Pod + "@" }

// Serves reports whether the worker takes tasks from a queue, when it has a slot.
func (w *Worker) Serves(queue string) bool {
	return !w.diesAfterPoll && w.listens(queue)
}

func (w *Worker) listens(queue string) bool {
	return slices.Contains(w.queues, queue) && !time.Now().Before(w.pollsFrom[queue])
}

func (w *Worker) used(queue string) (n int) {
	for _, workflow := range w.Running {
		if workflow.Queue == queue {
			n++
		}
	}
	return n
}

func (w *Worker) full(queue string) bool { return w.used(queue) >= w.slots }

func (w *Worker) tick() {
	w.Running = slices.DeleteFunc(w.Running, func(workflow *Workflow) bool {
		done := w.failsActivities || time.Since(workflow.RunningSince) >= workflow.Duration
		if done {
			w.finished[workflow.Queue]++
			w.freedSlot[workflow.Queue] = true
			w.deployment.finishTask(workflow, w)
			delete(w.polls, workflow.Queue)
		}
		return done
	})
	for _, queue := range w.queues {
		if !w.listens(queue) {
			continue
		}
		if time.Since(w.beatAt[queue]) >= heartbeatInterval {
			w.beat(queue, false)
		}
		// A poll is noted only when it begins.
		if p := w.polls[queue]; w.backOff == 0 && (p == nil || time.Since(p.at) >= w.deployment.temporal.timings.LongPoll) {
			w.poll(queue)
		}
	}
	w.backOff = max(w.backOff-Step, 0)
}

// tickCutOff passes a step while Temporal is down. A heartbeat that is due is lost, and not sent again.
func (w *Worker) tickCutOff() {
	// Each is at another point of its pause when the outage ends.
	w.backOff = min(w.backOff+Step, MaxPollBackOff*time.Duration(w.serial%3)/2)
	for queue, at := range w.beatAt {
		if time.Since(at) >= heartbeatInterval {
			w.beatAt[queue] = time.Now()
		}
	}
}

func (w *Worker) poll(queue string) {
	if w.activitiesOnly && w.full(queue) {
		return
	}
	d, identity := w.deployment, w.identity()
	if w.BuildID != "" {
		d.Register(w.BuildID, queue)
	}
	i := slices.IndexFunc(d.pollers, func(p *poller) bool { return p.queue == queue && p.identity == identity })
	if i < 0 {
		i, d.pollers = len(d.pollers), append(d.pollers, &poller{queue: queue, identity: identity, buildID: w.BuildID, activitiesOnly: w.activitiesOnly})
	}
	p := d.pollers[i]
	if p.at = time.Now(); !w.full(queue) {
		p.forActivitiesAt, d.rateLimits[queue] = p.at, w.queueRate
	}
	w.polls[queue], w.polled = p, true
}

func (w *Worker) beat(queue string, stopped bool) {
	d, skew := w.deployment, w.deployment.temporal.WorkerSkew
	last, notFirst := w.lastBeat[queue]
	h := temporal.Heartbeat{
		Origin: temporal.Origin{Identity: w.identity(), Host: w.Pod, Process: "1"},
		Key:    fmt.Sprint(w.serial, queue), DeploymentName: d.name, BuildID: w.BuildID, TaskQueue: queue, SDK: w.sdk,
		Stopped: stopped, StartedAt: w.startedAt.Add(skew), SentAt: time.Now().Add(skew),
		Activity: temporal.Slots{Used: int64(w.used(queue)), Total: int64(w.slots), NotPolling: w.full(queue)},
		Tasks:    w.finished[queue], NewTasks: w.finished[queue] - last.Tasks,
	}
	if w.sdk.Version == OvercountingSDK && w.freedSlot[queue] {
		h.Activity.Used++
		h.Activity.Total++
	}
	if notFirst {
		h.Interval = time.Since(w.beatAt[queue])
	}
	w.lastBeat[queue], w.beatAt[queue] = h, time.Now()
	if !w.silent {
		d.heartbeats = append(slices.DeleteFunc(d.heartbeats, func(old *heartbeat) bool { return old.Key == h.Key }), &heartbeat{h, time.Now()})
	}
}

// stop gives the worker's tasks no time to finish.
func (w *Worker) stop(blamed Actor, graceful bool) {
	d := w.deployment
	if len(w.Running) > 0 && d.temporal.OnInterrupt != nil {
		d.temporal.OnInterrupt(blamed, w)
	}
	for _, workflow := range w.Running {
		workflow.RunningSince, workflow.QueuedAt = time.Time{}, time.Now().Add(retryDelay)
		if graceful {
			workflow.takenBy = ""
		}
	}
	for _, queue := range w.queues {
		if graceful && !d.temporal.Down && w.listens(queue) {
			w.beat(queue, true)
		}
	}
	d.Workers = slices.DeleteFunc(d.Workers, func(other *Worker) bool { return other == w })
}
