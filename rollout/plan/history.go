package plan

import (
	"slices"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// These keep the history within about 30 KiB.
const (
	historyLength  = 20
	imagesInEntry  = 3
	longestText    = 200
	longestFinding = 400
)

// recordHistory brings the newest entry up to date with the target's attempt, or adds one.
func (p *planner) recordHistory(t *Build) {
	manager, a := &p.Builds[0].Progress.Manager, t.Progress.Attempt
	history := slices.Clone(manager.History)
	if len(history) == 0 || history[0].BuildID != t.ID || (!a.StartedAt.IsZero() && history[0].StartedAt.Unix() != a.StartedAt.Unix()) {
		if len(history) > 0 && history[0].Outcome == v1alpha1.OutcomeUnderWay {
			p.conclude(&history[0], v1alpha1.OutcomeSuperseded)
		}
		history = slices.Insert(history[:min(len(history), historyLength-1)], 0, p.newEntry(t))
	}
	entry := &history[0]
	if a.StepPercent > 0 && !slices.Contains(entry.Steps, a.StepPercent) {
		entry.Steps = append(slices.Clip(entry.Steps), a.StepPercent)
	}
	for _, e := range p.decision(t).Events {
		if e.Reason == v1alpha1.ReasonStepPassed || e.Reason == v1alpha1.ReasonStepsSkipped || e.Reason == v1alpha1.ReasonWatchEnded {
			entry.Evidence = Clip(e.Message, longestFinding)
		}
	}
	switch a.Phase {
	case Failed:
		outcome := v1alpha1.OutcomeFailed
		if p.Routing.Routes(t.ID) || entry.Outcome == v1alpha1.OutcomeRolledBack {
			outcome = v1alpha1.OutcomeRolledBack
		}
		p.conclude(entry, outcome)
		entry.Evidence = Clip(string(a.Failure.Reason)+": "+a.Failure.Message, longestFinding)
	case Promoted:
		p.conclude(entry, v1alpha1.OutcomePromoted)
	default:
	}
	if r := manager.Return; r.exists() && r.From != t.ID {
		if earlier := v1alpha1.LatestEntry(history, r.From); earlier != nil {
			p.conclude(earlier, v1alpha1.OutcomeRolledBack)
		}
	}
	if m := manager.Move; m.Done {
		if earlier := v1alpha1.LatestEntry(history, m.From); earlier != nil && earlier.Outcome != v1alpha1.OutcomeUnderWay {
			earlier.MovedTo = m.To
		}
	}
	manager.History = history
}

func (p *planner) newEntry(t *Build) v1alpha1.HistoryEntry {
	startedAt := t.Progress.Attempt.StartedAt
	if startedAt.IsZero() {
		startedAt = p.now
	}
	entry := v1alpha1.HistoryEntry{BuildID: t.ID, StartedAt: *wholeSeconds(startedAt), ChangeCause: Clip(p.ChangeCause, longestText), Outcome: v1alpha1.OutcomeUnderWay}
	for _, pool := range t.Pools {
		if containers := pool.Template.Spec.Containers; len(containers) > 0 && len(entry.Images) < imagesInEntry {
			entry.Images = slices.Compact(append(entry.Images, Clip(containers[0].Image, longestText)))
		}
	}
	return entry
}

func (p *planner) conclude(entry *v1alpha1.HistoryEntry, outcome v1alpha1.Outcome) {
	if entry.Outcome == v1alpha1.OutcomePromoted && outcome == v1alpha1.OutcomeRolledBack {
		entry.Steps = append(slices.Clip(entry.Steps), 100)
	}
	if entry.Outcome != outcome {
		entry.Outcome, entry.EndedAt = outcome, wholeSeconds(p.now)
	}
}
