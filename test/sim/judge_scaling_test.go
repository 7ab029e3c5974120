package sim

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// scalingRecord serves the invariants on pods.
type scalingRecord struct {
	// owedSince is when build owedTo began to be owed pods as the target.
	owedSince  time.Time
	owedTo     string
	blindSince time.Time
	// forgotAt is when Temporal last lost its pollers, to a restart or a long outage.
	forgotAt time.Time
	// upAt and downAt are the last moments at which it was so.
	upAt, downAt time.Time
	// wentDownAt is when its latest outage began.
	wentDownAt time.Time
	// ledSince is when the leader started, and missedAt when its scaler last got no answer.
	ledSince, missedAt time.Time
	// These are by the name of a pool's objects. touchedAt is a person's last edit to the spec of one, or its deletion.
	touchedAt map[string]time.Time
	scaledBy  map[string]model.Actor
	// cutByHandAt is when a person last took pods away, or gave more than the maximum, which the HPA takes back without asking.
	// With no cluster that holds for any that they give, since Neaptide hears of those too late.
	cutByHandAt map[string]time.Time
	// unguarded means that the latest change of size was one that misreadBeforeHold allows.
	unguarded, wokenByHand bool
	// unserved runs while work waits for a pool that has no pods.
	unserved map[string]stopwatch
}

var (
	// keepsFromWaking are the faults under which a pool with work may stay at zero.
	keepsFromWaking = append([]fault{kedaDown, misspeltAddress}, outages...)
	// keepsFromStarting are those under which a target may.
	keepsFromStarting = slices.Concat(keepsFromWaking, mistakes)
)

func (r *run) touched(name string, within time.Duration) bool {
	return time.Since(r.touchedAt[name]) < within
}

// noteFaults runs before the models act.
func (r *run) noteFaults() {
	if !r.during(blinding...) {
		r.blindSince = time.Now()
	}
	if !r.during(temporalDown) {
		r.upAt = time.Now()
	} else {
		if expiry := r.upAt.Add(r.setup.Timings.PollerLife - r.setup.Timings.LongPoll); r.downAt.Before(expiry) && !time.Now().Before(expiry) {
			r.forgotAt = time.Now()
		}
		r.wentDownAt, r.downAt = r.upAt, time.Now()
	}
	for name, at := range r.cutByHandAt {
		if r.during(clusterDown) && time.Since(at) <= hpaPeriod {
			r.cutByHandAt[name] = time.Now() // It takes effect once the cluster is back.
		}
	}
	if r.leader == nil {
		r.ledSince, r.missedAt = time.Now(), time.Time{}
	}
}

func (r *run) judgeTargetPods() {
	owed := r.live() && r.temporal.Routing.Current != r.target && !r.has(v1alpha1.ConditionStalled)
	if !owed || r.owedTo != r.target {
		r.owedTo, r.owedSince = r.target, time.Now()
	}
	if min(time.Since(r.owedSince), r.clearOf(keepsFromStarting...), r.wholeFor(r.target)) < reaction {
		return
	}
	for _, pool := range r.build(r.target).pools {
		name := r.objectName(r.target, pool.Name)
		// A person may have just deleted the Deployment, or scaled it down.
		r.require(1, r.replicas(name) > 0 || r.touched(name, reaction), "target %s has been left at zero", name)
	}
}

// judgeWaitingWork looks at the pools that have both their objects. Neither a bad spec nor an old build may keep one asleep.
func (r *run) judgeWaitingWork() {
	before := r.unserved
	r.unserved = map[string]stopwatch{}
	for _, w := range r.temporal.Workflows {
		if w.QueuedAt.IsZero() || (w.BuildID == "" && r.temporal.Routing.Ramping != "") {
			continue
		}
		name := r.objectName(cmp.Or(w.BuildID, r.temporal.Routing.Current), r.setup.poolOf(w.Queue))
		d, so := model.Get[*appsv1.Deployment](r.API, namespace, name), model.Get[*stored.ScaledObject](r.API, namespace, name)
		if watch := before[name]; d != nil && so != nil && *d.Spec.Replicas == 0 && r.polls(buildOf(d), w.Queue) {
			waited := watch.while(!r.during(keepsFromWaking...) && !r.touched(name, time.Second))
			r.unserved[name] = watch
			r.require(9, waited < reaction, "%s has stayed asleep for %s with work waiting", name, waited)
		}
	}
}

