package scaler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// watchKey tells the triggers of one version apart. It leaves out floors and
// targets, so that a trigger keeps its history when those are edited.
type watchKey struct {
	ref       Ref
	selection string
}

func keyOf(request Request) watchKey {
	return watchKey{request.Ref, fmt.Sprintf("%q%q", request.Trigger.TaskQueues, request.Trigger.QueueTypes)}
}

// watch is one trigger's view of a version. Its deployment's mutex guards it.
type watch struct {
	deployment *deployment
	version    *version

	request Request // the latest
	usedAt  time.Time
	history policy.History
	latest  Report
	told    outcome
	// answered is set once a sample has led to a decision.
	answered bool
}

// outcome is the part of a report whose changes Options.OnChange hears of.
type outcome struct {
	pods, demand int32
	reason       policy.Reason
	status       policy.Status
	busyWorkers  string
}

// report decides now. The channel is closed when the version has a newer sample.
func (w *watch) report(request Request) (Report, <-chan struct{}) {
	w.deployment.mu.Lock()
	defer w.deployment.mu.Unlock()
	return w.decide(time.Now(), request), w.version.updated
}

func (w *watch) decide(now time.Time, request Request) Report {
	r := Report{Request: request, Sample: w.version.sample}
	r.Decision, w.history, r.Err = policy.Decide(now, r.Sample, request.Trigger.Settings, w.history)
	w.latest = r
	return r
}

// update decides on a new sample, so that the scale-down window sees every one
// however seldom KEDA asks. It reports whether the outcome changed.
func (w *watch) update(now time.Time) bool {
	r := w.decide(now, w.request)
	var busy []string
	for _, worker := range r.Sample.LiveWorkers() {
		if worker.Busy() {
			busy = append(busy, worker.Key)
		}
	}
	slices.Sort(busy)
	before := w.told
	w.told = outcome{r.Decision.Pods, r.Decision.Demand, r.Decision.Reason, r.Sample.Version.Status, strings.Join(busy, ",")}
	if onWake := w.deployment.options.OnWake; onWake != nil && before.reason == policy.ReasonIdle && r.Decision.Reason.IsBacklog() {
		var waited time.Duration
		for _, q := range r.Sample.Queues {
			waited = max(waited, q.BacklogAge)
		}
		onWake(waited)
	}
	if r.Err == nil && !w.answered {
		w.answered = true
		// After a start, every old build says this.
		return w.told != outcome{reason: policy.ReasonIdle, status: policy.Drained}
	}
	return w.told != before
}
