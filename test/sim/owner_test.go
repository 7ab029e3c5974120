package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// The flags of a build whose workflows, workflow tasks or activities fail.
const (
	failsJobs       = "--fail-percent=100"
	failsTasks      = "--panic"
	failsActivities = "--fail-activities"
)

// build is a spec that was applied.
type build struct {
	id    string
	pools []v1alpha1.Pool
	// works is false for one that finishes no task, and sound is true for one with no flaw at all.
	works, sound bool
}

func (r *run) rollout() *stored.WorkerRollout {
	return model.Get[*stored.WorkerRollout](r.API, namespace, rolloutName)
}

// live reports whether the rollout exists, and is not being deleted.
func (r *run) live() bool { return r.rollout() != nil && r.rollout().DeletionTimestamp == nil }

func (r *run) has(condition string) bool {
	return r.rollout() != nil && meta.IsStatusConditionTrue(r.rollout().Status.Conditions, condition)
}

// build returns the zero value for an unknown ID.
func (r *run) build(id string) build {
	if i := slices.IndexFunc(r.builds, func(b build) bool { return b.id == id }); i >= 0 {
		return r.builds[i]
	}
	return build{}
}

func (r *run) canServe(buildID string) bool { return r.build(buildID).works && !r.abandoned[buildID] }

func (r *run) deploy(works bool, flags ...string) {
	pools := r.setup.pools(fmt.Sprint("v", len(r.builds)+1), flags...)
	r.builds = append(r.builds, build{render.BuildID(pools), pools, works, len(flags) == 0})
	r.apply(r.builds[len(r.builds)-1])
}

// apply creates the rollout again if it has gone.
func (r *run) apply(b build) {
	if r.target != b.id || r.rollout() == nil {
		r.target, r.targetSinceCall = b.id, r.calls
		r.pardon()
	}
	if r.rollout() == nil {
		// Only a watch can tell of a new rollout, since no pass of it is due.
		delete(r.faultEnds, staleCache)
		delete(r.faultEnds, eventsLost)
		o := r.setup.rollout(namespace, b.pools)
		r.policy = o.Spec.DeletionPolicy
		r.fillSpec(o)
		r.must(r.API.Client(person).Create(r.ctx, o))
	}
	r.writeSpec()
}

func (r *run) writeSpec() {
	withOne(r, event{}, func(o *stored.WorkerRollout) { model.Edit(r.API, person, o, r.fillSpec) })
	withOne(r, event{}, func(o *stored.WorkerConnection) {
		model.Edit(r.API, person, o, func(o *stored.WorkerConnection) {
			if o.Spec.Address = address; r.during(misspeltAddress) {
				o.Spec.Address = wrongAddress
			}
		})
	})
}

// fillSpec gives the rollout the target's spec, with the mistakes of the moment.
func (r *run) fillSpec(o *stored.WorkerRollout) {
	spec := r.setup.rollout(namespace, r.build(r.target).pools).Spec.DeepCopy()
	spec.DeletionPolicy, o.Unreadable = o.Spec.DeletionPolicy, nil
	if r.during(unreadableSpec) {
		template := spec.Template
		if template == nil {
			template = &spec.Pools[0].Template
		}
		// The decoder leaves out the value, and keeps the rest.
		template.Spec.Containers[0].Ports = []corev1.ContainerPort{{}}
		o.Unreadable = &stored.FieldError{Path: "containerPort", Value: "99999999999", Want: "a smaller number"}
	}
	if r.during(twoGateInputs) {
		spec.Rollout.Gate = gate()
		spec.Rollout.Gate.Input = &apiextensionsv1.JSON{Raw: []byte("1")}
	}
	if r.during(misspeltConnection) {
		spec.Temporal.Connection = "temporl"
	}
	o.Spec = *spec
}

func (r *run) makeMistake(f fault, span time.Duration) {
	r.begin(f, span)
	r.writeSpec()
	r.after(span, func() { r.mend(f) })
}

// mend leaves a wrong address for as long as the cache would go on showing it, so that Neaptide and the invariants agree on when it ends.
func (r *run) mend(f fault) {
	if f == misspeltAddress && r.leader != nil && r.leader.stale {
		r.begin(f, model.Step)
		r.after(model.Step, func() { r.mend(f) })
	} else {
		r.writeSpec()
	}
}

// watchRamp makes the mistake that waits for a ramp, and aborts soon afterwards.
func (r *run) watchRamp() {
	if e, ramping := r.mistakeInRamp, r.temporal.Routing.Ramping; e != nil && ramping != "" {
		r.mistakeInRamp = nil
		r.note("EVENT %s", nth(*e, mistakes...))
		r.makeMistake(nth(*e, mistakes...), time.Minute+e.span)
		r.after(time.Duration(e.choice%7)*time.Second, func() { r.annotate(v1alpha1.ControlAbort, ramping) })
	}
}

func (r *run) annotate(control v1alpha1.Control, value string) {
	r.noteControl(control, value)
	editOne(func(o *stored.WorkerRollout, _ event) {
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, string(control), value)
	})(r, event{})
}

// deleteRollout can also end the wait of a deletion under Drain, with another policy.
func (r *run) deleteRollout(e event) {
	const cascade v1alpha1.DeletionPolicy = "--cascade=orphan"
	o, policy := r.rollout(), nth(e, v1alpha1.DeletionDrain, v1alpha1.DeletionForce, v1alpha1.DeletionOrphan, cascade)
	if o == nil || r.policy != v1alpha1.DeletionDrain || (policy == cascade && !r.live()) {
		return
	}
	r.note("with %s", policy)
	r.pardon()
	if policy != cascade {
		r.policy = policy
		model.Edit(r.API, person, o, func(o *stored.WorkerRollout) { o.Spec.DeletionPolicy = policy })
		r.API.Delete(person, o)
		return
	}
	// The next process never sees the garbage collector's finalizer.
	r.begin(neaptideDown, min(e.span, 12*time.Second))
	r.enactFaults()
	r.policy = v1alpha1.DeletionOrphan
	r.API.DeleteOrphaning(person, o)
}

// abandon ends the workflows that a deletion under Force has stranded, as its owner must.
func (r *run) abandon() {
	for _, b := range r.builds {
		r.abandoned[b.id] = true
	}
	for _, w := range slices.Clone(r.temporal.Workflows) {
		if w.BuildID != "" {
			r.temporal.Terminate(w)
		}
	}
}
