package sim

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// returnTime is how long a rollback may take: a look, a state that must last, the wait for pods, and a pass.
const returnTime = 80*time.Second + 2*reaction

// rollbackRecord serves the invariants on builds that are Current and should not be.
type rollbackRecord struct {
	// askedFor holds the builds that a person has asked to return to.
	askedFor []string
	// leaves is the build that was Current when a rollback to another was accepted, until any other is.
	leaves string
	// These run while Neaptide has something to do, and nothing is in its way.
	unreturned, unwatched stopwatch
}

func (r *run) rollBack(buildID string, toLastGood bool) {
	if !r.live() {
		return
	}
	if toLastGood {
		buildID = r.rollout().Status.LastGoodBuildID
	}
	r.askedFor = append(r.askedFor, buildID)
	r.annotate(v1alpha1.ControlRollback, buildID)
}

// moveFrom does nothing while Current could not finish the workflows.
func (r *run) moveFrom(buildID string) {
	if current := r.temporal.Routing.Current; r.canServe(current) {
		r.annotate(v1alpha1.ControlMove, v1alpha1.Move{From: buildID, To: current, Apply: true}.String())
	}
}

// noteRollback takes in an answer that has accepted one.
func (r *run) noteRollback(to string) {
	if r.leaves = r.pass.before.routing.Current; r.leaves == to || r.leaves != r.temporal.Routing.Current {
		r.leaves = ""
	}
}

// mayReturn reports whether Neaptide may take the traffic from one build to another that is not the target.
func (r *run) mayReturn(from, to string) bool {
	return slices.Contains(r.askedFor, to) || !r.build(from).sound
}

// currentFails asks for 20 workflows, none of which has completed, against a sound build.
func (r *run) currentFails() bool {
	routing, status := r.temporal.Routing, r.rollout().Status
	if status.Watch == nil || routing.Current != r.target || !r.build(status.LastGoodBuildID).sound {
		return false
	}
	cohort := temporal.Cohort{BuildID: routing.Current, TaskQueues: r.setup.Queues, Since: routing.CurrentChangedAt}
	outcomes := r.temporal.Outcomes(cohort)
	return outcomes.Started >= 20 && outcomes.Completed == 0 && (outcomes.Failed >= 20 || r.temporal.Retrying(cohort) >= 20)
}

// judgeRollback makes no allowance for a mistake in the spec, an old build or KEDA.
func (r *run) judgeRollback() {
	if r.leaves != r.temporal.Routing.Current || !r.live() {
		r.leaves = ""
	}
	able := r.live() && !r.during(outages...) && !r.routingHeld()
	waited := r.unreturned.while(able && r.leaves != "")
	r.require(13, waited < returnTime, "a rollback was accepted, and %s has been Current for %s more", r.leaves, waited)
	waited = r.unwatched.while(able && !r.during(visibilityDown) && r.currentFails())
	r.require(15, waited < reaction+20*time.Second, "%s has been watched for %s, although its workflows fail", r.target, waited)
}
