package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// holdTime is how long Neaptide may take to hold a pool: a sample, and a pass of the keeper.
const holdTime = 10 * time.Second

// holdRecord serves the invariants on a hand-written ScaledObject.
type holdRecord struct {
	// unheld runs while KEDA has pods that it is not told to give up, and Neaptide could hold them and does not.
	unheld stopwatch
	// unheldTooLong is set once that has taken holdTime, until the pool is held or idle.
	unheldTooLong bool
}

func (r *run) judgeHandWritten() {
	so, replicas := r.scaledObject(), r.replicas(workload)
	pods, err := r.Ask(so)
	exposed := replicas > 0 && !so.NeedToForceActivation() && (pods > 0 || err != nil)
	waited := r.unheld.while(exposed && !r.during(neaptideDown, clusterDown))
	r.unheldTooLong = exposed && (r.unheldTooLong || waited >= holdTime)

	waits := slices.ContainsFunc(r.temporal.Workflows, func(w *model.Workflow) bool { return !w.QueuedAt.IsZero() && w.Queue != crowdQueue })
	watch := r.unserved[workload]
	waited = watch.while(waits && replicas == 0 && !r.during(keepsFromWaking...) && !r.touched(workload, time.Second))
	r.unserved = map[string]stopwatch{workload: watch}
	r.require(9, waited < reaction, "the pool has stayed asleep for %s with work waiting", waited)
}

// misreadBeforeHold reports whether KEDA is taking the pods on a misread poll, before Neaptide has had the chance to hold them.
// A hand-written cooldown runs only while there is no hold, so an outage of Neaptide that begins then finds none.
func (r *run) misreadBeforeHold() bool {
	return r.setup.Unversioned && r.Misreading && !r.unheldTooLong && r.clearOf(neaptideDown, clusterDown) < holdTime
}

// misreadAfterLeave reports whether KEDA is doing so to a rollout's pool that the pacer let sleep just before Neaptide went down.
func (r *run) misreadAfterLeave(so *stored.ScaledObject) bool {
	return !r.setup.Unversioned && r.Misreading && so != nil && *so.Spec.CooldownPeriod != v1alpha1.HeldCooldownSeconds &&
		r.clearOf(neaptideDown, clusterDown) < holdTime
}

// judgeOwnWrite is about a change that Neaptide has made to a user's objects.
func (r *run) judgeOwnWrite(before, after client.Object) {
	r.require(8, before != nil && after != nil && before.GetGeneration() == after.GetGeneration(), "Neaptide edited a user's spec")
	switch after := after.(type) {
	case *corev1.Pod:
	case *stored.ScaledObject:
		if was, _ := before.(*stored.ScaledObject); was.NeedToForceActivation() == after.NeedToForceActivation() {
			return
		}
		r.note("the hold is %t", after.NeedToForceActivation())
		for _, w := range r.temporal.Workers {
			// A hold would wake a pool that a person has taken to zero, while its pods have yet to stop.
			if len(w.Running) > 0 && !after.NeedToForceActivation() && r.replicas(workload) > 0 {
				age := time.Since(w.Running[0].RunningSince)
				r.require(4, age < statsAge, "the hold was lifted under a task that had run for %s", age)
			}
		}
	default:
		r.require(8, false, "Neaptide wrote to %s", after.GetName())
	}
}
