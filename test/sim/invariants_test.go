package sim

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// How old news can be, which bounds what Neaptide can be blamed for.
const (
	// statsAge is Temporal's cache, the pause between two samples, and KEDA's step.
	statsAge = 13 * time.Second
	// heartbeatAge is a heartbeat, a sample, the scale-down window of the HPA, and its period.
	heartbeatAge = 100 * time.Second
	hpaPeriod    = 15 * time.Second
	// reaction is a pass that no event started, with a sample and a poll.
	reaction = 50 * time.Second
)

// limits is the invariant on maxTotalReplicas and maxScaleUp.
const limits = 14

// violation names an invariant by its number in docs/guarantees.md.
type violation struct {
	invariant int
	what      string
}

func (v *violation) String() string { return fmt.Sprintf("invariant %d: %s", v.invariant, v.what) }

func (r *run) require(invariant int, ok bool, format string, args ...any) {
	if !ok {
		v := &violation{invariant, fmt.Sprintf(format, args...)}
		r.note("VIOLATED %s", v)
		panic(v)
	}
}

// judge is what the invariants remember. They look at the models, never into Neaptide.
type judge struct {
	pass *passFacts
	scalingRecord
	trafficRecord
	deletionRecord
	holdRecord
	limitRecord
	// names remembers objectName, which is slow.
	names map[[2]string]string
	// edits are those to pod templates that have yet to be undone, by the Deployment's UID.
	edits map[types.UID]edit
	// replyLostAt is when a write last reported a false failure.
	replyLostAt time.Time

	temporalCalls map[budget.Class]int
	countedSince  time.Time
	hadRival      bool
}

func newJudge() judge {
	return judge{
		scalingRecord: scalingRecord{touchedAt: map[string]time.Time{}, scaledBy: map[string]model.Actor{}, cutByHandAt: map[string]time.Time{}},
		limitRecord:   limitRecord{inForce: map[string]bool{}, starved: map[string]stopwatch{}, sizes: map[string][]size{}},
		names:         map[[2]string]string{}, edits: map[types.UID]edit{}, temporalCalls: map[budget.Class]int{}, countedSince: time.Now(),
	}
}

// stopwatch measures how long a condition has held without a break.
type stopwatch struct{ since time.Time }

func (s *stopwatch) while(holds bool) time.Duration {
	if !holds {
		*s = stopwatch{}
		return 0
	}
	s.since = cmp.Or(s.since, time.Now())
	return time.Since(s.since)
}

// judgeState runs after every step of the models.
func (r *run) judgeState() {
	r.judgeBudget()
	if r.setup.Unversioned {
		r.judgeHandWritten()
		return
	}
	r.judgeTargetPods()
	r.judgeWaitingWork()
	r.judgeProgress()
	r.judgeWithdrawal()
	r.judgeDeparture()
	r.judgeEditsLeft()
	r.judgeTotals()
}

func (r *run) judgeBudget() {
	if r.rival != nil {
		r.hadRival = true
	}
	if span := time.Since(r.countedSince); span >= 10*time.Second {
		limits, seconds := budget.DefaultLimits(), span.Seconds()
		if r.hadRival {
			seconds, r.hadRival = 2*seconds, false // Each process has a budget.
		}
		r.require(10, float64(r.temporalCalls[budget.DeploymentRead]) <= limits.DeploymentReads*seconds &&
			float64(r.temporalCalls[budget.Write]) <= limits.Writes*seconds, "one rollout made these calls in %s: %v", span, r.temporalCalls)
		clear(r.temporalCalls)
		r.countedSince = time.Now()
	}
}

// judgeChange runs after every change in Kubernetes. Either object may be nil.
func (r *run) judgeChange(actor model.Actor, before, after client.Object) {
	o := cmp.Or(after, before)
	if actor == person && (buildOf(o) != "" || o.GetName() == workload) && before != nil && (after == nil || after.GetGeneration() != before.GetGeneration()) {
		r.touchedAt[o.GetName()] = time.Now()
		clear(r.inForce)
	}
	if actor == neaptide && r.setup.Unversioned {
		r.judgeOwnWrite(before, after)
	}
	switch o := o.(type) {
	case *stored.ScaledObject:
		if old, _ := before.(*stored.ScaledObject); actor == neaptide && after != nil {
			r.judgeCeiling(old, o)
		}
	case *appsv1.Deployment:
		if old, _ := before.(*appsv1.Deployment); after != nil {
			r.deployed[buildOf(o)] = true
			r.judgeReplicas(actor, old, o)
			r.judgeTemplate(actor, old, o)
		} else if delete(r.edits, o.UID); actor == neaptide {
			r.judgeDeletedDeployment(o)
		}
	case *appsv1.ControllerRevision:
		if after == nil {
			r.judgeDeletedRevision(o)
		} else if before == nil {
			delete(r.abandoned, buildOf(o))
		}
	case *stored.WorkerRollout:
		for _, c := range o.Status.Conditions {
			r.require(11, !strings.Contains(c.Message, secretInput), "the status holds a secret")
		}
		if old, _ := before.(*stored.WorkerRollout); actor == neaptide && after == nil {
			r.judgeRemains()
		} else if actor == neaptide {
			r.noteAnswers(old, o)
		}
	}
}

func (r *run) judgeEvent(reason v1alpha1.Reason, note string) {
	r.note("told: %s", note)
	r.told++
	r.require(11, !strings.Contains(note, secretInput), "an event holds a secret")
	if strings.HasPrefix(note, "Accepted abort") {
		r.owedSince = time.Now() // The status may say so only a pass later.
	}
	switch reason {
	case v1alpha1.ReasonEditUndone:
		r.pass.editsTold++
	case v1alpha1.ReasonWorkflowsFailing, v1alpha1.ReasonWorkflowTasksFailing, v1alpha1.ReasonPollersLost:
		r.condemn(r.pass.before.routing.Ramping, r.pass.beganAt)
	default:
	}
}
