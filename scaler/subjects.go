package scaler

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/schedule"
)

// subject is what is remembered about one build ID, or a set of queues. Its group's mutex guards it.
type subject struct {
	buildID string
	watches map[watchKey]*watch
	sample  evidence.Sample
	// updated is closed and replaced when sample changes.
	updated chan struct{}
	// readDue is schedule.Subject's ReadDue.
	readDue bool
}

// renew returns the request's watch, or nil if it has none. A nil group has none.
func (g *group) renew(request Request) *watch {
	if g == nil {
		return nil
	}
	key := keyOf(request)
	g.mu.Lock()
	defer g.mu.Unlock()
	v := g.subjects[request.Trigger.BuildID]
	if v == nil || v.watches[key] == nil {
		return nil
	}
	w := v.watches[key]
	if w.request.Trigger.RolloutTarget != request.Trigger.RolloutTarget {
		v.readDue = true // A rollout has begun or ended, so the status may have changed.
	}
	w.request, w.usedAt = request, time.Now()
	return w
}

func (g *group) add(request Request) *watch {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, buildID := time.Now(), request.Trigger.BuildID
	v := g.subjects[buildID]
	if v == nil {
		v = &subject{
			buildID: buildID, watches: map[watchKey]*watch{}, updated: make(chan struct{}),
			sample: evidence.New(now, request.Trigger.Subject()), readDue: true,
		}
		g.subjects[buildID], g.backlogs.asked = v, true
		g.startDueRounds()
	}
	w := &watch{group: g, subject: v, request: request, usedAt: now}
	if g.options.OnPool != nil {
		w.pool.State = evidence.PoolPending
	}
	v.watches[keyOf(request)] = w
	return w
}

// expire drops the watches that were not used since the given time, and returns them.
func (g *group) expire(unusedSince time.Time) (dropped map[*watch]Request, empty bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	dropped = map[*watch]Request{}
	for buildID, v := range g.subjects {
		for key, w := range v.watches {
			if w.usedAt.Before(unusedSince) {
				dropped[w] = w.request
				delete(v.watches, key)
			}
		}
		if len(v.watches) == 0 {
			delete(g.subjects, buildID)
		}
	}
	return dropped, len(g.subjects) == 0
}

// snapshot returns the versions as a round that begins now sees them, in the order of their
// reads, and where to put the results. A version that is added or replaced later gets none.
func (g *group) snapshot() (views []schedule.Subject, byBuildID map[string]*subject) {
	g.mu.Lock()
	views, byBuildID = make([]schedule.Subject, 0, len(g.subjects)), maps.Clone(g.subjects)
	for _, v := range g.subjects {
		view := schedule.Subject{Sample: v.sample, ReadDue: v.readDue, Retired: true}
		for _, w := range v.watches {
			view.WantsPods = view.WantsPods || w.wantsPods
			view.GuessesTarget = view.GuessesTarget || w.request.Trigger.RolloutTarget == policy.TargetAuto
			view.Retired = view.Retired && w.request.Trigger.RolloutTarget == policy.TargetNever
			view.DeclaredQueues = slices.Concat(view.DeclaredQueues, w.request.Trigger.TaskQueues, w.request.Trigger.AwaitTaskQueues)
		}
		slices.Sort(view.DeclaredQueues)
		view.DeclaredQueues = slices.Compact(view.DeclaredQueues)
		views = append(views, view)
	}
	g.mu.Unlock()
	schedule.Sort(views)
	return views, byBuildID
}

// selectSubjects returns those that match, by build ID. match runs under the mutex.
func (g *group) selectSubjects(match func(now time.Time, v *subject) bool) []*subject {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	var selected []*subject
	for _, v := range g.subjects {
		if match(now, v) {
			selected = append(selected, v)
		}
	}
	slices.SortFunc(selected, func(a, b *subject) int { return cmp.Compare(a.buildID, b.buildID) })
	return selected
}

// selectWatches returns the watches that match, in a fixed order. match runs under the mutex.
func (g *group) selectWatches(match func(now time.Time, w *watch) bool) (selected []*watch) {
	for _, v := range g.selectSubjects(func(time.Time, *subject) bool { return true }) {
		g.mu.Lock()
		for _, key := range slices.SortedFunc(maps.Keys(v.watches), watchKey.compare) {
			if w := v.watches[key]; match(time.Now(), w) {
				selected = append(selected, w)
			}
		}
		g.mu.Unlock()
	}
	return selected
}

// anyWatch runs under the mutex.
func (v *subject) anyWatch(match func(*watch) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(v.watches)), match)
}

func (g *group) sampleOf(v *subject) evidence.Sample {
	g.mu.Lock()
	defer g.mu.Unlock()
	return v.sample
}

// update changes the samples of some versions, and tells all who wait for them. change runs under the mutex.
func (g *group) update(subjects []*subject, change func(now time.Time, v *subject)) {
	var changes []Report
	var wakes []time.Duration
	g.mu.Lock()
	now := time.Now()
	for _, v := range subjects {
		change(now, v)
		for _, key := range slices.SortedFunc(maps.Keys(v.watches), watchKey.compare) {
			report, changed, woke := v.watches[key].update(now)
			if changed {
				changes = append(changes, report)
			}
			if woke {
				_, waited := report.Trigger.Backlog(v.sample)
				wakes = append(wakes, waited)
			}
		}
		close(v.updated)
		v.updated = make(chan struct{})
	}
	g.mu.Unlock()
	if onWake := g.options.OnWake; onWake != nil {
		for _, waited := range wakes {
			onWake(waited)
		}
	}
	for _, report := range changes {
		if onPool := g.options.OnPool; onPool != nil {
			onPool(report.Ref)
		}
		if onChange := g.options.OnChange; onChange != nil && !errors.Is(report.Err, evidence.ErrPending) {
			onChange(report)
		}
	}
}

func (g *group) copyWatches() []watchCopy {
	g.mu.Lock()
	defer g.mu.Unlock()
	var copies []watchCopy
	for _, v := range g.subjects {
		for _, w := range v.watches {
			copies = append(copies, w.copy())
		}
	}
	return copies
}
