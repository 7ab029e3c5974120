package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// How old news can be, which bounds what Neaptide can be blamed for.
const (
	// statsAge is Temporal's cache, the pause between two samples, and KEDA's step.
	statsAge = 13 * time.Second
	// heartbeatAge is a heartbeat, a sample, the scale-down window of the HPA, and its period.
	heartbeatAge = 100 * time.Second
	// reaction is a pass that no event started, with a sample and a poll.
	reaction = 50 * time.Second
)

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
	// targetSinceCall is the number of the loop's calls when the spec last changed.
	targetSinceCall int
	// owedSince is when the target began to be owed pods, with nothing in the way.
	owedSince  time.Time
	owedTo     string
	troubledAt time.Time
	blindSince time.Time
	// forgotAt is when Temporal last lost its pollers, to a restart or a long outage.
	forgotAt time.Time
	// upAt and downAt are the last moments at which it was so.
	upAt, downAt time.Time
	// ledSince is when the leader started, and missedAt when its scaler last got no answer.
	ledSince, missedAt time.Time
	// replyLostAt ended a pass early, which may delay a target's first pod. It excuses nothing else.
	replyLostAt time.Time
	// touchedAt is a person's last edit of a build's objects, or under "" of the routing.
	touchedAt map[string]time.Time
	scaledBy  map[string]model.Actor

	temporalCalls map[budget.Class]int
	countedSince  time.Time
}

func newJudge() judge {
	return judge{touchedAt: map[string]time.Time{}, scaledBy: map[string]model.Actor{}, temporalCalls: map[budget.Class]int{}, countedSince: time.Now()}
}

// passFacts are what a pass could have seen. It is blamed only for what held when it began, and holds still.
type passFacts struct {
	before   facts
	replica  *replica
	wasStale bool
	lastRead int
	routes   int
	created  map[string]bool
}

type facts struct {
	target  string
	routing plan.Routing
	// These are by build ID.
	pinned, workers map[string]int
	serves          map[string]bool
	currentReplicas int32
}

func (r *run) beginPass(p *replica) *passFacts {
	return &passFacts{before: r.facts(), replica: p, wasStale: p.stale, created: map[string]bool{}}
}

func (r *run) facts() facts {
	f := facts{routing: r.temporal.Routing, pinned: map[string]int{}, workers: map[string]int{}, serves: map[string]bool{}}
	if o := r.rollout(); o != nil && o.DeletionTimestamp == nil {
		f.target = r.target
	}
	for _, w := range r.temporal.Workflows {
		f.pinned[w.BuildID]++
	}
	needed := r.setup.Queues[:1]
	if current := r.temporal.Versions[f.routing.Current]; current != nil {
		needed, f.currentReplicas = current.Queues, r.replicas(f.routing.Current)
	}
	for _, w := range r.temporal.Workers {
		f.workers[w.BuildID]++
		f.serves[w.BuildID] = f.serves[w.BuildID] || !slices.ContainsFunc(needed, func(queue string) bool { return !w.Serves(queue) })
	}
	return f
}

func (f facts) routed(buildID string) bool {
	return buildID == f.routing.Current || buildID == f.routing.Ramping
}

func (r *run) replicas(buildID string) int32 {
	for _, d := range model.List[*appsv1.Deployment](r.API, namespace) {
		if buildOf(d) == buildID {
			return *d.Spec.Replicas
		}
	}
	return 0
}

func buildOf(o client.Object) string { return o.GetAnnotations()[v1alpha1.BuildIDAnnotation] }

func (r *run) touched(buildID string, within time.Duration) bool {
	return time.Since(r.touchedAt[buildID]) < within
}

// noteFaults runs before the models act, and judgeState after.
func (r *run) noteFaults() {
	if slices.ContainsFunc(slices.Collect(maps.Values(r.faultEnds)), time.Now().Before) {
		r.troubledAt = time.Now()
	}
	if !r.during(temporalDown) && !r.during(unreachable) {
		r.blindSince = time.Now()
	}
	if !r.during(temporalDown) {
		r.upAt = time.Now()
	} else {
		if expiry := r.upAt.Add(r.setup.Timings.PollerLife - r.setup.Timings.LongPoll); r.downAt.Before(expiry) && !time.Now().Before(expiry) {
			r.forgotAt = time.Now()
		}
		r.downAt = time.Now()
	}
	if r.leader == nil {
		r.ledSince, r.missedAt = time.Now(), time.Time{}
	}
}

