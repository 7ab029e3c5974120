package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Tree shows a rollout's state, and then its versions with their pools.
func (t Terminal) Tree(now time.Time, r *stored.WorkerRollout) string {
	var out strings.Builder
	trunk := "│  "
	if len(r.Status.Versions) == 0 {
		trunk = "   "
	}
	t.writeState(&out, r, trunk)
	idWidth := 0
	for _, v := range r.Status.Versions {
		idWidth = min(max(idWidth, width(v.BuildID)), 32)
	}
	for i, v := range r.Status.Versions {
		branch, below := branchLines(i, len(r.Status.Versions))
		out.WriteString(strings.TrimRight(fmt.Sprint(branch, t.Paint(Bold, pad(Clean(v.BuildID), idWidth)), "  ", pad(Clean(v.Status), 8), "  ", role(r, v)), " ") + "\n")
		t.writeVersion(&out, below, v, remarks(now, r, v), FreeHeldPods(r, v))
	}
	return out.String()
}

func (t Terminal) writeState(out *strings.Builder, r *stored.WorkerRollout, indent string) {
	state := StateOf(r)
	out.WriteString(t.Paint(Bold, r.Namespace+"/"+r.Name) + "  " + t.Paint(state.Phase.color(), string(state.Phase)))
	if state.Phase != Ready && state.Reason != "" && string(state.Reason) != string(state.Phase) {
		out.WriteString(" (" + Clean(string(state.Reason)) + ")")
	}
	if state.Phase != Degraded && meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionDegraded) {
		out.WriteString(", " + t.Paint(Degraded.color(), string(Degraded)))
	}
	out.WriteString("\n")
	for _, message := range messages(r, state) {
		out.WriteString(t.Wrap(indent, indent, message))
	}
}

// messages returns what there is to say about the rollout as a whole, each thing once.
func messages(r *stored.WorkerRollout, state State) []string {
	var lines []string
	if state.Phase != Ready {
		lines = append(lines, state.Message)
	}
	if r.Unreadable != nil && !strings.Contains(state.Message, r.Unreadable.Error()) {
		lines = append(lines, unreadableMessage(r))
	}
	for _, other := range []string{v1alpha1.ConditionRoutingHeld, v1alpha1.ConditionCleanupBlocked} {
		c := meta.FindStatusCondition(r.Status.Conditions, other)
		// Ready repeats RoutingHeld while that is what the rollout waits for.
		if c == nil || (other == v1alpha1.ConditionRoutingHeld && v1alpha1.Reason(c.Reason) == state.Reason) {
			continue
		}
		if message := messageOf(r, c); !slices.Contains(lines, message) {
			lines = append(lines, message)
		}
	}
	return lines
}

// branchLines returns the line drawing before item i of a list, and before the lines below it.
func branchLines(i, of int) (branch, below string) {
	if i == of-1 {
		return "└─ ", "   "
	}
	return "├─ ", "│  "
}

func (t Terminal) writeVersion(out *strings.Builder, indent string, v v1alpha1.VersionStatus, remarks []string, heldAdvice string) {
	stem := indent + "│  "
	if len(v.Pools) == 0 {
		stem = indent + "   "
	}
	for _, remark := range remarks {
		out.WriteString(t.Wrap(stem, stem, remark))
	}
	for i, pool := range v.Pools {
		branch, below := branchLines(i, len(v.Pools))
		why := inWords(poolReasons, v1alpha1.PoolReason(pool.Reason))
		text := fmt.Sprintf("%d/%d pods ready: %s", pool.ReadyReplicas, pool.Replicas, why)
		if pool.Replicas+pool.ReadyReplicas == 0 {
			text = "no pods: " + why
		}
		if pool.HeldReplicas > 0 {
			text += fmt.Sprintf(". %d of them stay only because a stop could cut a task short. %s", pool.HeldReplicas, heldAdvice)
		}
		if pool.Name != v1alpha1.DefaultPool {
			text = pool.Name + ", " + text
		}
		out.WriteString(t.Wrap(indent+branch, indent+below, text))
		for _, leftOut := range pool.LeftOutTriggers {
			out.WriteString(t.Wrap(indent+below, indent+below, leftOut))
		}
	}
}

// role gives a version's share of new workflows, and says if it is the target.
func role(r *stored.WorkerRollout, v v1alpha1.VersionStatus) string {
	var parts []string
	switch v.BuildID {
	case r.Status.CurrentBuildID:
		parts = append(parts, fmt.Sprintf("%d%% of traffic", 100-r.Status.RampPercentage))
	case r.Status.RampingBuildID:
		parts = append(parts, fmt.Sprintf("%d%% of traffic", r.Status.RampPercentage))
	}
	if v.BuildID == r.Status.TargetBuildID && v.BuildID != r.Status.CurrentBuildID {
		parts = append(parts, "the target")
	}
	return strings.Join(parts, ", ")
}

func remarks(now time.Time, r *stored.WorkerRollout, v v1alpha1.VersionStatus) []string {
	var lines []string
	if v.Degraded != nil && v.Degraded.Message != StateOf(r).Message {
		lines = append(lines, v.Degraded.Message)
	}
	if step := r.Status.Step; step != nil && v.BuildID == r.Status.TargetBuildID {
		left := "its time is up"
		switch {
		case r.Status.Paused:
			left = "paused"
		case step.EndsAt == nil:
			left = "waits for a promote"
		case step.EndsAt.After(now):
			left = duration.HumanDuration(step.EndsAt.Sub(now)) + " left"
		}
		lines = append(lines, fmt.Sprintf("step %d of %d, %s; %s", step.Number, step.Of, left, inWords(findings, v1alpha1.Finding(step.Analysis))))
	}
	if watch := r.Status.Watch; watch != nil && v.BuildID == watch.BuildID {
		lines = append(lines, fmt.Sprintf("watched for another %s. %s", duration.HumanDuration(max(watch.EndsAt.Sub(now), 0)), watch.Message))
	}
	if pinned := v.PinnedWorkflows; pinned != nil && *pinned > 0 {
		lines = append(lines, fmt.Sprintf("open workflows that keep it: %d%s", *pinned, rescueAdvice(r, v.BuildID)))
	}
	if move := r.Status.Move; move != nil && !move.Done && v.BuildID == move.From {
		lines = append(lines, "they are moving to build "+move.To)
	}
	if v.AwakeUntil != nil && v.AwakeUntil.After(now) {
		lines = append(lines, "awake for another "+duration.HumanDuration(v.AwakeUntil.Sub(now)))
	}
	if v.DeleteAfter != nil && v.DeleteAfter.After(now) {
		lines = append(lines, "to be deleted in "+duration.HumanDuration(v.DeleteAfter.Sub(now)))
	}
	if v.Message != "" {
		lines = append(lines, v.Message)
	}
	return lines
}

// rescueAdvice is for the workflows of a build that was rolled back, which may never finish there.
func rescueAdvice(r *stored.WorkerRollout, buildID string) string {
	entry := v1alpha1.LatestEntry(r.Status.History, buildID)
	if move := r.Status.Move; entry == nil || entry.Outcome != v1alpha1.OutcomeRolledBack || (move != nil && !move.Done) {
		return ""
	}
	return fmt.Sprintf(". To move them, run: %s --from %s", Command("move", r), Word(buildID))
}
