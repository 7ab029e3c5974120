package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// line is one labelled fact. One with no text is left out.
type line struct{ label, text string }

func (t Terminal) writeLines(out *strings.Builder, lines []line) {
	const labelWidth = 9
	for _, l := range lines {
		if l.text != "" {
			out.WriteString(t.Wrap("  "+pad(l.label, labelWidth), "  "+pad("", labelWidth), l.text))
		}
	}
}

// ExplainScaledObject says why a ScaledObject's target has its size.
func (t Terminal) ExplainScaledObject(now time.Time, s Scaled) string {
	var out strings.Builder
	out.WriteString("ScaledObject " + t.Paint(Bold, s.ScaledObject.Namespace+"/"+s.ScaledObject.Name) + "\n")
	t.writeLines(&out, s.lines(now))
	return out.String()
}

// ExplainRollout does that for each pool of a rollout. They are given by the name of their Deployment.
func (t Terminal) ExplainRollout(now time.Time, r *stored.WorkerRollout, pools map[string]Scaled) string {
	var out strings.Builder
	t.writeState(&out, r, "  ")
	for _, v := range r.Status.Versions {
		out.WriteString("\n" + strings.TrimRight(fmt.Sprint(t.Paint(Bold, Clean(v.BuildID)), "  ", Clean(v.Status), "  ", role(r, v)), " ") + "\n")
		for _, remark := range remarks(now, r, v) {
			out.WriteString(t.Wrap("  ", "  ", remark))
		}
		for i, pool := range v.Pools {
			s := pools[pool.Deployment]
			if s.pool = &v.Pools[i]; s.ScaledObject != nil && v1alpha1.PoolReason(pool.Reason) == v1alpha1.PoolAsleep && s.isPlainAsleep() {
				t.writeLines(&out, []line{{"Size", "Deployment " + pool.Deployment + " is asleep, and wakes for a task"}})
			} else {
				t.writeLines(&out, s.lines(now))
			}
		}
	}
	return out.String()
}

// ExplainWork lays out Neaptide's answer to a question, which has a line for each finding.
func (t Terminal) ExplainWork(question v1alpha1.Question, answer string) string {
	title := fmt.Sprintf("Task queue %q", question.TaskQueue)
	if question.WorkflowID != "" {
		title = fmt.Sprintf("Workflow %q", question.WorkflowID)
	}
	text := t.Paint(Bold, title) + "\n"
	for finding := range strings.SplitSeq(answer, "\n") {
		text += t.Wrap("  ", "  ", finding)
	}
	return text
}
