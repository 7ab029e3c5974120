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

// version is what is remembered about one build ID. Its deployment's mutex guards it.
type version struct {
	buildID string
	watches map[watchKey]*watch
	sample  evidence.Sample
	// updated is closed and replaced when sample changes.
	updated chan struct{}
	// readDue is schedule.Version's ReadDue.
	readDue bool
}

// renew returns the request's watch, or nil if it has none. A nil deployment has none.
func (d *deployment) renew(request Request) *watch {
	if d == nil {
		return nil
	}
	key := keyOf(request)
	d.mu.Lock()
	defer d.mu.Unlock()
	v := d.versions[request.Trigger.BuildID]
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

func (d *deployment) add(request Request) *watch {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, buildID := time.Now(), request.Trigger.BuildID
	v := d.versions[buildID]
	if v == nil {
		v = &version{
			buildID: buildID, watches: map[watchKey]*watch{}, updated: make(chan struct{}),
			sample: evidence.New(now, d.key.name, buildID), readDue: true,
		}
		d.versions[buildID], d.backlogs.asked = v, true
		d.startDueRounds()
	}
	w := &watch{deployment: d, version: v, request: request, usedAt: now}
	v.watches[keyOf(request)] = w
	return w
}

// expire drops the watches that were not used since the given time, and returns the places that they held.
func (d *deployment) expire(unusedSince time.Time) (freed int, empty bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for buildID, v := range d.versions {
		for key, w := range v.watches {
			if w.usedAt.Before(unusedSince) {
				freed += key.places
				delete(v.watches, key)
			}
		}
		if len(v.watches) == 0 {
			delete(d.versions, buildID)
		}
	}
	return freed, len(d.versions) == 0
}

// snapshot returns the versions as a round that begins now sees them, in the order of their
// reads, and where to put the results. A version that is added or replaced later gets none.
func (d *deployment) snapshot() (views []schedule.Version, byBuildID map[string]*version) {
	d.mu.Lock()
	views, byBuildID = make([]schedule.Version, 0, len(d.versions)), maps.Clone(d.versions)
	for _, v := range d.versions {
		view := schedule.Version{Sample: v.sample, ReadDue: v.readDue, Retired: true}
		for _, w := range v.watches {
			view.WantsPods = view.WantsPods || w.wantsPods
			view.GuessesTarget = view.GuessesTarget || w.request.Trigger.RolloutTarget == policy.TargetAuto
			view.Retired = view.Retired && w.request.Trigger.RolloutTarget == policy.TargetNever
		}
		views = append(views, view)
	}
	d.mu.Unlock()
	schedule.Sort(views)
	return views, byBuildID
}

// selectVersions returns the versions that match, by build ID. match runs under the mutex.
func (d *deployment) selectVersions(match func(now time.Time, v *version) bool) []*version {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	var selected []*version
	for _, v := range d.versions {
		if match(now, v) {
			selected = append(selected, v)
		}
	}
	slices.SortFunc(selected, func(a, b *version) int { return cmp.Compare(a.buildID, b.buildID) })
	return selected
}

// update changes the samples of some versions, and tells all who wait for them. change runs under the mutex.
func (d *deployment) update(versions []*version, change func(now time.Time, v *version)) {
	var changes []Report
	var wakes []time.Duration
	d.mu.Lock()
	now := time.Now()
	for _, v := range versions {
		change(now, v)
		for _, key := range slices.SortedFunc(maps.Keys(v.watches), watchKey.compare) {
			report, changed, woke := v.watches[key].update(now)
			if changed && !errors.Is(report.Err, evidence.ErrPending) {
				changes = append(changes, report)
			}
			if woke {
				_, waited := v.sample.Backlog()
				wakes = append(wakes, waited)
			}
		}
		close(v.updated)
		v.updated = make(chan struct{})
	}
	d.mu.Unlock()
	if onWake := d.options.OnWake; onWake != nil {
		for _, waited := range wakes {
			onWake(waited)
		}
	}
	if onChange := d.options.OnChange; onChange != nil {
		for _, report := range changes {
			onChange(report)
		}
	}
}

// watchCopy is all that a decision needs, and needs no lock.
type watchCopy struct {
	request Request
	sample  evidence.Sample
	history policy.History
}

func (d *deployment) copyWatches() []watchCopy {
	d.mu.Lock()
	defer d.mu.Unlock()
	var copies []watchCopy
	for _, v := range d.versions {
		for _, w := range v.watches {
			copies = append(copies, watchCopy{w.request, v.sample, w.history})
		}
	}
	return copies
}
