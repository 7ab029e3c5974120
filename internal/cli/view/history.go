package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

var outcomeColors = map[v1alpha1.Outcome]Color{v1alpha1.OutcomePromoted: Green, v1alpha1.OutcomeFailed: Red, v1alpha1.OutcomeRolledBack: Red}

// History shows a rollout's latest attempts, newest first.
func (t Terminal) History(zone *time.Location, r *stored.WorkerRollout) string {
	if len(r.Status.History) == 0 {
		return "The rollout has no build yet\n"
	}
	var out strings.Builder
	shown := map[string]bool{}
	for _, e := range r.Status.History {
		outcome := t.Paint(cmp.Or(outcomeColors[e.Outcome], Yellow), Clean(string(e.Outcome)))
		if e.EndedAt != nil {
			outcome += " after " + e.EndedAt.Sub(e.StartedAt.Time).String()
		}
		if !shown[e.BuildID] {
			outcome += standing(r, e.BuildID)
		}
		shown[e.BuildID] = true
		fmt.Fprintf(&out, "%s  %s  %s\n", e.StartedAt.In(zone).Format(time.DateTime), t.Paint(Bold, Clean(e.BuildID)), outcome)
		var steps []string
		for _, percent := range e.Steps {
			steps = append(steps, fmt.Sprint(percent, "%"))
		}
		for _, l := range []line{
			{"image", strings.Join(e.Images, ", ")}, {"cause", e.ChangeCause}, {"steps", strings.Join(steps, ", ")}, {"evidence", e.Evidence}, {"moved to", e.MovedTo},
		} {
			if l.text != "" {
				out.WriteString(t.Wrap("  "+pad(l.label, 10), strings.Repeat(" ", 12), l.text))
			}
		}
	}
	return out.String()
}

func standing(r *stored.WorkerRollout, buildID string) string {
	switch {
	case buildID == r.Status.CurrentBuildID:
		return ", now Current"
	case len(r.Status.Versions) > 0 && !slices.ContainsFunc(r.Status.Versions, func(v v1alpha1.VersionStatus) bool { return v.BuildID == buildID }):
		return ", now deleted"
	}
	return ""
}
