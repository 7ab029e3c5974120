package sim

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// convergenceTime allows for the longest jobs in turn, a progress deadline, drainage and the life of a poller.
const convergenceTime = 45 * time.Minute

// statusLag is how far the status may be behind: one pass at rest.
const statusLag = 35 * time.Second

// converge ends the faults. All work must then be done, and all that is old be gone, and after that nothing written.
func (r *run) converge() {
	r.goBackWhenDue, r.abortInFlight, r.mistakeInRamp = false, nil, nil
	for len(r.sequels) > 0 || r.during(slices.Collect(maps.Keys(r.faultEnds))...) {
		r.step()
	}
	r.note("HEALED")
	r.healed = true
	clear(r.writeFaults)
	if r.setup.Unversioned {
		r.convergeHandWritten()
		return
	}
	// Orphans also outlive a later rollout that is deleted before Neaptide has taken it up.
	if r.policy == v1alpha1.DeletionOrphan || (r.rollout() == nil && len(model.List[*appsv1.ControllerRevision](r.API, namespace)) > 0) {
		r.await(convergenceTime, r.orphansAtRest)
		r.apply(r.build(r.target))
	}
	if justWorked := r.settle(); justWorked && r.atRest() != nil {
		r.settle() // The status had not shown the last work yet.
	}
	r.requireRest(r.atRest)
}

func (r *run) requireRest(atRest func() error) {
	for end, writes := time.Now().Add(65*time.Second), r.writes+r.told; time.Now().Before(end); r.step() {
		r.require(10, r.writes+r.told == writes, "Neaptide writes at rest")
	}
	err := atRest()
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
		// With a prime, an activity that fails over and over is not always found running.
		if time.Now().Unix()%19 == 0 {
			r.tend()
		}
		return r.atRest()
	})
	justWorked = time.Since(workedAt) < statusLag
	r.stepFor(statusLag)
	return justWorked
}

func (r *run) await(limit time.Duration, check func() error) {
	for end, err := time.Now().Add(limit), check(); err != nil; err = check() {
		if time.Now().After(end) {
			r.require(9, false, "no convergence: %v. Status: %+v", err, cmp.Or(r.rollout(), &stored.WorkerRollout{}).Status)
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
	case r.has(v1alpha1.ConditionRoutingHeld):
		r.annotate(v1alpha1.ControlReclaim, "true")
	case o.DeletionTimestamp != nil:
		r.terminateStuck()
	case ready == nil:
	case !r.canServe(r.temporal.Routing.Current) && (r.has(v1alpha1.ConditionStalled) || (r.has(v1alpha1.ConditionReady) && o.Status.ObservedGeneration == o.Generation)):
		r.deploy(true)
	case o.Status.Paused:
		r.annotate(v1alpha1.ControlResume, r.target)
	case ready.Reason == string(v1alpha1.ReasonWaitingForPromotion) || r.suspect() || (r.abandoned[r.temporal.Routing.Current] && r.setup.Strategy == v1alpha1.Manual):
		r.annotate(v1alpha1.ControlPromote, r.target)
	case r.stranded() != "":
		r.moveFrom(r.stranded())
	}
}

// stranded returns a build without traffic whose pinned workflows cannot end there, if there is one.
func (r *run) stranded() string {
	for _, w := range r.temporal.Workflows {
		if w.BuildID != "" && !r.build(w.BuildID).works && !r.temporal.Routing.Routes(w.BuildID) {
			return w.BuildID
		}
	}
	return ""
}

// terminateStuck ends the workflows that a build fails on for ever, since a rollout that is being deleted takes no new build.
func (r *run) terminateStuck() {
	for _, w := range slices.Clone(r.temporal.Workflows) {
		if w.RunningSince.IsZero() && !r.canServe(cmp.Or(w.BuildID, r.temporal.Routing.Current)) {
			r.temporal.Terminate(w)
		}
	}
}

func (r *run) atRest() error {
	o, routing := r.rollout(), r.temporal.Routing
	var kept []string
	if o != nil {
		stalled, ready := r.has(v1alpha1.ConditionStalled), r.has(v1alpha1.ConditionReady)
		switch {
		case o.DeletionTimestamp != nil:
			return errors.New("the rollout is being deleted")
		case o.Status.ObservedGeneration != o.Generation || len(o.Annotations) > 0 || r.has(v1alpha1.ConditionRoutingHeld):
			return errors.New("the rollout has more to take in")
		case o.Status.Watch != nil || routing.Ramping != "" || !r.canServe(routing.Current) || (ready != (routing.Current == r.target)) || ready == stalled:
			return errors.New("the rollout goes on")
		}
		for _, v := range o.Status.Versions {
			if v.Status == string(temporal.Draining) {
				return errors.New("a version has yet to be drained")
			}
			if slices.ContainsFunc(v.Pools, func(p v1alpha1.PoolStatus) bool { return p.Reason != "Asleep" && p.Reason != "Floor" }) {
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
		if !slices.Contains(kept, buildID) && !r.abandoned[buildID] {
			return errors.New("Temporal has an old version")
		}
	}
	return r.clusterAtRest(kept)
}

func (r *run) clusterAtRest(kept []string) error {
	deployments, scaledObjects := model.List[*appsv1.Deployment](r.API, namespace), model.List[*stored.ScaledObject](r.API, namespace)
	revisions, builds := model.List[*appsv1.ControllerRevision](r.API, namespace), len(slices.Compact(kept))
	if pools := builds * len(r.builds[0].pools); len(deployments) != pools || len(scaledObjects) != pools || len(revisions) != builds {
		return holds(false, "there are %d Deployments, %d ScaledObjects and %d revisions, for %d builds", len(deployments), len(scaledObjects), len(revisions), builds)
	}
	for i, d := range deployments {
		var want int32
		if buildOf(d) == r.temporal.Routing.Current {
			want = r.setup.idleSize()
		}
		if *d.Spec.Replicas != want || d.Status.ReadyReplicas != want {
			return holds(false, "%s has %d pods, and should have %d", d.Name, *d.Spec.Replicas, want)
		}
		if so := scaledObjects[i]; !maps.Equal(so.Labels, d.Labels) || so.GetHPAMaxReplicas() > maxReplicas || (r.setup.MaxTotal == 0 && so.GetHPAMaxReplicas() < maxReplicas) {
			return holds(false, "an edit to ScaledObject %s stands", so.Name)
		} else if _, err := r.Ask(so); err != nil {
			return err
		}
	}
	return holds(len(r.edits) == 0, "an edit to a pod template stands")
}

// orphansAtRest waits for the pacer to lower each minimum that a burst has raised. It cannot see a ScaledObject without the rollout's label.
func (r *run) orphansAtRest() error {
	for _, so := range model.List[*stored.ScaledObject](r.API, namespace) {
		paced := so.Labels[v1alpha1.RolloutLabel] != "" && model.Get[*appsv1.Deployment](r.API, namespace, so.Name) != nil
		if paced && r.canServe(buildOf(so)) && *so.Spec.MinReplicaCount > max(triggerOf(so).Floor, r.setup.MinCount) {
			return holds(false, "orphan %s has a minimum of %d", so.Name, *so.Spec.MinReplicaCount)
		}
	}
	return holds(r.rollout() == nil, "the rollout is being deleted")
}
