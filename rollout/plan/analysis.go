package plan

import (
	"math"
	"time"

	"k8s.io/utils/ptr"
)

// Health compares the ramping target with Current.
type Health struct{ Target, Current Outcomes }

// Outcomes counts one version's workflows.
type Outcomes struct {
	// Started and Failed cover the workflows that began in this step. Over a
	// longer time the two versions would meet a shared outage with different weights.
	Started, Failed int64
	// Stuck counts, among the newest of any age, those whose workflow tasks keep failing.
	Stuck int64
}

// Two versions that are equally good still differ by chance. These are the odds
// below which a difference fails a build, and below which it holds the step.
const (
	proofOdds     = 0.001
	suspicionOdds = 0.05
)

type finding string

const (
	healthy       finding = "Healthy"
	suspect       finding = "Suspect"
	nothingLearnt finding = "NothingLearnt"
	unreadable    finding = "Unreadable"
	disabled      finding = "Disabled"
)

type judgement struct {
	finding finding
	message string
	// holds keeps the step from ending.
	holds bool
}

// analyze fails a ramping target that is worse than Current, or that has stopped serving.
func (p *planner) analyze(t *Build, unready verdict, isUnready bool) judgement {
	a, settings := &t.Progress.Attempt, p.spec.Rollout.Analysis
	if p.Routing.Ramping != t.ID || settings.Disabled {
		a.NotServingSince = time.Time{}
		return judgement{finding: disabled, message: "Analysis is off"}
	}
	switch {
	case !isUnready:
		a.NotServingSince = time.Time{}
	case unready.onDeadline == "":
	case a.NotServingSince.IsZero():
		a.NotServingSince = p.now
	case p.now.Sub(p.observed(a.NotServingSince)) >= settings.LostPollersTimeout.Value():
		p.fail(t, cause(ReasonPollersLost, "Build %s could not serve its ramp for %s. %s", t.ID, settings.LostPollersTimeout.Value(), unready.Message))
		return judgement{}
	}
	health, err := p.Health.Get()
	if err != nil {
		return judgement{unreadable, "The step is held until its workflows can be read: " + err.Error(), true}
	}
	return p.compare(t, health.Target, health.Current)
}

func (p *planner) compare(t *Build, target, current Outcomes) judgement {
	settings := p.spec.Rollout.Analysis

	// A workflow whose first task fails has no version in visibility, so is not among Started.
	manyStuck := target.Stuck >= int64(settings.MinStuckWorkflows)
	stuckOdds := oddsOfChance(target.Stuck, target.Stuck+target.Started, current.Stuck, current.Stuck+current.Started)
	if manyStuck && stuckOdds < proofOdds {
		p.fail(t, cause(ReasonWorkflowsStuck, "Workflow tasks keep failing on build %s: %d workflows are stuck, against %d on Current",
			t.ID, target.Stuck, current.Stuck))
		return judgement{}
	}

	sampled := target.Started >= int64(settings.MinSample)
	worse := 100*(target.failureRate()-current.failureRate()) > float64(ptr.Deref(settings.MaxFailureIncrease, 0))
	failureOdds := oddsOfChance(target.Failed, target.Started, current.Failed, current.Started)
	if sampled && worse && failureOdds < proofOdds {
		p.fail(t, cause(ReasonWorkflowsFail, "Build %s failed %d of %d workflows, against %d of %d on Current",
			t.ID, target.Failed, target.Started, current.Failed, current.Started))
		return judgement{}
	}

	switch {
	case worse && failureOdds < suspicionOdds, manyStuck && (current.Stuck == 0 || stuckOdds < suspicionOdds):
		return judgement{suspect, "It looks worse than Current, so the step is held until more workflows decide, or a promote or abort", true}
	case sampled && current.Started > 0:
		return judgement{healthy, "It is no worse than Current", false}
	case settings.RequireSample:
		return judgement{nothingLearnt, "Nothing was learnt from so few workflows, so the step is held for analysis.minSample", true}
	default:
		return judgement{nothingLearnt, "Nothing was learnt from so few workflows", false}
	}
}

func (o Outcomes) failureRate() float64 {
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
