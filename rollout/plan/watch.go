package plan

import (
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// recordSpan is how much of the last good build's past a promoted one is compared with.
const recordSpan = time.Hour

// Watch compares a build that has become Current with the record of the last good one.
// After an automatic rollback the two are the same, which shows whether the fault was shared.
type Watch struct {
	BuildID  string `json:"buildID"`
	Baseline string `json:"baseline"`
	// Again means that the build has been rolled back before.
	Again bool `json:"again,omitempty"`
	// BeganAt is zero until the build has the traffic.
	BeganAt time.Time `json:"beganAt,omitzero"`
	// Since is the same moment on the server's clock, and RecordUntil the end of the baseline's record.
	Since       time.Time `json:"since,omitzero"`
	RecordUntil time.Time `json:"recordUntil,omitzero"`
	// Before is nil until the first look.
	Before       *Troubles `json:"before,omitempty"`
	AccusedSince time.Time `json:"accusedSince,omitzero"`
}

func (w Watch) exists() bool { return w.BuildID != "" }

// trackWatch begins a watch once its build is Current, and drops one that has lost its purpose.
func (p *planner) trackWatch(t *Build) {
	w, settings := &t.Progress.Attempt.Watch, p.spec.Rollout.Analysis
	if !w.exists() {
		return
	}
	if last := p.lastGood(); w.Baseline == "" && last != nil {
		w.Baseline, w.RecordUntil = last.ID, p.Routing.CurrentChangedAt
	}
	isCurrent := w.BuildID == p.Routing.Current
	if isCurrent && w.BeganAt.IsZero() {
		w.BeganAt, w.Since = p.now, p.Routing.CurrentChangedAt
	}
	if settings.Disabled || settings.AfterPromotion.Value() == 0 || !p.canReturnTo(p.build(w.Baseline)) || (!isCurrent && !p.returning().exists()) {
		*w = Watch{}
	}
}

func (p *planner) watchEnd(w Watch) time.Time {
	return w.BeganAt.Add(p.spec.Rollout.Analysis.AfterPromotion.Value())
}

// watchComparison returns nil unless the watch needs a look at Temporal. Nothing changes while the build sleeps.
func (p *planner) watchComparison(w Watch) *Comparison {
	if !p.mayJudge(w) || (w.Before != nil && !p.build(w.BuildID).hasPods() && w.AccusedSince.IsZero() && p.now.Before(p.watchEnd(w))) {
		return nil
	}
	return &Comparison{
		Subject:  temporal.Cohort{BuildID: w.BuildID, Since: w.Since},
		Baseline: temporal.Cohort{BuildID: w.Baseline, Since: w.RecordUntil.Add(-recordSpan), Until: w.RecordUntil},
		Share:    1, FirstLook: w.Before == nil, Again: w.Again, RetryAge: p.retryAge(p.build(w.BuildID), w.BeganAt),
	}
}

// mayJudge is false while a person has the routing, and from when a verdict would come as a surprise.
func (p *planner) mayJudge(w Watch) bool {
	return w.exists() && !w.BeganAt.IsZero() && !p.plan.Report.RoutingHeld.IsSet() && !p.isOverdue(w)
}

// isOverdue ends a watch that doubt, or downtime, has drawn out to twice its length.
func (p *planner) isOverdue(w Watch) bool {
	return p.now.Sub(p.watchEnd(w)) > max(p.spec.Rollout.Analysis.AfterPromotion.Value(), 3*lasting)
}

// watch judges the build that the target's attempt watches, if any.
func (p *planner) watch(t *Build) {
	a := &t.Progress.Attempt
	w := &a.Watch
	if !w.exists() || w.BeganAt.IsZero() {
		return
	}
	j, end := p.look(w), p.watchEnd(*w)
	switch over := p.isOverdue(*w) || (!p.now.Before(end) && !j.holds); {
	case j.failure.IsSet() && a.Phase == Promoted:
		back := Watch{BuildID: w.Baseline, Baseline: w.Baseline, RecordUntil: w.RecordUntil, Before: w.Before}
		p.fail(t, Because(j.failure.Reason, "%s. Its traffic goes back to build %s", j.failure.Message, back.BuildID))
		p.beginReturn(back.BuildID)
		a.Watch = back
	case j.failure.Reason == a.Failure.Reason && j.failure.IsSet():
		a.Failure = Because(v1alpha1.ReasonSharedFailure, "Build %s was rolled back, and build %s now fails alike, so the fault is probably shared and the traffic stays. %s",
			t.ID, w.BuildID, j.failure.Message)
		a.Watch = Watch{}
		p.tell(t, Event{a.Failure, true})
	case over && a.Phase == Promoted:
		a.Watch = Watch{}
		p.tell(t, Event{Because(v1alpha1.ReasonWatchEnded, "The watch on build %s has ended. %s", t.ID, j.message), j.holds})
	case over:
		a.Watch = Watch{}
	default:
		if p.recheckIn(whileRamps); p.now.Before(end) {
			p.recheckAt(end)
		}
		p.plan.Report.Watch = &v1alpha1.WatchStatus{BuildID: w.BuildID, EndsAt: *wholeSeconds(end), Analysis: string(j.finding), Message: j.message}
	}
}

func (p *planner) look(w *Watch) judgement {
	if !p.mayJudge(*w) {
		return judgement{finding: v1alpha1.FindingUnreadable, message: "It was not judged, as Neaptide did not have the routing or could not reach a verdict", holds: true}
	}
	if p.watchComparison(*w) == nil {
		p.Health = Read(Health{}, nil)
	}
	if health, err := p.Health.Get(); w.Before == nil && err == nil {
		w.Before = &Troubles{health.Baseline.Stuck, health.Baseline.Retrying.Bad}
	}
	j := p.judge(p.build(w.BuildID), &w.AccusedSince, w.Before, "build "+w.Baseline+" before")
	if j.failure.IsSet() {
		j.finding, j.message = v1alpha1.FindingSuspect, j.failure.Message
	}
	return j
}
