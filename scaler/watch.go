package scaler

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// watchKey tells the triggers of one version apart. It leaves out floors and
// targets, so that a trigger keeps its history when those are edited.
type watchKey struct {
	scaledObject string
	selection    string
	// places is part of the key so that no edit can outgrow what the trigger was charged.
	places int
}

func keyOf(request Request) watchKey {
	t := request.Trigger
	return watchKey{request.Ref.Name, fmt.Sprintf("%q%q%q", t.TaskQueues, t.QueueTypes, t.WorkflowTaskQueueForCount), request.Places()}
}

func (k watchKey) compare(other watchKey) int {
	return cmp.Or(cmp.Compare(k.scaledObject, other.scaledObject), cmp.Compare(k.selection, other.selection), cmp.Compare(k.places, other.places))
}

// watch is one trigger's view of a subject. Its group's mutex guards it.
type watch struct {
	group   *group
	subject *subject

	request Request // the latest
	usedAt  time.Time
	history policy.History
	pool    evidence.Pool
	usage   evidence.Usage
	running evidence.Count
	// wantsPods means that the latest answer was above zero.
	wantsPods bool
	told      outcome
	// answered is set once a sample has led to a decision.
	answered bool
}

// outcome is the part of a report whose changes Options.OnChange hears of.
type outcome struct {
	pods, wanted, held, demand, load int32
	work                             policy.Work
	reason                           policy.Reason
	// failed tells an error from an answer that is yet to come.
	failed bool
	status temporal.Status
	// keep lists the workers whose pods must stay.
	keep string
}

// drainedAndAsleep is the first outcome of every old build after a start.
var drainedAndAsleep = outcome{work: policy.Work{Reason: policy.ReasonIdle}, reason: policy.ReasonIdle, status: temporal.Drained}

func outcomeOf(r Report) outcome {
	d := r.Decision
	return outcome{d.Pods, d.Wanted, d.Held, d.Demand, d.Load, d.Work, d.Reason, r.Err != nil && !errors.Is(r.Err, evidence.ErrPending), r.Sample.Version.Status, describe(d.Keep)}
}

func describe(workers []temporal.Origin) string {
	var text strings.Builder
	for _, w := range workers {
		text.WriteString(w.Identity + "\n")
	}
	return text.String()
}

// sample returns the subject's, with the parts that are the trigger's own.
func (w *watch) sample() evidence.Sample {
	s := w.subject.sample.WithPool(w.pool)
	s.RunningWorkflows = w.running
	return s
}

// watchCopy is all that a decision needs, and needs no lock.
type watchCopy struct {
	request Request
	sample  evidence.Sample
	history policy.History
	usage   evidence.Usage
}

func (w *watch) copy() watchCopy { return watchCopy{w.request, w.sample(), w.history, w.usage} }

func (c watchCopy) report() Report {
	r, _ := decide(time.Now(), c.request, c.sample, c.history)
	r.Usage = c.usage.Until(time.Now(), c.sample.Pool)
	return r
}

func decide(now time.Time, request Request, sample evidence.Sample, history policy.History) (Report, policy.History) {
	r := Report{Request: request, Sample: sample}
	r.Decision, history, r.Err = policy.Decide(now, sample, request.Trigger.Settings, history)
	return r, history
}

// report decides now. The channel is closed when the version has a newer sample.
func (w *watch) report(request Request) (Report, <-chan struct{}) {
	w.group.mu.Lock()
	defer w.group.mu.Unlock()
	return w.answer(time.Now(), request), w.subject.updated
}

// answer decides, and remembers the decision.
func (w *watch) answer(now time.Time, request Request) (r Report) {
	r, w.history = decide(now, request, w.sample(), w.history)
	w.wantsPods = r.Err == nil && r.Decision.Pods > 0
	return r
}

// update decides on a new sample, so that the scale-down window sees every one however
// seldom KEDA asks. It says whether the outcome changed, and whether a backlog woke the version.
func (w *watch) update(now time.Time) (r Report, changed, woke bool) {
	r = w.answer(now, w.request)
	before := w.told
	w.told = outcomeOf(r)
	woke = before.reason != "" && before.pods == 0 && r.Decision.Reason.IsBacklog()
	if r.Err == nil && !w.answered {
		w.answered, before = true, drainedAndAsleep
	}
	return r, w.told != before, woke
}