func (r *run) judgeState() {
	o := r.rollout()
	owed := o != nil && o.DeletionTimestamp == nil && r.temporal.Routing.Current != r.target && !meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionStalled)
	if !owed || r.owedTo != r.target {
		r.owedTo, r.owedSince = r.target, time.Now()
	}
	excused := min(time.Since(r.owedSince), time.Since(r.troubledAt), time.Since(r.replyLostAt)) < reaction || r.touched(r.target, reaction)
	r.require(1, excused || r.replicas(r.target) > 0, "target %s has been left at zero", r.target)

	if span := time.Since(r.countedSince); span >= 10*time.Second {
		limits := budget.DefaultLimits()
		r.require(10, float64(r.temporalCalls[budget.DeploymentRead]) <= limits.DeploymentReads*span.Seconds() &&
			float64(r.temporalCalls[budget.Write]) <= limits.Writes*span.Seconds(), "one rollout made these calls in %s: %v", span, r.temporalCalls)
		clear(r.temporalCalls)
		r.countedSince = time.Now()
	}
}

func (r *run) judgeChange(actor model.Actor, before, after client.Object) {
	o := cmp.Or(after, before)
	if actor == person && buildOf(o) != "" {
		r.touchedAt[buildOf(o)] = time.Now()
	}
	switch o := o.(type) {
	case *appsv1.Deployment:
		old, _ := before.(*appsv1.Deployment)
		if after != nil {
			r.judgeReplicas(actor, old, o)
		} else if actor == neaptide {
			r.require(7, *o.Spec.Replicas == 0 && o.Status.Replicas == 0, "Deployment %s was deleted with pods", o.Name)
			r.require(6, !r.pass.created[o.Name], "one pass created and deleted Deployment %s", o.Name)
			r.judgeDeletion("Deployment", buildOf(o))
		}
	case *appsv1.ControllerRevision:
		twin := func(other *appsv1.ControllerRevision) bool { return buildOf(other) == buildOf(o) }
		if after == nil && !slices.ContainsFunc(model.List[*appsv1.ControllerRevision](r.API, namespace), twin) {
			r.judgeDeletion("revision", buildOf(o))
			r.require(7, r.temporal.Versions[buildOf(o)] == nil, "the revision of %s went before its record", buildOf(o))
		}
	case *v1alpha1.WorkerRollout:
		for _, c := range o.Status.Conditions {
			r.require(11, !strings.Contains(c.Message, secretInput), "the status holds a secret")
		}
	}
}

func (r *run) judgeEvent(note string) {
	r.note("told: %s", note)
	r.told++
	r.require(11, !strings.Contains(note, secretInput), "an event holds a secret")
}

// judgeReplicas takes a nil before for a new Deployment.
func (r *run) judgeReplicas(actor model.Actor, before, after *appsv1.Deployment) {
	buildID, replicas := buildOf(after), *after.Spec.Replicas
	if before != nil && *before.Spec.Replicas == replicas {
		return
	}
	r.note("%s scales %s to %d", actor, buildID, replicas)
	if r.scaledBy[buildID] = actor; actor == person {
		return
	}
	r.require(2, replicas == 0 || replicas >= r.setup.MinCount, "%s gave the gang %s %d pods", actor, buildID, replicas)
	if before == nil {
		r.pass.created[after.Name] = true
		return
	}
	r.require(8, actor != neaptide, "Neaptide wrote the replicas of %s", buildID)
	if replicas > *before.Spec.Replicas || r.touched(buildID, heartbeatAge) {
		return
	}
	r.require(3, time.Since(r.blindSince) < statsAge, "%s shrank %s while Temporal could not be read", actor, buildID)
	r.require(1, replicas > 0 || buildID != r.owedTo || time.Since(r.owedSince) < statsAge || !r.wasTold(buildID),
		"%s took the last pod of target %s", actor, buildID)
}

