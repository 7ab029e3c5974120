package sim

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// departureTime allows for a pass, Neaptide's patience with Temporal, and two tries at deleting records.
const departureTime = reaction + time.Minute

// deletionRecord serves the invariants on deleting the rollout.
type deletionRecord struct {
	// undeparted runs while a deletion that waits for no work goes on.
	undeparted stopwatch
}

// forced reports whether the pass in progress may delete whatever runs.
func (r *run) forced() bool {
	return r.policy == v1alpha1.DeletionForce || (r.pass != nil && r.pass.before.policy == v1alpha1.DeletionForce)
}

func (r *run) judgeDeletedDeployment(d *appsv1.Deployment) {
	r.require(7, r.forced() || (*d.Spec.Replicas == 0 && d.Status.Replicas == 0), "Deployment %s was deleted with pods", d.Name)
	// A second leader can create one for a rollout that has just gone. Its owners have too, so it is garbage at once.
	r.require(6, !r.pass.created[d.Name] || r.rollout() == nil, "one pass created and deleted Deployment %s", d.Name)
	r.judgeDeletion("Deployment", buildOf(d))
}

func (r *run) judgeDeletedRevision(o *appsv1.ControllerRevision) {
	twin := func(other *appsv1.ControllerRevision) bool { return buildOf(other) == buildOf(o) }
	if slices.ContainsFunc(model.List[*appsv1.ControllerRevision](r.API, namespace), twin) {
		return
	}
	// A rollout that goes before it has made any workers leaves nothing. A record of the same build is from an earlier rollout.
	if leaves := r.rollout() == nil || r.rollout().DeletionTimestamp != nil; !leaves || r.deployed[buildOf(o)] {
		r.judgeDeletion("revision", buildOf(o))
		r.require(7, r.forced() || r.temporal.Versions[buildOf(o)] == nil, "the revision of %s went before its record", buildOf(o))
	}
	delete(r.deployed, buildOf(o))
}

func (r *run) judgeDeletion(what, buildID string) {
	if r.forced() {
		return
	}
	before, now := r.pass.before, r.facts()
	r.require(7, before.policy != v1alpha1.DeletionOrphan || now.policy != v1alpha1.DeletionOrphan, "the %s of %s was deleted under Orphan", what, buildID)
	r.require(7, !before.routing.Routes(buildID) || !now.routing.Routes(buildID), "the %s of %s was deleted while it gets traffic", what, buildID)
	r.require(7, before.pinned[buildID] == 0 || now.pinned[buildID] == 0, "the %s of %s was deleted with open pinned workflows", what, buildID)
	// A change after the pass's last look at Temporal may be too late for any check. The build then comes back.
	r.require(7, now.target != buildID || r.targetSinceCall >= r.pass.lastRead, "the %s of %s was deleted although it is the target", what, buildID)
}

// judgeDeparture makes no allowance for Temporal, the spec or an old build.
func (r *run) judgeDeparture() {
	waited := r.undeparted.while(r.rollout() != nil && r.policy != v1alpha1.DeletionDrain && !r.during(neaptideDown, clusterDown))
	r.require(6, waited < departureTime, "a deletion under %s has taken %s", r.policy, waited)
}

// judgeRemains runs when Neaptide lets the rollout go.
func (r *run) judgeRemains() {
	scaledObjects := model.List[*stored.ScaledObject](r.API, namespace)
	if r.policy != v1alpha1.DeletionOrphan {
		left := len(scaledObjects) + len(model.List[*appsv1.Deployment](r.API, namespace)) + len(model.List[*appsv1.ControllerRevision](r.API, namespace))
		r.require(9, left == 0, "a deletion under %s left %d objects", r.policy, left)
	}
	switch r.policy {
	case v1alpha1.DeletionForce:
		r.abandon()
	case v1alpha1.DeletionOrphan:
		for _, so := range scaledObjects {
			r.judgeOrphan(so)
		}
	default:
	}
}

// judgeOrphan allows only the floor of minReplicas. Nobody is left to lift that of a wake, a target or a ramp.
func (r *run) judgeOrphan(so *stored.ScaledObject) {
	if model.Get[*appsv1.Deployment](r.API, namespace, so.Name) == nil {
		return // A person has deleted it, so there is no pod to keep.
	}
	t := triggerOf(so)
	r.require(9, t.RolloutTarget != policy.TargetAlways, "orphan %s is still a target", so.Name)
	r.require(9, t.Floor == 0 || t.Floor == r.setup.idleSize(), "orphan %s has a floor of %d", so.Name, t.Floor)
}
