package plan

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const (
	// lasting is how long a state that can end by itself must hold to fail a build.
	lasting = 20 * time.Second
	// crashLoop is the number of restarts from which a pod that has just crashed again counts against its build.
	crashLoop = 3
)

type judgement struct {
	finding v1alpha1.Finding
	message string
	// holds keeps the step from ending.
	holds bool
	// failure is set if the build is proven bad.
	failure Cause
}

// rampComparison covers the workflows that began in this step. Over a longer
// time the two builds would meet a shared outage with different weights.
func (p *planner) rampComparison() *Comparison {
	r := p.Routing
	return &Comparison{
		Subject:  temporal.Cohort{BuildID: r.Ramping, Since: r.RampChangedAt},
		Baseline: temporal.Cohort{BuildID: r.Current, Since: r.RampChangedAt},
		Share:    float64(r.Percent) / 100, SideBySide: true, RetryAge: p.retryAge(p.target(), r.RampChangedAt),
	}
}

// analyze fails a ramping target that is worse than Current, or that has stopped serving.
func (p *planner) analyze(t *Build, unready verdict, isUnready bool) judgement {
	a, settings := &t.Progress.Attempt, p.spec.Rollout.Analysis
	if p.Routing.Ramping != t.ID || settings.Disabled {
		a.NotServingSince, a.AccusedSince = time.Time{}, time.Time{}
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
	j := p.judge(t, &a.AccusedSince, nil, "Current")
	switch {
	case j.failure.IsSet():
		p.fail(t, j.failure)
	case j.finding == v1alpha1.FindingSuspect:
		j.message += ", so the step is held until more is known, or a promote or abort"
	case j.finding == v1alpha1.FindingUnreadable:
		j.message += ". The step is held meanwhile"
	case j.finding == v1alpha1.FindingNothingLearnt && settings.RequireSample:
		j.message, j.holds = j.message+". The step is held for analysis.minSample", true
	}
	return j
}

// judge weighs all that is known of a build, and keeps accusedSince up to date. before is as in chargesOf.
func (p *planner) judge(b *Build, accusedSince *time.Time, before *Troubles, baselineName string) judgement {
	charges, unreadable := p.weighChecks(b)
	charges = append(charges, p.crashes(b)...)
	health, err := p.Health.Get()
	if err == nil {
		charges = append(p.chargesOf(b, health, before, baselineName), charges...)
	}
	unsupported := errors.Is(health.StuckErr, temporal.ErrUnsupported)
	if !unsupported {
		err = cmp.Or(err, health.StuckErr)
	}
	if err != nil {
		unreadable = "its workflows cannot be read: " + err.Error()
	}

	switch {
	case slices.ContainsFunc(charges, func(c charge) bool { return c.proven }):
		*accusedSince = cmp.Or(*accusedSince, p.now)
	case unreadable == "" || len(charges) > 0:
		*accusedSince = time.Time{}
	}
	for _, c := range charges {
		if c.proven && (!c.passing || p.now.Sub(p.observed(*accusedSince)) >= lasting) {
			return judgement{failure: c.Cause}
		}
	}

	const caveat = ". This Temporal server cannot tell whether workflow tasks keep failing, which takes 1.30"
	sampled := health.Subject.Started >= int64(p.spec.Rollout.Analysis.MinSample) && health.Baseline.Started > 0
	switch {
	case len(charges) > 0:
		return judgement{finding: v1alpha1.FindingSuspect, message: "It looks worse than " + baselineName + " (" + string(charges[0].Reason) + ")", holds: true}
	case unreadable != "":
		return judgement{finding: v1alpha1.FindingUnreadable, message: "It cannot be judged, as " + unreadable, holds: true}
	case sampled && unsupported:
		return judgement{finding: v1alpha1.FindingUnsupported, message: "It is no worse than " + baselineName + " in workflows that fail" + caveat}
	case sampled:
		return judgement{finding: v1alpha1.FindingHealthy, message: "It is no worse than " + baselineName}
	case unsupported:
		return judgement{finding: v1alpha1.FindingNothingLearnt, message: "Nothing was learnt from so few workflows" + caveat}
	}
	return judgement{finding: v1alpha1.FindingNothingLearnt, message: "Nothing was learnt from so few workflows"}
}

// crashes charges a build if most pods of one of its pools are in a crash loop.
func (p *planner) crashes(b *Build) []charge {
	for _, pool := range b.Pools {
		looping := slices.DeleteFunc(slices.Clone(pool.Pods), func(pod Pod) bool { return pod.Restarts < crashLoop || !p.justCrashed(pod) })
		if 2*len(looping) > len(pool.Pods) {
			return []charge{{Because(v1alpha1.ReasonPodsCrashing, "On build %s, %d of the %d pods of Deployment %s keep crashing: %s",
				b.ID, len(looping), len(pool.Pods), pool.DeploymentName, looping[0].Crash), true, true}}
		}
	}
	return nil
}
