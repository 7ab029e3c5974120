package pacer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

const (
	// noteDelay keeps a note from racing with the writes of a wake, and a busy pool from being written at every sample.
	noteDelay    = 5 * time.Second
	queuesInNote = 5
	longestNote  = 1000
)

// note keeps the scaler's answer in an annotation of the ScaledObject, where a tenant can read it.
type note struct {
	// staleSince is zero while the annotation is right.
	staleSince time.Time
}

// set returns when it needs another pass, or zero.
func (n *note) set(ctx context.Context, c client.Writer, so *stored.ScaledObject, a answers) (recheck time.Duration, err error) {
	now, since := time.Now(), n.staleSince
	n.staleSince = time.Time{}
	_, has := so.Annotations[v1alpha1.ScalerAnswerAnnotation]
	var text *string
	switch idle := !a.written || (a.idle() && a.decisive.Decision.Reason == policy.ReasonIdle); {
	case idle && !has, !idle && (a.decisive == nil || a.pending):
		return 0, nil
	case !idle:
		was, _ := v1alpha1.ScalerAnswerOf(so.Annotations)
		is := answerOf(now, a.decisive)
		delay, changed := delayFor(was, is)
		if !changed {
			return 0, nil
		}
		if since = cmp.Or(since, now); now.Sub(since) < delay {
			n.staleSince = since
			return since.Add(delay).Sub(now), nil
		}
		if has && was.Reason == is.Reason {
			is.Since = was.Since
		}
		encoded, _ := json.Marshal(is) // Text, numbers and the present time always encode.
		text = new(string(encoded))
	}
	if err := (metadataPatch{Annotations: map[string]*string{v1alpha1.ScalerAnswerAnnotation: text}}).apply(ctx, c, so); err != nil {
		return 0, fmt.Errorf("set the annotation %s: %w", v1alpha1.ScalerAnswerAnnotation, err)
	}
	return 0, nil
}

// delayFor gives more time to what changes often: the numbers behind an answer, and errors, which an outage brings to all pools at once.
func delayFor(was, is v1alpha1.ScalerAnswer) (delay time.Duration, changed bool) {
	if is.Reason != "" && (was.Pods != is.Pods || was.Reason != is.Reason) {
		return noteDelay, true
	}
	return whileAwake, was.Reason != is.Reason || was.Message != is.Message || !slices.Equal(was.Waiting, is.Waiting)
}

func answerOf(now time.Time, r *scaler.Report) v1alpha1.ScalerAnswer {
	now = now.UTC().Truncate(time.Second)
	answer := v1alpha1.ScalerAnswer{Pods: r.Decision.Pods, Reason: string(r.Decision.Reason), Message: r.Decision.Message, At: now, Since: now}
	if r.Err != nil {
		answer.Pods, answer.Reason, answer.Message = 0, "", r.Err.Error()
	}
	answer.Message = strings.ToValidUTF8(answer.Message[:min(len(answer.Message), longestNote)], "")
	for _, q := range r.Trigger.SelectedQueues(r.Sample) {
		if r.Err == nil && q.Waiting() > 0 && len(answer.Waiting) < queuesInNote {
			answer.Waiting = append(answer.Waiting, v1alpha1.WaitingTasks{TaskQueue: q.Name, Type: string(q.Type), Tasks: q.Waiting()})
		}
	}
	return answer
}
