package model

import (
	"errors"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Workflow has one task at a time. It is pinned to the build that takes its first.
type Workflow struct {
	Queue string
	// Home, if set, is the workflow's own queue, whose workers the model leaves out. Its task is then an activity on Queue.
	Home string
	// BuildID is empty until it is pinned. Set at the start, it is an override.
	BuildID string
	// Duration is how long a task holds its slot.
	Duration time.Duration
	// Waits keeps it open, with no task, until Signal.
	Waits bool

	// QueuedAt is set while a task waits, and RunningSince while one runs.
	StartedAt, PinnedAt, QueuedAt, RunningSince time.Time
	closedAt                                    time.Time
	Closed, Failed                              bool

	// takenBy is the identity of the worker that has its task, as far as Temporal knows, and takenIn the name of that worker's deployment.
	takenBy, takenIn string
	gateID           string
	deadline         time.Time
	timedOut         bool
	// taskFailures counts the failures in a row of its task, the last of them on build failedOn.
	taskFailures int
	failedOn     string
	// activityFailures counts those of its activity, the last of them on build triedOn.
	activityFailures int
	triedOn          string
	// ranOn are the builds that have finished a task of it, in order. overridden is set from a move until that is lifted.
	ranOn      []string
	overridden bool
	// bucket places it on one side of a ramp.
	bucket float32
	// serial orders workflows by their start.
	serial int
}

// Start starts a workflow.
func (d *Deployment) Start(w *Workflow) error {
	if v := d.Versions[w.BuildID]; w.BuildID != "" && (v == nil || !slices.Contains(v.Queues, w.Queue)) {
		return errors.New("the pinned version has not polled the queue")
	} else if w.BuildID != "" {
		w.PinnedAt = time.Now()
	}
	d.temporal.serial++
	w.serial = d.temporal.serial
	w.StartedAt, w.bucket, d.Workflows = time.Now(), float32(d.temporal.serial*37%100), append(d.Workflows, w)
	d.enqueue(w)
	return nil
}

// Signal lets a waiting workflow end, with one more task.
func (d *Deployment) Signal(w *Workflow) {
	if w.Waits && w.QueuedAt.IsZero() && w.RunningSince.IsZero() {
		d.enqueue(w)
	}
	w.Waits = false
}

// Terminate ends a workflow whose task is not running.
func (d *Deployment) Terminate(w *Workflow) { d.close(w, false) }

func (d *Deployment) enqueue(w *Workflow) {
	w.QueuedAt = time.Now()
	d.ratesOf(w.backlog()).added = time.Now()
}

func (w *Workflow) backlog() backlog { return backlog{w.BuildID, w.Queue, w.kind()} }

// kind is that of the backlog in which its task waits.
func (w *Workflow) kind() temporal.QueueType {
	if w.Home != "" {
		return temporal.Activity
	}
	return temporal.Workflow
}

func (d *Deployment) dispatch() {
	inOrder := slices.Clone(d.Workflows)
	slices.SortStableFunc(inOrder, func(a, b *Workflow) int { return a.QueuedAt.Compare(b.QueuedAt) })
	for _, w := range inOrder {
		if !w.deadline.IsZero() && time.Now().After(w.deadline) && w.RunningSince.IsZero() {
			w.timedOut = true
			d.close(w, true)
		} else if w.queued() {
			d.offer(w)
		}
	}
}

func (w *Workflow) queued() bool { return !w.QueuedAt.IsZero() && !w.QueuedAt.After(time.Now()) }

// offer gives a task to the worker whose poll is the oldest.
func (d *Deployment) offer(w *Workflow) {
	buildID := w.BuildID
	if buildID == "" {
		if buildID = d.Routing.Current; w.bucket < d.Routing.Percent {
			buildID = d.Routing.Ramping
		}
	}
	var taker *Worker
	for _, worker := range d.Workers {
		if p := worker.polls[w.Queue]; worker.BuildID == buildID && p != nil && worker.Serves(w.Queue) && !worker.full(w.Queue) &&
			(taker == nil || p.at.Before(taker.polls[w.Queue].at)) {
			taker = worker
		}
	}
	if taker == nil || !d.ratesOf(w.backlog()).admit(d.rateLimit(w.Queue, w.kind())) {
		return
	}
	if taker.panics {
		// A task that fails pins nothing, so the next try follows the routing again.
		w.taskFailures, w.failedOn, w.QueuedAt = w.taskFailures+1, buildID, time.Now().Add(retryDelay)
		taker.poll(w.Queue)
		return
	}
	w.taskFailures = 0
	if w.Home == "" {
		// Its activity is pinned too, and so shows in that version's own rates.
		own := d.ratesOf(backlog{buildID, w.Queue, temporal.Workflow})
		own.added, own.dispatched = time.Now(), []time.Time{time.Now()}
	}
	if w.BuildID == "" && buildID != "" {
		w.BuildID, w.PinnedAt = buildID, time.Now()
	}
	w.QueuedAt, w.RunningSince, taker.Running = time.Time{}, time.Now(), append(taker.Running, w)
	w.takenBy, w.takenIn, taker.freedSlot[w.Queue] = taker.identity(), d.name, false
	taker.poll(w.Queue)
}

func (d *Deployment) finishTask(w *Workflow, by *Worker) {
	w.RunningSince, w.takenBy, w.ranOn = time.Time{}, "", slices.Compact(append(w.ranOn, by.BuildID))
	if by.failsActivities && !w.Waits && w.gateID == "" {
		w.activityFailures, w.triedOn, w.QueuedAt = w.activityFailures+1, by.BuildID, time.Now().Add(time.Second)
	} else if !w.Waits {
		d.close(w, (w.gateID != "" && by.failsGate) || (w.gateID == "" && by.failsJobs))
	}
}

func (d *Deployment) close(w *Workflow, failed bool) {
	w.Closed, w.Failed, w.closedAt, d.closed = true, failed, time.Now(), append(d.closed, w)
	d.Workflows = slices.DeleteFunc(d.Workflows, func(other *Workflow) bool { return other == w })
}
