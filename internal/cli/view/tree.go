package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// reasons puts a pool's reason into words. One that a later Neaptide adds is shown as it is.
var reasons = map[string]string{
	"Asleep":             "asleep, with no work",
	"Work":               "it has work",
	"Cooldown":           "idle, and in its cooldown",
	"Floor":              "kept by scaling.minReplicas",
	"RolloutTarget":      "kept warm until it is Current",
	"CapacityForTraffic": "kept for its share of the traffic",
	"ScaledownDelay":     "kept by sunset.scaledownDelay",
	"WakeRequest":        "woken on request",
	"OtherTriggers":      "kept by scaling.triggers, or in its cooldown",
	"RegisteringQueues":  "it has yet to poll all its task queues",
	"NoHeartbeats":       "it has open workflows, and its workers send no heartbeats",
	"PinnedWorkflows":    "it has open workflows, and Temporal has lost its record",
	"PartialEvidence":    "held, as its workers cannot be read",
	"Unknown":            "held, as Temporal cannot be read",
}

var findings = map[string]string{
	"Healthy":       "no worse than Current",
	"Suspect":       "held, as it looks worse than Current",
	"NothingLearnt": "too few workflows to judge",
	"Unreadable":    "held, as its workflows cannot be read",
	"Disabled":      "analysis is off",
}

// Tree shows a rollout's state, and then its versions with their pools.
func (t Terminal) Tree(now time.Time, r *v1alpha1.WorkerRollout) string {
	var out strings.Builder
	state := StateOf(r)
	out.WriteString(t.Paint(Bold, r.Namespace+"/"+r.Name) + "  " + t.Paint(state.Phase.color(), string(state.Phase)))
	if state.Phase != Ready && state.Reason != "" && state.Reason != string(state.Phase) {
		out.WriteString(" (" + clean(state.Reason) + ")")
	}
	out.WriteString("\n")

	trunk := "│  "
	if len(r.Status.Versions) == 0 {
		trunk = "   "
	}
	if state.Phase != Ready {
		out.WriteString(t.Wrap(trunk, trunk, state.Message))
	}
	for _, other := range []string{v1alpha1.ConditionRoutingHeld, v1alpha1.ConditionCleanupBlocked} {
		if c := meta.FindStatusCondition(r.Status.Conditions, other); c != nil && c.Reason != state.Reason {
			out.WriteString(t.Wrap(trunk, trunk, asCommands(r, c.Message)))
		}
	}
	idWidth := 0
	for _, v := range r.Status.Versions {
		idWidth = min(max(idWidth, width(v.BuildID)), 32)
	}
	for i, v := range r.Status.Versions {
		branch, below := fork(i, len(r.Status.Versions))
		out.WriteString(strings.TrimRight(fmt.Sprint(branch, t.Paint(Bold, pad(clean(v.BuildID), idWidth)), "  ", pad(clean(v.Status), 8), "  ", role(r, v)), " ") + "\n")
		t.writeVersion(&out, below, v, remarks(now, r, v))
	}
	return out.String()
}

func fork(i, of int) (branch, below string) {
	if i == of-1 {
		return "└─ ", "   "
	}
	return "├─ ", "│  "
}

func (t Terminal) writeVersion(out *strings.Builder, indent string, v v1alpha1.VersionStatus, remarks []string) {
	stem := indent + "│  "
	if len(v.Pools) == 0 {
		stem = indent + "   "
	}
	for _, remark := range remarks {
		out.WriteString(t.Wrap(stem, stem, remark))
	}
	for i, pool := range v.Pools {
		branch, below := fork(i, len(v.Pools))
		text := fmt.Sprintf("%d/%d pods ready: %s", pool.ReadyReplicas, pool.Replicas, cmp.Or(reasons[pool.Reason], pool.Reason))
		if pool.Replicas+pool.ReadyReplicas == 0 {
			text = "no pods: " + cmp.Or(reasons[pool.Reason], pool.Reason)
		}
		if pool.Name != v1alpha1.DefaultPool {
			text = pool.Name + ", " + text
		}
		out.WriteString(t.Wrap(indent+branch, indent+below, text))
	}
}

// role gives a version's share of new workflows, and says if it is the target.
func role(r *v1alpha1.WorkerRollout, v v1alpha1.VersionStatus) string {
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

func remarks(now time.Time, r *v1alpha1.WorkerRollout, v v1alpha1.VersionStatus) []string {
	var lines []string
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
		lines = append(lines, fmt.Sprintf("step %d of %d, %s; %s", step.Number, step.Of, left, cmp.Or(findings[step.Analysis], step.Analysis)))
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
