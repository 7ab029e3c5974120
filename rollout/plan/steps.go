package plan

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// minLastStep is how long failing workflow tasks take to show: five failures in
// a row, which is about a minute, and the delay of visibility.
const minLastStep = 75 * time.Second

// steps returns the ramp that the target goes through, which may be none.
func (p *planner) steps(t *Build) []v1alpha1.Step {
	a := t.Progress.Attempt
	if !p.spec.Rollout.FollowsSteps() || a.Direct {
		return nil
	}
	// With no Current version, the rest of the traffic needs unversioned workers.
	service, _ := p.Service.Get()
	if p.Routing.Current == "" && p.Routing.Ramping != t.ID && !service.servedUnversioned(p.now) {
		return nil
	}
	return p.spec.Rollout.Steps
}

// tellOfSkippedSteps is for a target that is about to get all traffic.
func (p *planner) tellOfSkippedSteps(t *Build) {
	a, rollout := t.Progress.Attempt, p.spec.Rollout
	switch {
	case len(rollout.Steps) == 0 || len(p.steps(t)) > 0 || a.Phase == Promoting:
	case !rollout.FollowsSteps():
		p.tell(t, Warning(v1alpha1.ReasonStepsSkipped, "Build %s skips spec.rollout.steps, as the strategy is %s. To follow them, set it to Progressive", t.ID, rollout.Strategy))
	case a.Direct && a.Approved:
		p.tell(t, Normal(v1alpha1.ReasonStepsSkipped, "Build %s skips its remaining steps on request", t.ID))
	case a.Direct:
		p.tell(t, Normal(v1alpha1.ReasonStepsSkipped, "Build %s skips its steps, as it was Current within spec.rollout.rollbackWindow", t.ID))
	default:
		p.tell(t, Normal(v1alpha1.ReasonStepsSkipped, "Build %s skips its steps, as no other workers are known to serve all its task queues", t.ID))
	}
}

// nextStep returns the index of the first step that is not passed, or len(steps).
func nextStep(steps []v1alpha1.Step, passedPercent int32) int {
	if i := slices.IndexFunc(steps, func(s v1alpha1.Step) bool { return s.RampPercentage > passedPercent }); i >= 0 {
		return i
	}
	return len(steps)
}

func percentOf(steps []v1alpha1.Step, i int) int32 {
	if i == len(steps) {
		return 100
	}
	return steps[i].RampPercentage
}

// trackStep starts a step's clock when Temporal first shows its share.
func (p *planner) trackStep(t *Build, percent int32) {
	a := &t.Progress.Attempt
	switch {
	case percent == 100 || p.Routing.Ramping != t.ID || p.Routing.Percent != float32(percent):
		a.leaveStep()
	case a.StepPercent != percent:
		a.StepPercent, a.StepStartedAt = percent, p.now
	}
}

// holdStep keeps the target at step i, and passes the step when its time is up and nothing speaks against the build.
func (p *planner) holdStep(t *Build, steps []v1alpha1.Step, i int, j judgement, unready bool) verdict {
	a := &t.Progress.Attempt
	status := &v1alpha1.StepStatus{Number: int32(i + 1), Of: int32(len(steps)), Analysis: string(j.finding)}
	p.plan.Report.Step = status
	at := fmt.Sprintf("Build %s has %d%% of new workflows, in step %d of %d. %s", t.ID, a.StepPercent, i+1, len(steps), j.message)
	if steps[i].PauseDuration == nil {
		waiting := Because(v1alpha1.ReasonWaitingForPromotion, "%s", at)
		if j.finding == v1alpha1.FindingSuspect {
			return verdict{Cause: waiting} // Nobody is advised to promote a build that looks bad.
		}
		return verdict{Cause: waiting.awaiting(v1alpha1.ControlPromote)}
	}

	pause := steps[i].PauseDuration.Value()
	if i == len(steps)-1 && j.finding != v1alpha1.FindingDisabled {
		pause = max(pause, minLastStep)
	}
	end := p.observed(a.StepStartedAt).Add(pause)
	status.EndsAt = wholeSeconds(end)
	switch {
	case p.now.Before(end):
		p.recheckAt(end)
	case !j.holds && !unready && !p.onHold(t):
		p.tell(t, Normal(v1alpha1.ReasonStepPassed, "Build %s passed the step at %d%%. %s", t.ID, a.StepPercent, j.message))
		a.passStep()
		p.recheckIn(atOnce)
	}
	return verdict{Cause: Because(v1alpha1.ReasonRamping, "%s", at)}
}

// wholeSeconds returns t as the API server stores it, so that an unchanged status compares equal.
func wholeSeconds(t time.Time) *metav1.Time {
	return &metav1.Time{Time: t.Truncate(time.Second)}
}
