package sim

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// limitRecord serves the invariants on maxTotalReplicas and maxScaleUp.
type limitRecord struct {
	// These are by pool. A total is inForce once its pods and ceilings have been within it, until a person changes one of the three.
	inForce map[string]bool
	starved map[string]stopwatch
	// totalsSince is when a person last changed the total.
	totalsSince time.Time
	// sizes are by the name of the Deployment.
	sizes map[string][]size
}

// size is a number of pods, and when a Deployment ceased to have it.
type size struct {
	until time.Time
	pods  int32
}

func (r *run) setTotal(e event) {
	r.setup.MaxTotal = 0
	if e.choice%4 > 0 {
		r.setup.MaxTotal = r.setup.total(e.another().choice)
	}
	r.note("maxTotalReplicas is %d", r.setup.MaxTotal)
	clear(r.inForce)
	r.totalsSince = time.Now()
	r.writeSpec()
}

// beyondGang is how much of a total some pods take. Every version may have its minCount, whatever the total.
func (r *run) beyondGang(pods int32) int32 {
	if pods > r.setup.MinCount {
		return pods
	}
	return 0
}

func (r *run) judgeTotals() {
	total := r.setup.MaxTotal
	if total == 0 || !r.live() {
		clear(r.inForce)
		clear(r.starved)
		return
	}
	for _, pool := range r.builds[0].pools {
		var pods, counted, allowed int32
		var short bool
		for _, b := range r.builds {
			name := r.objectName(b.id, pool.Name)
			replicas := r.replicas(name)
			pods, counted = pods+replicas, counted+r.beyondGang(replicas)
			if so := model.Get[*stored.ScaledObject](r.API, namespace, name); so != nil {
				wanted, _ := r.Ask(so) // An error wants none.
				short = short || (replicas == so.GetHPAMaxReplicas() && replicas < min(wanted, maxReplicas))
				replicas = max(replicas, so.GetHPAMaxReplicas())
			}
			allowed += r.beyondGang(replicas)
		}
		if !r.inForce[pool.Name] {
			r.inForce[pool.Name] = allowed <= total && r.rollout().Status.ObservedGeneration == r.rollout().Generation && !r.during(mistakes...)
		}
		r.require(limits, !r.inForce[pool.Name] || counted <= total, "the versions of pool %s have %d pods, with a total of %d", pool.Name, counted, total)
		watch := r.starved[pool.Name]
		waited := watch.while(short && pods < total && len(r.damaged) == 0 && !r.during(keepsFromStarting...) && !r.during(visibilityDown, staleCache))
		r.starved[pool.Name] = watch
		r.require(limits, waited < 2*reaction, "a version of pool %s has lacked pods for %s, with %d of a total of %d", pool.Name, waited, pods, total)
	}
}

// judgeCeiling is about a change that Neaptide has made to a ScaledObject. It may take back what a person has added.
func (r *run) judgeCeiling(before, after *stored.ScaledObject) {
	name, ceiling := after.Name, after.GetHPAMaxReplicas()
	if before == nil || ceiling == before.GetHPAMaxReplicas() {
		return
	}
	r.note("the ceiling of %s is %d", name, ceiling)
	if r.replicas(name) > maxReplicas && before.GetHPAMaxReplicas() > maxReplicas {
		r.cutByHandAt[name] = time.Now() // A person raised the maximum, and the pool grew before that was undone.
	}
	pods := min(r.replicas(name), maxReplicas)
	if r.pass != nil { // The pacer writes outside any pass of the loop.
		pods = min(pods, r.pass.before.replicas[name])
	}
	if r.scaledBy[name] != person && before.GetHPAMaxReplicas() <= maxReplicas {
		r.require(4, ceiling >= min(pods, before.GetHPAMaxReplicas()), "%s has %d pods, and got a ceiling of %d", name, pods, ceiling)
	}
}

// judgeGrowth lets a pool rise at once to its floor or minCount, and return to the size from which a person has cut it.
func (r *run) judgeGrowth(actor model.Actor, before, after *appsv1.Deployment) {
	step, name, pods := r.setup.MaxScaleUp, after.Name, *after.Spec.Replicas
	if step.Pods == 0 {
		return
	}
	so := model.Get[*stored.ScaledObject](r.API, namespace, name)
	restores := time.Since(r.cutByHandAt[name]) <= hpaPeriod
	if before == nil || actor == person || restores || (pods > *before.Spec.Replicas && pods <= max(triggerOf(so).Floor, r.setup.MinCount)) {
		delete(r.sizes, name)
		return
	}
	r.sizes[name] = append(slices.DeleteFunc(r.sizes[name], func(s size) bool { return time.Since(s.until) >= step.Period }), size{time.Now(), *before.Spec.Replicas})
	for _, s := range r.sizes[name] {
		r.require(limits, pods < *before.Spec.Replicas || pods <= s.pods+step.Pods, "%s grew from %d pods to %d in %s", name, s.pods, pods, time.Since(s.until))
	}
}

// roomFor returns the pods that a total is sure to leave a pool of the target: an equal part, if the other versions' pods leave that.
func (r *run) roomFor(buildID string, pool v1alpha1.Pool, before, now facts) int32 {
	total := r.setup.MaxTotal
	if time.Since(r.totalsSince) < reaction {
		return 0 // The pass may have had another total.
	} else if total == 0 {
		return maxReplicas
	}
	left, awake := total, int32(1)
	for _, b := range r.builds {
		name := r.objectName(b.id, pool.Name)
		if pods := max(before.replicas[name], now.replicas[name]); b.id != buildID && pods > 0 {
			left, awake = left-pods, awake+1
		}
	}
	return min(left, total/awake)
}
