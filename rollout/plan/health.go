package plan

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Comparison says whose workflows to set against whose. Its cohorts have only a build ID and times.
type Comparison struct {
	Subject, Baseline temporal.Cohort
	// Share is the subject's part of the workflows that begin in its time, from 0 to 1.
	Share float64
	// RetryAge is how old a workflow must be for its activities to have had the time to fail again and again.
	RetryAge time.Duration
	// SideBySide means that both cohorts cover the same time, as in a ramp.
	SideBySide bool
	// FirstLook asks for the troubles that an earlier baseline still has.
	FirstLook bool
	// Again means that the subject has been rolled back before, so its troubles from earlier workflows are its own.
	Again bool
}

// retryAge allows for each attempt waiting its turn in the backlog, but leaves the older half of the workflows since a time.
func (p *planner) retryAge(b *Build, since time.Time) time.Duration {
	const least = 5 * time.Second
	backlogAge, _ := b.backlogAge()
	return max(min(least+temporal.FailuresToRetry*backlogAge, p.now.Sub(since)/2), least)
}

// Health is the result of a Comparison.
type Health struct {
	Subject, Baseline Record
	// StuckErr is why workflows whose tasks keep failing could not be counted. Some servers give temporal.ErrUnsupported.
	StuckErr error
}

// Record is what Temporal shows of one build's workflows.
type Record struct {
	temporal.Outcomes
	// Stuck counts, among the newest workflows of any age, those whose workflow tasks keep failing.
	Stuck int64
	// Retrying is bad for a workflow with an activity that fails again and again on this build.
	Retrying Tally
	// Unfinished covers the workflows that began over SlowWorkflow ago. For the subject one is bad
	// if it is still open, and for the baseline if it took longer than QuickWorkflow.
	Unfinished Tally
}

// The gap between these keeps a small change in duration from counting.
const (
	QuickWorkflow = 30 * time.Second
	SlowWorkflow  = time.Minute
)

// Two builds that are equally good still differ by chance. These are the odds below which
// a difference fails a build, and below which it holds a step. The first allows for hundreds of looks.
const (
	proofOdds     = 0.0001
	suspicionOdds = 0.05
)

// leastRecord is how many workflows make a record.
const leastRecord = 20

// In percentage points, how much worse a build must be where the baseline is no record of its own, and in workflows that do not finish.
const (
	marginOverNoRecord = 50
	marginOfUnfinished = 80
)

// charge is something that speaks against a build.
type charge struct {
	Cause
	// proven is enough to fail the build. Any charge holds a step.
	proven bool
	// passing marks a state that can end by itself, and so must last.
	passing bool
}

// scales weighs one kind of trouble in two builds.
type scales struct {
	subject, baseline Tally
	// margin is by how many percentage points the subject may be worse.
	margin float64
	// enough means that the subject has the workflows for a proof.
	enough bool
}

func (s scales) weigh() (suspect, proven bool) {
	if s.subject.percent()-s.baseline.percent() <= s.margin {
		return false, false
	}
	odds := oddsOfChance(s.subject.Bad, s.subject.All, s.baseline.Bad, s.baseline.All)
	return odds < suspicionOdds, s.enough && odds < proofOdds
}

// againstRecord makes the scales fair where the baseline is an earlier record.
// With too little of that, only a build that fails most of its workflows is clearly worse.
func (s scales) againstRecord() scales {
	if s.baseline.All < leastRecord {
		s.baseline, s.margin = s.baseline.atLeast(leastRecord), max(s.margin, marginOverNoRecord)
	}
	return s
}

// amongNewest counts the troubles that the baseline had at its end as those of as many workflows as the subject has begun since.
// 30 activities that always poll by retrying are then 30 of 30, and not 30 of the 3,600 in a whole record.
func amongNewest(troubles, record, subject int64) Tally {
	all := max(record, troubles)
	return Tally{min(max(troubles, troubles*all/max(subject, 1)), all), all}
}

// Troubles counts the workflows that a build had failing tasks or activities for, when it was replaced.
type Troubles struct {
	Stuck    int64 `json:"stuck,omitempty"`
	Retrying int64 `json:"retrying,omitempty"`
}

// chargesOf compares a build with its baseline. before is nil if they run side by side.
func (p *planner) chargesOf(b *Build, health Health, before *Troubles, baselineName string) (charges []charge) {
	settings, subject, baseline := p.spec.Rollout.Analysis, health.Subject, health.Baseline
	minSample, minStuck := int64(settings.MinSample), int64(settings.MinStuckWorkflows)
	margin := float64(ptr.Deref(settings.MaxFailureIncrease, 0))

	// A workflow whose first task fails has no version in visibility, so is not among Started.
	stuck := scales{Tally{subject.Stuck, subject.Stuck + subject.Started}, Tally{baseline.Stuck, baseline.Stuck + baseline.Started}, 0, subject.Stuck >= minStuck}
	failed := scales{Tally{subject.Failed, subject.Started}, Tally{baseline.Failed, baseline.Started}, margin, subject.Started >= minSample}
	retrying := scales{subject.Retrying, baseline.Retrying, margin, subject.Retrying.Bad >= minStuck}
	unfinished := scales{subject.Unfinished, baseline.Unfinished, marginOfUnfinished, subject.Unfinished.All >= minSample}
	if before != nil {
		stuck.baseline = amongNewest(before.Stuck, baseline.Started, stuck.subject.All)
		retrying.baseline = amongNewest(before.Retrying, baseline.Retrying.All, retrying.subject.All)
		stuck, failed, retrying = stuck.againstRecord(), failed.againstRecord(), retrying.againstRecord()
		unfinished.enough = unfinished.enough && unfinished.baseline.All >= leastRecord
	}

	add := func(s scales, passing bool, reason v1alpha1.Reason, what string, shown Tally) {
		if suspect, proven := s.weigh(); suspect {
			message := fmt.Sprintf("On build %s, %d of %d workflows %s, against %d of %d on %s", b.ID, s.subject.Bad, s.subject.All, what, shown.Bad, shown.All, baselineName)
			charges = append(charges, charge{Cause{Reason: reason, Message: message}, proven, passing})
		}
	}
	was := ptr.Deref(before, Troubles{baseline.Stuck, baseline.Retrying.Bad})
	if stuck.enough {
		add(stuck, false, v1alpha1.ReasonWorkflowTasksFailing, "keep failing their workflow tasks", Tally{was.Stuck, was.Stuck + baseline.Started})
	}
	if before == nil && stuck.enough && baseline.Stuck == 0 && len(charges) == 0 {
		charges = append(charges, charge{Cause: Because(v1alpha1.ReasonWorkflowTasksFailing, "Only build %s has workflows that keep failing their tasks", b.ID)})
	}
	add(failed, false, v1alpha1.ReasonWorkflowsFailing, "failed", Tally{baseline.Failed, baseline.Started})
	if retrying.enough {
		add(retrying, true, v1alpha1.ReasonActivitiesFailing, "have an activity that keeps failing", Tally{was.Retrying, max(was.Retrying, baseline.Retrying.All)})
	}
	// Workflows that wait for a pod say nothing of the build.
	if age, known := b.backlogAge(); known && age == 0 {
		add(unfinished, true, v1alpha1.ReasonWorkflowsNotFinishing, "have not finished in time", baseline.Unfinished)
	}
	return charges
}
