package scaler

import (
	"cmp"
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
	return watchKey{request.Ref.Name, fmt.Sprintf("%q%q", request.Trigger.TaskQueues, request.Trigger.QueueTypes), request.Places()}
}

func (k watchKey) compare(other watchKey) int {
	return cmp.Or(cmp.Compare(k.scaledObject, other.scaledObject), cmp.Compare(k.selection, other.selection), cmp.Compare(k.places, other.places))
}

// watch is one trigger's view of a version. Its deployment's mutex guards it.
type watch struct {
	deployment *deployment
	version    *version

	request Request // the latest
	usedAt  time.Time
	history policy.History
	// wantsPods means that the latest answer was above zero.
	wantsPods bool
	told      outcome
	// answered is set once a sample has led to a decision.
	answered bool
}

// outcome is the part of a report whose changes Options.OnChange hears of.
type outcome struct {
	pods, demand, load int32
	work               policy.Work
	reason             policy.Reason
	status             temporal.Status
	busyWorkers        string
}

// drainedAndAsleep is the first outcome of every old build after a start.
var drainedAndAsleep = outcome{work: policy.Work{Reason: policy.ReasonIdle}, reason: policy.ReasonIdle, status: temporal.Drained}

func outcomeOf(r Report) outcome {
	var busy []string
	for _, worker := range r.Sample.LiveWorkers() {
		if worker.Busy() {
			busy = append(busy, worker.Key)
		}
	}
	d := r.Decision
	return outcome{d.Pods, d.Demand, d.Load, d.Work, d.Reason, r.Sample.Version.Status, strings.Join(busy, ",")}
}

func decide(now time.Time, request Request, sample evidence.Sample, history policy.History) (Report, policy.History) {
	r := Report{Request: request, Sample: sample}
	r.Decision, history, r.Err = policy.Decide(now, sample, request.Trigger.Settings, history)
	return r, history
}

// report decides now. The channel is closed when the version has a newer sample.
func (w *watch) report(request Request) (Report, <-chan struct{}) {
	w.deployment.mu.Lock()
	defer w.deployment.mu.Unlock()
	return w.answer(time.Now(), request), w.version.updated
}

// answer decides, and remembers the decision.
func (w *watch) answer(now time.Time, request Request) (r Report) {
	r, w.history = decide(now, request, w.version.sample, w.history)
	w.wantsPods = r.Err == nil && r.Decision.Pods > 0
	return r
}

// update decides on a new sample, so that the scale-down window sees every one however
// seldom KEDA asks. It says whether the outcome changed, and whether a backlog woke the version.
func (w *watch) update(now time.Time) (r Report, changed, woke bool) {
	r = w.answer(now, w.request)
	before := w.told
	w.told = outcomeOf(r)
	woke = before.reason == policy.ReasonIdle && r.Decision.Reason.IsBacklog()
	if r.Err == nil && !w.answered {
		w.answered, before = true, drainedAndAsleep
	}
	return r, w.told != before, woke
}
