package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

func editTemplate(d *appsv1.Deployment, e event) {
	c := &d.Spec.Template.Spec.Containers[0]
	nth(e.another(),
		func() { c.Image = "edited" },
		func() { c.Args = append(c.Args, "--verbose") },
		func() { slices.Reverse(c.Args) },
		func() { c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("ADDED_", len(c.Env)), Value: "by hand"}) },
	)()
}

func removeLabel(so *stored.ScaledObject, e event) {
	delete(so.Labels, nth(e.another(), v1alpha1.BuildIDLabel, v1alpha1.RolloutLabel))
}

// isOld reports whether a build is neither the spec's nor that of the newest revision. The two differ until Neaptide takes up the spec.
func (r *run) isOld(buildID string) bool {
	revisions := model.List[*appsv1.ControllerRevision](r.API, namespace)
	return buildID != r.target && len(revisions) > 0 &&
		buildID != buildOf(slices.MaxFunc(revisions, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) }))
}

// damageOldRevision spoils a revision's progress or its data, and later undoes that.
func (r *run) damageOldRevision(e event) {
	const progress, garbage = "neaptide.dev/progress", `"garbage"`
	old := slices.DeleteFunc(model.List[*appsv1.ControllerRevision](r.API, namespace), func(o *appsv1.ControllerRevision) bool {
		return !r.isOld(buildOf(o)) || r.damaged[buildOf(o)] != undamaged
	})
	if len(old) == 0 {
		return
	}
	whole, kind := nth(e, old...), nth(e.another(), damagedProgress, damagedData)
	r.damaged[buildOf(whole)] = kind
	model.Edit(r.API, person, whole, func(o *appsv1.ControllerRevision) {
		if kind == damagedData {
			o.Data.Raw = []byte(garbage)
		} else {
			o.Annotations[progress] = garbage
		}
	})
	r.after(lasting+e.span, func() {
		r.note("EVENT the revision of %s is mended", buildOf(whole))
		delete(r.damaged, buildOf(whole))
		r.mendedAt[buildOf(whole)] = time.Now()
		model.Edit(r.API, person, whole, func(o *appsv1.ControllerRevision) {
			if o.Data = whole.Data; o.Annotations[progress] == garbage {
				o.Annotations[progress] = whole.Annotations[progress]
			}
		})
	})
}

// damage says which part of a revision cannot be read.
type damage int

const (
	undamaged damage = iota
	damagedProgress
	damagedData
)

// wholeFor returns how long a build's revision has been free of damage.
func (r *run) wholeFor(buildID string) time.Duration {
	if r.damaged[buildID] != undamaged {
		return 0
	}
	return time.Since(r.mendedAt[buildID])
}

// routeByHand is an emergency: a person takes the identity, or only unsets it, and picks the Current version.
func (r *run) routeByHand(e event) {
	b, frontend := nth(e, r.builds...), model.TemporalClient{Temporal: r.Temporal}
	change := temporal.Change{DeploymentName: deploymentName, Identity: onCall}
	if v := r.temporal.Versions[b.id]; r.canServe(b.id) && v != nil && len(v.Queues) == len(r.setup.Queues) && !r.Temporal.Down {
		_, err := frontend.SetManager(r.ctx, change, map[bool]string{true: change.Identity}[e.span > 20*time.Second])
		r.must(err)
		_, err = frontend.SetRoute(r.ctx, change, temporal.Route{BuildID: b.id})
		r.must(err)
		r.routedByHand = b.id
	}
}

const onCall = "on-call"