// wasTold reports whether the status has named a build as the target of the latest spec, and no failure of it is news.
func (r *run) wasTold(buildID string) bool {
	o := r.rollout()
	if o.Status.TargetBuildID != buildID || o.Status.ObservedGeneration != o.Generation || len(o.Annotations) > 0 {
		return false
	}
	for _, revision := range model.List[*appsv1.ControllerRevision](r.API, namespace) {
		if buildOf(revision) == buildID && strings.Contains(revision.Annotations["neaptide.dev/progress"], `"failure"`) {
			return false
		}
	}
	return slices.ContainsFunc(o.Status.Versions, func(v v1alpha1.VersionStatus) bool {
		return v.BuildID == buildID && len(v.Pools) > 0 && v.Pools[0].Reason == "RolloutTarget"
	}) || time.Since(r.troubledAt) > reaction
}

func (r *run) judgeInterruption(blamed model.Actor, w *model.Worker) {
	r.note("%s stops a busy pod of %s", blamed, w.BuildID)
	// Undoing a person's edit of a template replaces the pods once more.
	if blamed == person || (blamed == model.HPA && r.scaledBy[w.BuildID] == person) || (blamed == model.Kubernetes && !r.touchedAt[w.BuildID].IsZero()) {
		return
	}
	age := time.Since(w.Running[0].RunningSince)
	r.require(4, blamed == model.HPA, "%s stopped a task on %s", blamed, w.BuildID)
	if replicas := r.replicas(w.BuildID); replicas == 0 {
		r.require(4, age < statsAge || r.touched(w.BuildID, heartbeatAge) || r.restartHid(w.Running[0]), "%s slept on a task that had run for %s", w.BuildID, age)
	} else if !r.setup.Silent && time.Since(r.troubledAt) > heartbeatAge && !r.touched(w.BuildID, heartbeatAge) {
		r.require(4, age < heartbeatAge, "%s shrank to %d, and lost a task that had run for %s", w.BuildID, replicas, age)
	}
}

// restartHid reports whether Temporal forgot a task before the leader could see it, and no read has failed to warn of that.
func (r *run) restartHid(task *model.Workflow) bool {
	seenBy := r.forgotAt.Add(-statsAge)
	return time.Since(r.downAt) < heartbeatAge && r.missedAt.Before(r.forgotAt) &&
		task.RunningSince.Before(r.forgotAt) && (r.ledSince.After(seenBy) || task.RunningSince.After(seenBy))
}

func (r *run) judgeDeletion(what, buildID string) {
	before, now := r.pass.before, r.facts()
	r.require(7, !before.routed(buildID) || !now.routed(buildID), "the %s of %s was deleted while it gets traffic", what, buildID)
	r.require(7, before.pinned[buildID] == 0 || now.pinned[buildID] == 0, "the %s of %s was deleted with open pinned workflows", what, buildID)
	// A change after the pass's last look at Temporal may be too late for any check. The build then comes back.
	r.require(7, now.target != buildID || r.targetSinceCall >= r.pass.lastRead, "the %s of %s was deleted although it is the target", what, buildID)
}

func (r *run) judgeTemporalWrite(write func() error) error {
	now, records := r.facts(), maps.Clone(r.temporal.Versions)
	err := write()
	for buildID := range records {
		if r.temporal.Versions[buildID] == nil {
			r.judgeDeletion("record", buildID)
		}
	}
	was, is := now.routing, r.temporal.Routing
	if is.Current == was.Current && is.Ramping == was.Ramping && is.Percent == was.Percent {
		return err
	}
	r.pass.routes++
	r.require(6, r.pass.routes == 1, "one pass changed the routing twice")
	if is.Current != was.Current && is.Current != "" {
		r.judgeTraffic(is.Current, 100, now)
	} else if is.Ramping != "" {
		r.judgeTraffic(is.Ramping, int32(is.Percent), now)
	}
	return err
}

func (r *run) judgeTraffic(buildID string, percent int32, now facts) {
	before := r.pass.before
	r.require(5, before.target == buildID || now.target == buildID, "traffic went to %s, which is not the target", buildID)
	r.require(5, before.serves[buildID] || now.serves[buildID], "traffic went to %s, which does not poll all of Current's queues", buildID)
	needed := r.setup.MinCount
	if !r.pass.wasStale && !r.pass.replica.stale {
		// A person's edit can take Current past the spec's maximum, which the target must keep to.
		needed = max(needed, min((min(before.currentReplicas, now.currentReplicas)*percent+99)/100, maxReplicas))
	}
	pods := max(before.workers[buildID], now.workers[buildID])
	r.require(5, pods >= int(needed), "%d%% of the traffic went to %s, with %d of %d pods", percent, buildID, pods, needed)
}
