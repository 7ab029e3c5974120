package plan

import (
	"errors"
	"math"
	"time"

	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Health compares the ramping target with Current.
type Health struct {
	// Target and Current cover the workflows that began in this step. Over a
	// longer time the two versions would meet a shared outage with different weights.
	Target, Current temporal.Outcomes
	// Stuck counts by build ID, among the newest workflows of any age, those whose
	// workflow tasks keep failing. Some servers give temporal.ErrUnsupported.
	Stuck Reading[map[string]int64]
}

// Two versions that are equally good still differ by chance. These are the odds
// below which a difference fails a build, and below which it holds the step.
const (
	proofOdds     = 0.001
	suspicionOdds = 0.05
)

type judgement struct {
	finding v1alpha1.Finding
	message string
	// holds keeps the step from ending.
	holds bool
}

// analyze fails a ramping target that is worse than Current, or that has stopped serving.
func (p *planner) analyze(t *Build, unready verdict, isUnready bool) judgement {
	a, settings := &t.Progress.Attempt, p.spec.Rollout.Analysis
	if p.Routing.Ramping != t.ID || settings.Disabled {
		a.NotServingSince = time.Time{}
		return judgement{finding: v1alpha1.FindingDisabled, message: "Analysis is off"}
	}
	switch {
	case !isUnready:
		a.NotServingSince = time.Time{}
	case unready.onDeadline == "":
	case a.NotServingSince.IsZero():
		a.NotServingSince = p.now
	case p.now.Sub(p.observed(a.NotServingSince)) >= settings.LostPollersTimeout.Value():
		p.fail(t, Because(v1alpha1.ReasonPollersLost, "Build %s could not serve its ramp for %s. %s", t.ID, settings.LostPollersTimeout.Value(), unready.Message))
		return judgement{}
	}
	health, err := p.Health.Get()
	if err != nil {
		return unreadable(err)
	}
	return p.compare(t, health)
}

func unreadable(err error) judgement {
	return judgement{v1alpha1.FindingUnreadable, "The step is held until its workflows can be read: " + err.Error(), true}
}

func (p *planner) compare(t *Build, health Health) judgement {
	settings, target, current := p.spec.Rollout.Analysis, health.Target, health.Current
	stuck, stuckErr := health.Stuck.Get()
	targetStuck, currentStuck := stuck[t.ID], stuck[p.Routing.Current]

	// A workflow whose first task fails has no version in visibility, so is not among Started.
	manyStuck := targetStuck >= int64(settings.MinStuckWorkflows)
	stuckOdds := oddsOfChance(targetStuck, targetStuck+target.Started, currentStuck, currentStuck+current.Started)
	if manyStuck && stuckOdds < proofOdds {
		p.fail(t, Because(v1alpha1.ReasonWorkflowTasksFailing, "Workflow tasks keep failing on build %s: %d workflows are stuck, against %d on Current",
			t.ID, targetStuck, currentStuck))
		return judgement{}
	}

	sampled := target.Started >= int64(settings.MinSample)
	worse := 100*(failureRate(target)-failureRate(current)) > float64(ptr.Deref(settings.MaxFailureIncrease, 0))
	failureOdds := oddsOfChance(target.Failed, target.Started, current.Failed, current.Started)
	if sampled && worse && failureOdds < proofOdds {
		p.fail(t, Because(v1alpha1.ReasonWorkflowsFailing, "Build %s failed %d of %d workflows, against %d of %d on Current",
			t.ID, target.Failed, target.Started, current.Failed, current.Started))
		return judgement{}
	}

	var caveat string
	if stuckErr != nil {
		caveat = ". This Temporal server cannot tell whether workflow tasks keep failing, which takes 1.30"
	}
	switch {
	case stuckErr != nil && !errors.Is(stuckErr, temporal.ErrUnsupported):
		return unreadable(stuckErr)
	case worse && failureOdds < suspicionOdds, manyStuck && (currentStuck == 0 || stuckOdds < suspicionOdds):
		return judgement{v1alpha1.FindingSuspect, "It looks worse than Current, so the step is held until more workflows decide, or a promote or abort", true}
	case sampled && current.Started > 0 && stuckErr != nil:
		return judgement{v1alpha1.FindingUnsupported, "It is no worse than Current in workflows that fail" + caveat, false}
	case sampled && current.Started > 0:
		return judgement{v1alpha1.FindingHealthy, "It is no worse than Current", false}
	case settings.RequireSample:
		return judgement{v1alpha1.FindingNothingLearnt, "Nothing was learnt from so few workflows, so the step is held for analysis.minSample" + caveat, true}
	default:
		return judgement{v1alpha1.FindingNothingLearnt, "Nothing was learnt from so few workflows" + caveat, false}
	}
}

func failureRate(o temporal.Outcomes) float64 {
	if o.Started == 0 {
		return 0
	}
	return float64(o.Failed) / float64(o.Started)
}

// oddsOfChance is Fisher's exact test, one-sided: the probability that the
// target gets this many of the bad workflows, or more, if both versions are equally good.
// 7 bad of 7, against none of 7, is 1 in 3432.
func oddsOfChance(targetBad, targetAll, currentBad, currentAll int64) float64 {
	bad, all := targetBad+currentBad, targetAll+currentAll
	if targetBad == 0 || targetBad*all <= bad*targetAll {
		return 1 // No more than its share.
	}
	var odds float64
	for k := targetBad; k <= min(bad, targetAll); k++ {
		term := math.Exp(logChoose(targetAll, k) + logChoose(currentAll, bad-k) - logChoose(all, bad))
		if odds += term; term <= odds*1e-9 {
			break
		}
	}
	return odds
}

func logChoose(n, k int64) float64 {
	logFactorial := func(x int64) float64 { v, _ := math.Lgamma(float64(x + 1)); return v }
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}
