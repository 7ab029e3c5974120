package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// stepTime is the longest that a sound target needs from one move of traffic to the next: the last step of a ramp, with time to react before and after.
const stepTime = 75*time.Second + 2*reaction

// trafficRecord serves the invariants on routing.
type trafficRecord struct {
	// targetSinceCall is the number of the loop's calls when the target last changed.
	targetSinceCall int
	// routedByHand is the build that a person has made Current, until Neaptide picks another.
	routedByHand string
	// landedLate became Current, in place of replacedLate, after the call for that had failed.
	landedLate, replacedLate string
	// replaced is the build that was Current before Neaptide's last change to that.
	replaced string
	// hurried is the last build that a person has promoted, which overrules the analysis.
	hurried string

	// condemned is the build that has been aborted or rolled back, until a person asks for something else at pardonedAt.
	condemned  string
	pardonedAt time.Time

	// These run while Neaptide has something to do, and nothing is in its way.
	unanswered, unwithdrawn, unjudged, unmoved stopwatch
	lastRouting                                temporal.Routing
	rollbackRecord
}

func (r *run) pardon() { r.condemned, r.pardonedAt, r.unmoved = "", time.Now(), stopwatch{} }

func (r *run) noteControl(control v1alpha1.Control, buildID string) {
	switch control {
	case v1alpha1.ControlRetry:
		r.pardon()
	case v1alpha1.ControlPromote, v1alpha1.ControlPromoteFull:
		r.hurried = buildID
	default:
	}
}

// condemn ignores a verdict that a person may have overruled since it was reached.
func (r *run) condemn(buildID string, at time.Time) {
	if r.live() && at.After(r.pardonedAt) && r.pass.beganAt.After(r.pardonedAt) && !r.asked(v1alpha1.ControlRetry) {
		r.condemned = buildID
	}
}

func (r *run) asked(control v1alpha1.Control) bool {
	return r.live() && r.rollout().Annotations[string(control)] != ""
}

func (r *run) noteAnswers(before, after *stored.WorkerRollout) {
	for _, a := range after.Status.Answers {
		switch {
		case !a.Accepted || slices.ContainsFunc(before.Status.Answers, func(old v1alpha1.ControlAnswer) bool { return old.Control == a.Control && old.At.Equal(&a.At) }):
		case a.Control == v1alpha1.ControlAbort:
			r.condemn(a.Value, a.At.Time)
		case a.Control == v1alpha1.ControlRollback:
			r.noteRollback(a.Value)
		}
	}
}

// rampFails asks for a difference that chance gives less than once in 10,000 times: 8 bad of 8, against none of 8.
func (r *run) rampFails() bool {
	const enough = 8
	routing := r.temporal.Routing
	if routing.Ramping == "" || r.build(routing.Ramping).sound {
		return false
	}
	outcomes := func(buildID string) temporal.Outcomes {
		return r.temporal.Outcomes(temporal.Cohort{BuildID: buildID, TaskQueues: r.setup.Queues, Since: routing.RampChangedAt})
	}
	target, current, stuck := outcomes(routing.Ramping), outcomes(routing.Current), r.temporal.Stuck(r.setup.Queues)
	failing := target.Failed >= enough && 10*target.Failed >= 9*target.Started && current.Failed == 0
	sticking := !r.setup.HidesProblems && stuck[routing.Ramping] >= enough && target.Started == 0 && stuck[routing.Current] == 0
	return current.Started >= enough && (failing || sticking)
}

// judgeWithdrawal makes no allowance for a mistake in the spec, a missing label, an old build, a stale cache or KEDA.
func (r *run) judgeWithdrawal() {
	r.judgeRollback()
	routing, able := r.temporal.Routing, r.live() && !r.during(outages...)
	waited := r.unanswered.while(able && r.asked(v1alpha1.ControlAbort))
	r.require(13, waited < reaction, "an abort has had no answer for %s", waited)

	able = able && !r.routingHeld()
	waited = r.unwithdrawn.while(able && routing.Routes(r.condemned) && r.condemned != r.routedByHand)
	r.require(13, waited < reaction, "%s was aborted or rolled back, and has kept its traffic for %s", r.condemned, waited)
	waited = r.unjudged.while(able && !r.during(visibilityDown) && r.rampFails())
	r.require(13, waited < reaction, "%s has kept its ramp for %s, although its workflows fail", routing.Ramping, waited)
}

