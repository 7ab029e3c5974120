package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const (
	// kedaGrace is how long KEDA may take over a new ScaledObject before it is reported.
	kedaGrace = 15 * time.Second
	// minFit is how long all must be well before traffic moves. A worker that dies
	// at its first poll stays listed, and its pod looks ready until the kubelet has noticed.
	minFit = 2 * time.Second
)

// advance takes the target one move closer to being Current.
func (p *planner) advance() {
	t := p.target()
	a := &t.Progress.Attempt
	p.watch(t)
	switch {
	case t.Damage.IsSet() && a.Phase != Failed:
		// Without its progress nothing can judge the build, so it loses its ramp.
		p.plan.Report = p.plan.Report.Hindered(Obstacle{Cause: t.Damage.Cause, Stalls: true})
		p.withdraw(t)
		p.recheckIn(afterAWait)
		return
	case a.Phase == Promoted:
		p.clearStrayRamp()
		p.reportLive(t)
		return
	case a.UnderWay():
		p.attempt(t)
	}
	if a.Phase == Failed {
		p.reportFailure(t)
		p.withdraw(t)
	}
}

func (p *planner) reportFailure(t *Build) {
	p.report(Stalled, t.Progress.Attempt.Failure.awaiting(v1alpha1.ControlRetry))
}

// withdraw takes from the target whatever traffic this attempt has given it.
func (p *planner) withdraw(t *Build) {
	switch a := t.Progress.Attempt; {
	case t.ID == p.Routing.Ramping:
		p.clearRamp()
	case t.ID == p.Routing.Current && a.Undo:
		// The build before it may lack queues that the target has added, which is no reason to stay.
		p.takeBack(temporal.Route{BuildID: a.Replaces, SkipGuard: true}, a.Replaces)
	default:
		p.clearStrayRamp()
	}
}

// clearStrayRamp ends the ramp of a build that is no longer the target, and reports whether there is one to end.
func (p *planner) clearStrayRamp() bool {
	if p.Routing.Ramping == "" || p.Routing.Ramping == p.Target || p.spec.Rollout.Strategy == v1alpha1.Manual {
		return false
	}
	return p.clearRamp()
}

func (p *planner) reportLive(t *Build) {
	for _, pool := range t.Pools {
		if wait := p.awaitKEDA(pool); wait.IsSet() {
			p.recheckIn(afterAWait)
			if p.now.Sub(pool.AwaitingKEDASince) > kedaGrace {
				p.report(Progressing, wait)
				return
			}
		}
		if t.replacing(pool) {
			p.report(Progressing, Because(v1alpha1.ReasonReplacingPods, "Build %s is Current, and Deployment %s is replacing its pods", t.ID, pool.DeploymentName))
			p.recheckIn(afterAWait)
			return
		}
	}
	p.report(Ready, Because(v1alpha1.ReasonLive, "Build %s is Current%s", t.ID, sidecarCaveat(t)))
}

// verdict is where an attempt stands after one pass.
type verdict struct {
	Cause
	// onDeadline is what the build fails with if this goes on for the progress
	// deadline. It is empty for a wait that is not the build's fault.
	onDeadline v1alpha1.Reason
}

// state is Stalled for the one wait that only a person can end.
func (v verdict) state() State {
	if v.Reason == v1alpha1.ReasonTaskQueueTaken {
		return Stalled
	}
	return Progressing
}

func (p *planner) attempt(t *Build) {
	a := &t.Progress.Attempt
	before := *a
	a.resume(p.now)
	v := p.nextMove(t)
	if a.Phase == Failed {
		return
	}
	p.report(v.state(), v.Cause)
	if v.Reason != v1alpha1.ReasonMovingTraffic {
		a.FitSince = time.Time{}
	}
	if v.Reason == v1alpha1.ReasonReadFailed {
		a.WaitingSince, a.NotServingSince, a.BlindSince = before.WaitingSince, before.NotServingSince, cmp.Or(before.BlindSince, p.now)
		if a.WarmingPercent = before.WarmingPercent; a.WarmingPercent > 0 {
			p.capacity = p.podsFor(t, a.WarmingPercent)
		}
		p.recheckIn(afterAWait)
		return
	}
	if v.onDeadline == "" || p.onHold(t) {
		a.WaitingSince = time.Time{}
		p.recheckIn(whileRamps)
		return
	}
	if a.WaitingSince.IsZero() {
		a.WaitingSince = p.now
	}
	waited, deadline := p.now.Sub(p.observed(a.WaitingSince)), p.spec.Rollout.ProgressDeadline.Value()
	if waited >= deadline {
		p.fail(t, Because(v.onDeadline, "Build %s made no progress for %s. %s", t.ID, deadline, v.Message))
	}
	p.recheckIn(min(soon+min(waited/time.Minute, 1)*time.Second, deadline-waited))
}

