package model

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Timings are those of Temporal's delays that a server's configuration can change.
type Timings struct {
	StatsCache, LongPoll, PollerLife, DrainageCheck time.Duration
}

// DefaultTimings are as a server ships.
var DefaultTimings = Timings{StatsCache: 5 * time.Second, LongPoll: time.Minute, PollerLife: 5 * time.Minute, DrainageCheck: 3 * time.Minute}

const (
	rateWindow        = 30 * time.Second
	heartbeatInterval = time.Minute
	heartbeatLife     = 5 * time.Minute
	// MaxPollBackOff is the SDK's longest pause between two polls that fail.
	MaxPollBackOff = 10 * time.Second
	// retryDelay is how long a task that was lost, or has failed, takes to be queued again.
	retryDelay = 10 * time.Second
	// reachedRate is the share of a rate limit that one worker gets. It was measured as 0.6 to 0.9.
	reachedRate = 0.75
	// failuresToReport is how often in a row a workflow task must fail before visibility shows a problem.
	failuresToReport = 5
)

// Temporal is one namespace. Each worker deployment has task queues of its own.
type Temporal struct {
	// Down keeps workers from reaching it.
	Down bool
	// HidesProblems makes it a server that cannot find stuck workflows.
	HidesProblems bool
	// ServerSkew and WorkerSkew are how far those clocks are ahead.
	ServerSkew, WorkerSkew time.Duration
	// OnInterrupt, if set, hears of each worker that is stopped while it runs tasks.
	OnInterrupt func(blamed Actor, w *Worker)

	timings     Timings
	deployments []*Deployment
	byName      map[string]*Deployment
	byQueue     map[string]*Deployment
	serial      int
}

// Deployment is a worker deployment, with its workers and workflows. The one with no name has all that are unversioned.
type Deployment struct {
	Routing  temporal.Routing
	Versions map[string]*Version
	// Workers are those that run, and Workflows those that are open.
	Workers   []*Worker
	Workflows []*Workflow

	temporal *Temporal
	name     string
	exists   bool
	token    int
	routedAt time.Time
	closed   []*Workflow
	// These are in the server's memory, and lost in a restart.
	pollers    []*poller
	heartbeats []*heartbeat
	rates      map[backlog]*rates
	cache      map[backlog]cached
	// rateLimits are on the activities of each queue. The latest poll sets one.
	rateLimits map[string]float64
}

// Version is the record of a build.
type Version struct {
	Status temporal.Status
	Queues []string

	createdAt, drainedAt, checkAt time.Time
	wasCurrent, everRouted        bool
	// staleSummary makes the deployment list the version as Draining until it is routed again.
	staleSummary bool
}

func newTemporal(timings Timings) *Temporal {
	return &Temporal{timings: timings, byName: map[string]*Deployment{}, byQueue: map[string]*Deployment{}}
}

// Deployment returns the state of a worker deployment, whether or not Temporal knows it yet.
func (t *Temporal) Deployment(name string) *Deployment {
	if t.byName[name] == nil {
		d := &Deployment{temporal: t, name: name, Versions: map[string]*Version{}}
		d.forget()
		t.byName[name], t.deployments = d, append(t.deployments, d)
	}
	return t.byName[name]
}

// Serving returns the deployment that a queue belongs to.
func (t *Temporal) Serving(queue string) *Deployment {
	if d := t.byQueue[queue]; d != nil {
		return d
	}
	return t.Deployment("")
}

// Restart loses all that the server keeps in memory. It is a crash at the worst moment for every version that drains.
func (t *Temporal) Restart() {
	for _, d := range t.deployments {
		d.forget()
		for buildID, v := range d.Versions {
			if v.Status == temporal.Draining {
				d.SpoilSummary(buildID)
			}
		}
	}
}

// SpoilSummary overwrites the deployment's summary of a version with an older one, which says Draining. Nothing corrects it.
func (d *Deployment) SpoilSummary(buildID string) { d.Versions[buildID].staleSummary = true }

func (d *Deployment) forget() {
	d.pollers, d.heartbeats, d.rates, d.cache = nil, nil, map[backlog]*rates{}, map[backlog]cached{}
	d.rateLimits = map[string]float64{}
	for _, w := range d.Workers {
		clear(w.polls)
	}
}

func (t *Temporal) tick() {
	for _, d := range t.deployments {
		if t.Down {
			for _, w := range d.Workers {
				w.tickCutOff()
			}
			continue
		}
		for _, w := range d.Workers {
			w.tick()
		}
		d.dispatch()
		d.checkDrainage()
		d.pollers = slices.DeleteFunc(d.pollers, func(p *poller) bool { return time.Since(p.at) > t.timings.PollerLife })
		d.heartbeats = slices.DeleteFunc(d.heartbeats, func(h *heartbeat) bool { return time.Since(h.at) > heartbeatLife })
	}
}

// Register does what a version's first poll of a queue does.
func (d *Deployment) Register(buildID, queue string) {
	if d.Versions[buildID] == nil {
		d.Versions[buildID], d.exists = &Version{Status: temporal.Inactive, createdAt: time.Now()}, true
	}
	if v := d.Versions[buildID]; !slices.Contains(v.Queues, queue) {
		v.Queues, d.temporal.byQueue[queue] = append(v.Queues, queue), d
	}
}

// checkDrainage looks only now and then, and never again once a version is drained.
func (d *Deployment) checkDrainage() {
	for buildID, v := range d.Versions {
		if v.Status != temporal.Draining || time.Now().Before(v.checkAt) {
			continue
		}
		if v.checkAt = time.Now().Add(d.temporal.timings.DrainageCheck); len(d.PinnedTo(buildID)) == 0 {
			v.Status, v.drainedAt = temporal.Drained, time.Now()
		}
	}
}

// PinnedTo returns the open workflows that only this build can finish.
func (d *Deployment) PinnedTo(buildID string) []*Workflow {
	return slices.DeleteFunc(slices.Clone(d.Workflows), func(w *Workflow) bool { return w.BuildID != buildID })
}