// polls reports whether Temporal counts a queue as one of a build's.
func (r *run) polls(buildID, queue string) bool {
	v := r.temporal.Versions[buildID]
	return v != nil && slices.Contains(v.Queues, queue)
}

// judgeReplicas takes a nil before for a new Deployment.
func (r *run) judgeReplicas(actor model.Actor, before, after *appsv1.Deployment) {
	name, replicas := after.Name, *after.Spec.Replicas
	if before != nil && *before.Spec.Replicas == replicas {
		return
	}
	r.note("%s scales %s to %d", actor, name, replicas)
	r.judgeGrowth(actor, before, after)
	// Pods that a person has given a sleeping pool stand only until KEDA's next poll.
	wokenByHand := r.setup.Unversioned && r.wokenByHand && actor == model.KEDA
	r.wokenByHand = actor != model.KEDA && (r.wokenByHand || (actor == person && before != nil && *before.Spec.Replicas == 0))
	so := model.Get[*stored.ScaledObject](r.API, namespace, name)
	if r.scaledBy[name] = actor; actor == person {
		if before != nil && (replicas < *before.Spec.Replicas || r.setup.NoCluster || (so != nil && replicas > so.GetHPAMaxReplicas())) {
			r.cutByHandAt[name] = time.Now()
		}
		return
	}
	r.require(2, replicas == 0 || replicas >= r.setup.MinCount, "%s gave the gang %s %d pods", actor, name, replicas)
	if before == nil {
		r.pass.created[name] = true
		return
	}
	r.require(8, actor != neaptide, "Neaptide wrote the replicas of %s", name)
	if r.unguarded = r.misreadBeforeHold() || r.misreadAfterLeave(so) || (wokenByHand && r.Misreading && !r.scaledObject().NeedToForceActivation()); r.unguarded {
		return
	}
	// The HPA takes back a count above the maximum without asking.
	if replicas > *before.Spec.Replicas || (actor == model.HPA && replicas == so.GetHPAMaxReplicas()) {
		return
	}
	r.require(3, time.Since(r.blindSince) < statsAge, "%s shrank %s while it had no answer", actor, name)
	if replicas == 0 && buildOf(after) == r.owedTo && time.Since(r.owedSince) >= statsAge {
		marked := triggerOf(so).RolloutTarget == policy.TargetAlways
		r.require(1, !marked, "%s took the last pod of target %s", actor, name)
	}
}

func (r *run) judgeInterruption(blamed model.Actor, w *model.Worker) {
	name := w.Owner
	r.note("%s stops a busy pod of %s", blamed, name)
	switch {
	case blamed == person, blamed == model.HPA && (time.Since(r.cutByHandAt[name]) <= hpaPeriod || r.unguarded), blamed == neaptide && r.forced():
		return
	case blamed == model.Kubernetes && !r.touchedAt[name].IsZero():
		return // An edit of a template replaces the pods, and so does undoing it.
	}
	age := time.Since(w.Running[0].RunningSince)
	r.require(4, blamed == model.HPA, "%s stopped a task on %s", blamed, name)
	if replicas := r.replicas(name); replicas == 0 {
		r.require(4, age < statsAge || r.restartHid(w.Running[0]), "%s slept on a task that had run for %s", name, age)
	} else {
		// Without a cluster, only their next heartbeats show the pods that a minimum has kept.
		r.require(4, age < statsAge || (r.setup.NoCluster && age < heartbeatAge) || r.sizeUnknown(), "%s shrank to %d, and lost a task that had run for %s", name, replicas, age)
	}
}

// restartHid reports whether Temporal forgot a task before the leader could see it, and no read has failed to warn of that.
// Only a cluster would show its pod.
func (r *run) restartHid(task *model.Workflow) bool {
	return r.setup.NoCluster && time.Since(r.downAt) < heartbeatAge && r.missedAt.Before(r.forgotAt) &&
		task.RunningSince.Before(r.forgotAt) && task.RunningSince.After(r.forgotAt.Add(-statsAge))
}

// sizeUnknown reports whether the process that answers has never seen the pool, and some worker has yet to reach Temporal
// again after an outage. Only a cluster would show how many pods there are.
func (r *run) sizeUnknown() bool {
	isNew := r.rival != nil || r.ledSince.After(r.wentDownAt.Add(-statsAge))
	return r.setup.NoCluster && isNew && time.Since(r.downAt) < model.MaxPollBackOff+statsAge
}