// onHold reports whether something other than the build keeps it from going on.
func (p *planner) onHold(t *Build) bool {
	return t.Progress.Attempt.Paused || p.plan.Report.RoutingHeld.IsSet() || p.Obstacle.IsSet()
}

// resume takes the time in which reads failed off the attempt's clocks, and forgets what only the last pass meant.
func (a *Attempt) resume(now time.Time) {
	for _, start := range []*time.Time{&a.WaitingSince, &a.NotServingSince} {
		if !start.IsZero() && !a.BlindSince.IsZero() {
			*start = start.Add(now.Sub(a.BlindSince))
		}
	}
	a.BlindSince, a.WarmingPercent = time.Time{}, 0
}

// nextMove checks, in order, all that must hold before the target gets more traffic.
func (p *planner) nextMove(t *Build) verdict {
	a := &t.Progress.Attempt
	if p.clearStrayRamp() {
		return verdict{Cause: Because(v1alpha1.ReasonMovingTraffic, "Clearing the ramp of build %s", p.Routing.Ramping)}
	}
	steps := p.steps(t)
	next := nextStep(steps, a.PassedPercent)
	percent := percentOf(steps, next)
	p.trackStep(t, percent)

	unready, isUnready := p.awaitService(t)
	judgement := p.analyze(t, unready, isUnready)
	if a.Phase == Failed {
		return verdict{}
	}
	var atStep verdict
	if a.StepPercent != 0 {
		atStep = p.holdStep(t, steps, next, judgement, isUnready)
	}
	switch held, taken := p.plan.Report.RoutingHeld, p.takenQueue(t); {
	case isUnready:
		return unready
	case a.Paused:
		return verdict{Cause: Because(v1alpha1.ReasonPaused, "Build %s is paused", t.ID).awaiting(v1alpha1.ControlResume)}
	case held.IsSet():
		return verdict{Cause: held}
	case p.Obstacle.IsSet():
		return verdict{Cause: p.Obstacle.Cause}
	case taken.IsSet():
		return verdict{Cause: taken}
	case atStep.IsSet():
		return atStep
	}
	for _, pool := range t.Pools {
		if t.replacing(pool) || pool.Edited {
			return verdict{Because(v1alpha1.ReasonReplacingPods, "Deployment %s is replacing its pods, and only the new ones count", pool.DeploymentName), v1alpha1.ReasonPodsNotReady}
		}
	}
	if v, waiting := p.awaitGate(t, percent); waiting {
		return v
	}
	if p.spec.Rollout.Strategy == v1alpha1.Manual && !a.Approved {
		return verdict{Cause: Because(v1alpha1.ReasonWaitingForPromotion, "Build %s can serve, and waits to be made Current", t.ID).awaiting(v1alpha1.ControlPromote)}
	}
	return p.moveTraffic(t, percent)
}

func (p *planner) moveTraffic(t *Build, percent int32) verdict {
	p.capacity = p.podsFor(t, percent)
	v, waiting := p.awaitPods(t, p.reachableCapacity(t))
	if !waiting {
		v, waiting = p.awaitFit(t, percent)
	}
	if waiting {
		t.Progress.Attempt.WarmingPercent = percent
		return v
	}
	service, _ := p.Service.Get()
	route := temporal.Route{BuildID: t.ID, SkipGuard: slices.ContainsFunc(service.CurrentQueues, func(q temporal.QueueID) bool {
		return !slices.Contains(service.TargetQueues, q)
	})}
	if percent < 100 {
		route.Ramp, route.Percent = true, percent
	} else {
		p.tellOfSkippedSteps(t)
		p.noteDroppedQueues(service)
		t.Progress.Attempt.Phase, t.Progress.Attempt.Replaces = Promoting, p.Routing.Current
	}
	p.route(route)
	p.reserve(t, p.capacity)
	t.Progress.Served = true
	return verdict{Cause: Because(v1alpha1.ReasonMovingTraffic, "Moving %d%% of new workflows to build %s", percent, t.ID)}
}

func (p *planner) awaitFit(t *Build, percent int32) (verdict, bool) {
	a := &t.Progress.Attempt
	a.FitSince = cmp.Or(a.FitSince, p.now)
	at := p.observed(a.FitSince).Add(minFit)
	if !p.now.Before(at) {
		return verdict{}, false
	}
	p.recheckAt(at)
	// The deadline runs on, or a build that keeps failing at this point would never stall.
	return verdict{Because(v1alpha1.ReasonMovingTraffic, "Build %s can serve, and gets %d%% of new workflows if that lasts for %s", t.ID, percent, minFit), v1alpha1.ReasonPodsNotReady}, true
}

func (p *planner) fail(t *Build, failure Cause) {
	t.Progress.Attempt.fail(failure)
	t.Progress.Reserve, p.capacity, p.plan.Report.Step = Reserve{}, nil, nil
	p.tell(t, Event{failure, true})
}

func readFailed(err error) verdict {
	return verdict{Cause: Because(v1alpha1.ReasonReadFailed, "No traffic moves until this read succeeds: %v", err)}
}
