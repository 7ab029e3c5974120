package sim

import (
	"cmp"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// convergenceTime allows for the longest jobs in turn, a progress deadline, drainage and the life of a poller.
const convergenceTime = 45 * time.Minute

// statusLag is how far the status may be behind: one pass at rest.
const statusLag = 35 * time.Second

// converge ends the faults. All work must then be done, and all that is old be gone, and after that nothing written.
func (r *run) converge() {
	for slices.ContainsFunc([]fault{neaptideDown, temporalDown, clusterDown, kedaDown, twoLeaders, staleCache, eventsLost, unreachable, throttling, visibilityDown}, r.during) {
		r.step()
	}
	r.note("HEALED")
	r.healed, r.goBackWhenDue = true, false
	clear(r.writeFaults)
	if justWorked := r.settle(); justWorked && r.atRest() != nil {
		r.settle() // The status had not shown the last work yet.
	}
	for end, writes := time.Now().Add(65*time.Second), r.writes+r.told; time.Now().Before(end); r.step() {
		r.require(10, r.writes+r.told == writes, "Neaptide writes at rest")
	}
	err := r.atRest()
	r.require(10, err == nil, "it did not stay at rest: %v", err)
}

// settle waits for rest, and then for the status to catch up. It reports whether
// work may have ended so shortly before that the status could not show it.
func (r *run) settle() (justWorked bool) {
	workedAt := time.Now()
	r.await(convergenceTime, func() error {
		if len(r.temporal.Workflows) > 0 {
			workedAt = time.Now()
		}
		if time.Now().Unix()%20 == 0 {
			r.tend()
		}
		return r.atRest()
	})
	justWorked = time.Since(workedAt) < statusLag
	for end := time.Now().Add(statusLag); time.Now().Before(end); {
		r.step()
	}
	return justWorked
}

func (r *run) await(limit time.Duration, check func() error) {
	for end, err := time.Now().Add(limit), check(); err != nil; err = check() {
		if time.Now().After(end) {
			r.require(9, false, "no convergence: %v. Status: %+v", err, cmp.Or(r.rollout(), &v1alpha1.WorkerRollout{}).Status)
		}
		r.step()
	}
}

// tend does what a rollout may rightly wait for a person to do.
func (r *run) tend() {
	r.signalAll()
	o := r.rollout()
	if o == nil {
		return
	}
	switch ready := meta.FindStatusCondition(o.Status.Conditions, v1alpha1.ConditionReady); {
	case meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionRoutingHeld):
		r.annotate(v1alpha1.ControlReclaim, "true")
	case ready == nil || o.DeletionTimestamp != nil:
	case r.temporal.Routing.Current == "" && meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionStalled):
		r.deploy(true)
	case o.Status.Paused:
		r.annotate(v1alpha1.ControlResume, r.target)
	case ready.Reason == string(plan.ReasonWaitingForPromotion) || (o.Status.Step != nil && o.Status.Step.Analysis == "Suspect"):
		r.annotate(v1alpha1.ControlPromote, r.target)
	}
}

func (r *run) atRest() error {
	o, routing := r.rollout(), r.temporal.Routing
	var kept []string
	if o != nil {
		stalled, ready := meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionStalled), meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionReady)
		switch {
		case o.DeletionTimestamp != nil:
			return errors.New("the rollout is being deleted")
		case o.Status.ObservedGeneration != o.Generation || len(o.Annotations) > 0 || meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionRoutingHeld):
			return errors.New("the rollout has more to take in")
		case routing.Ramping != "" || routing.Current == "" || (ready != (routing.Current == r.target)) || ready == stalled:
			return errors.New("the rollout goes on")
		}
		for _, v := range o.Status.Versions {
			if v.Status == string(plan.Draining) {
				return errors.New("a version has yet to be drained")
			}
			if len(v.Pools) == 1 && v.Pools[0].Reason != "Asleep" && v.Pools[0].Reason != "Floor" {
				return errors.New("a version may still have work")
			}
		}
		kept = []string{routing.Current, r.target}
	}
	for _, w := range r.temporal.Workflows {
		if o != nil || w.BuildID != "" {
			return holds(false, "a workflow is open: %+v", *w)
		}
	}
	for buildID := range r.temporal.Versions {
		if !slices.Contains(kept, buildID) {
			return errors.New("Temporal has an old version")
		}
	}
	return r.clusterAtRest(kept)
}

func (r *run) clusterAtRest(kept []string) error {
	deployments, revisions := model.List[*appsv1.Deployment](r.API, namespace), model.List[*appsv1.ControllerRevision](r.API, namespace)
	if n := len(slices.Compact(kept)); len(deployments) != n || len(revisions) != n {
		return holds(false, "there are %d Deployments and %d revisions, for %d builds", len(deployments), len(revisions), n)
	}
	for _, d := range deployments {
		var want int32
		if buildOf(d) == r.temporal.Routing.Current && r.setup.MinReplicas > 0 {
			want = max(r.setup.MinReplicas, r.setup.MinCount)
		}
		if *d.Spec.Replicas != want || d.Status.ReadyReplicas != want || d.Spec.Template.Spec.Containers[0].Image == "edited" {
			return holds(false, "%s has %d pods of %s, and should have %d", d.Name, *d.Spec.Replicas, d.Spec.Template.Spec.Containers[0].Image, want)
		}
	}
	return nil
}
