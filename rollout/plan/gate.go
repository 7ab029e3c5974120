package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// GateRun is the gate's workflow on one task queue.
type GateRun struct {
	WorkflowID string
	TaskQueue  string
	State      temporal.RunState
}

// GateRuns returns the runs whose state the pass needs. Their IDs follow from
// the attempt, so a restart finds the same runs, and a retry gets new ones.
func GateRuns(now time.Time, spec *v1alpha1.WorkerRolloutSpec, snapshot Snapshot) []GateRun {
	p := newPlanner(now, spec, snapshot)
	service, err := p.Service.Get()
	t := p.target()
	if err != nil || t == nil {
		return nil
	}
	a := t.Progress.Attempt
	steps := p.steps(t)
	percent := percentOf(steps, nextStep(steps, a.PassedPercent))
	if !p.gateDue(a, percent) {
		return nil
	}
	var runs []GateRun
	for _, q := range service.TargetQueues {
		chosen := spec.Rollout.Gate.TaskQueue
		if q.Type == temporal.Workflow && (q.Name == chosen || (chosen == "" && !p.ignores(q))) {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d %d", p.Identity, q.Name, a.StartedAt.UnixNano(), percent, a.GateFailures))
			runs = append(runs, GateRun{WorkflowID: fmt.Sprintf("neaptide-gate-%s-%x", t.ID, sum[:6]), TaskQueue: q.Name})
		}
	}
	return runs
}

func (p *planner) gateDue(a Attempt, percent int32) bool {
	gate := p.spec.Rollout.Gate
	return gate != nil && !a.Direct && (a.GatedPercent == 0 || (gate.EachStep && a.GatedPercent < percent))
}

// awaitGate runs the gate for the next share of traffic, if one is due.
func (p *planner) awaitGate(t *Build, percent int32) (verdict, bool) {
	a, gate := &t.Progress.Attempt, p.spec.Rollout.Gate
	if !p.gateDue(*a, percent) {
		return verdict{}, false
	}
	runs, err := p.Gates.Get()
	if err != nil {
		return readFailed(err), true
	}
	if len(runs) == 0 {
		return awaitPollers("Build %s polls no workflow queue on which gate %s can run. Check spec.rollout.gate.taskQueue", t.ID, gate.WorkflowType), true
	}
	if i := slices.IndexFunc(runs, func(r GateRun) bool { return r.State == temporal.Failed || r.State == temporal.TimedOut }); i >= 0 {
		return p.gateFailed(t, runs[i]), true
	}
	open := slices.DeleteFunc(slices.Clone(runs), func(r GateRun) bool { return r.State == temporal.Completed })
	if len(open) == 0 {
		a.GatedPercent, a.GateFailures = percent, 0
		p.tell(t, Normal(v1alpha1.ReasonGatePassed, "Build %s passed gate %s", t.ID, gate.WorkflowType))
		return verdict{}, false
	}
	waiting := Because(v1alpha1.ReasonWaitingForGate, "Gate %s is running as workflow %s", gate.WorkflowType, open[0].WorkflowID)
	p.plan.StartGates = slices.DeleteFunc(open, func(r GateRun) bool { return r.State != temporal.NotStarted })
	return verdict{waiting, v1alpha1.ReasonGateTimedOut}, true
}

// gateFailed names the run and not its failure, whose text may repeat a secret input.
func (p *planner) gateFailed(t *Build, run GateRun) verdict {
	a, gate := &t.Progress.Attempt, p.spec.Rollout.Gate
	failure := Because(v1alpha1.ReasonGateFailed, "Build %s failed gate %s; see workflow %s", t.ID, gate.WorkflowType, run.WorkflowID)
	if run.State == temporal.TimedOut {
		failure = Because(v1alpha1.ReasonGateTimedOut, "Build %s did not pass gate %s within %s; see workflow %s",
			t.ID, gate.WorkflowType, gate.Timeout.Value(), run.WorkflowID)
	}
	if a.GateFailures >= gate.Retries {
		p.fail(t, failure)
		return verdict{}
	}
	a.GateFailures++
	retry := Because(v1alpha1.ReasonGateRetried, "%s. Running it again (%d of %d)", failure.Message, a.GateFailures, gate.Retries)
	p.tell(t, Event{retry, true})
	return verdict{Because(v1alpha1.ReasonWaitingForGate, "%s", retry.Message), failure.Reason}
}