// judgeProgress makes no allowance for trouble with an old build.
func (r *run) judgeProgress() {
	routing := r.temporal.Routing
	waits := r.live() && routing.Current != r.target && routing == r.lastRouting && r.build(r.target).sound && r.wholeFor(r.target) > 0 &&
		r.setup.Strategy != v1alpha1.Manual && !r.rollout().Status.Paused && !r.has(v1alpha1.ConditionStalled) && !r.routingHeld() && !r.suspect() &&
		!r.during(keepsFromStarting...) && !r.during(visibilityDown)
	r.lastRouting = routing
	waited := r.unmoved.while(waits)
	r.require(6, waited < stepTime, "target %s has been held up for %s", r.target, waited)
}

// suspect reports whether the analysis holds a step for a person to decide.
func (r *run) suspect() bool {
	step := r.rollout().Status.Step
	return step != nil && step.Analysis == string(v1alpha1.FindingSuspect)
}

func (r *run) judgeTemporalWrite(write func() error) error {
	now, records := r.facts(), maps.Clone(r.temporal.Versions)
	err := write()
	for buildID := range records {
		if r.temporal.Versions[buildID] == nil {
			r.judgeDeletion("record", buildID)
		}
	}
	was, is := now.routing, r.temporal.Routing
	if is.Current == was.Current && is.Ramping == was.Ramping && is.Percent == was.Percent {
		return err
	}
	r.pass.routes++
	r.require(6, r.pass.routes == 1 || r.forced(), "one pass changed the routing twice")
	replaced := r.replaced
	if is.Current != was.Current {
		r.routedByHand, r.replaced = "", was.Current
	}
	switch {
	case is.Current != was.Current && was.Current == r.condemned && is.Current == replaced:
		// An abort was accepted before any read had shown that the promotion had landed.
	case is.Current != was.Current && was.Current == r.landedLate && is.Current == r.replacedLate:
		r.landedLate = "" // Taking traffic back waits for nothing.
	case is.Current != was.Current && r.pass.before.target != is.Current && r.mayReturn(was.Current, is.Current):
	case is.Current != was.Current && is.Current != "":
		r.judgeTraffic(is.Current, 100, now)
	case is.Ramping != "":
		r.judgeTraffic(is.Ramping, int32(is.Percent), now)
	}
	return err
}

// judgeLateWrite notes a promotion that lands after its call has failed.
func (r *run) judgeLateWrite(write func() error) {
	was := r.temporal.Routing.Current
	err := write()
	if r.note("the promotion lands: %v", err); err == nil {
		r.landedLate, r.replacedLate, r.routedByHand = r.temporal.Routing.Current, was, ""
	}
}

func (r *run) judgeTraffic(buildID string, percent int32, now facts) {
	before := r.pass.before
	r.require(5, before.target == buildID || now.target == buildID, "traffic went to %s, which is not the target", buildID)
	r.require(5, before.serves[buildID] || now.serves[buildID], "traffic went to %s, which does not poll all of Current's queues", buildID)
	r.require(13, buildID != r.condemned, "traffic went to %s after it was aborted or rolled back", buildID)
	r.require(13, !before.rampFails || !now.rampFails || buildID == r.hurried, "%s got more traffic, although its workflows fail", buildID)
	for _, pool := range r.build(buildID).pools {
		name, current, needed := r.objectName(buildID, pool.Name), r.objectName(now.routing.Current, pool.Name), r.setup.MinCount
		// A person's edit can take Current past the spec's maximum, which the target must keep to.
		needed = max(needed, min((min(before.replicas[current], now.replicas[current])*percent+99)/100, maxReplicas, r.roomFor(buildID, pool, before, now)))
		pods := max(before.workers[name], now.workers[name])
		r.require(5, pods >= needed, "%d%% of the traffic went to %s, with %d of %d pods", percent, name, pods, needed)
	}
}
