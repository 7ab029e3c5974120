package sim

import (
	"fmt"
	"slices"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

const person model.Actor = "a person"

// fault is something that is wrong for a while.
type fault string

const (
	neaptideDown   fault = "Neaptide is down"
	twoLeaders     fault = "there are two leaders"
	staleCache     fault = "the cache is stale"
	eventsLost     fault = "watch events are lost"
	clusterDown    fault = "the API server is down"
	kedaDown       fault = "KEDA is down"
	temporalDown   fault = "Temporal is down"
	unreachable    fault = "Neaptide cannot reach Temporal"
	throttling     fault = "Temporal throttles"
	visibilityDown fault = "visibility is down"
)

// writeFault strikes one of the loop's next writes.
type writeFault string

const (
	crashBefore writeFault = "crash before a write"
	crashAfter  writeFault = "crash after a write"
	lostReply   writeFault = "a write lands, and reports failure"
)

// build is a template that was applied.
type build struct {
	id       string
	template *corev1.PodTemplateSpec
	// works is false for one that takes no tasks.
	works bool
}

var acts []act

func init() {
	acts = []act{
		{"deploy", 10, func(r *run, _ event) { r.deploy(true) }},
		{"deploy with a late queue", 3, func(r *run, _ event) { r.deploy(true, "--late=mail=25s") }},
		{"deploy a build that fails", 2, func(r *run, e event) { r.deploy(true, nth(e, "--fail-gate", "--fail-percent=100")) }},
		{"deploy a build that cannot serve", 4, func(r *run, e event) {
			r.deploy(false, nth(e, []string{"--crash"}, []string{"--no-poll"}, []string{"--die-after-poll"}, []string{"--die-after-poll", "--late=jobs=8s"})...)
		}},
		{"go back", 4, func(r *run, e event) { r.apply(nth(e, r.builds...)) }},
		{"go back when a deletion is next due", 3, func(r *run, _ event) { r.goBackWhenDue = true }},
		{"control", 5, func(r *run, e event) {
			r.annotate(nth(e, v1alpha1.ControlPause, v1alpha1.ControlResume, v1alpha1.ControlPromote, v1alpha1.ControlPromoteFull,
				v1alpha1.ControlAbort, v1alpha1.ControlRetry), r.target)
		}},
		{"release or reclaim", 1, func(r *run, e event) { r.annotate(nth(e, v1alpha1.ControlRelease, v1alpha1.ControlReclaim), "true") }},
		{"wake", 1, func(r *run, e event) {
			r.annotate(v1alpha1.ControlWake, plan.Wake{BuildID: nth(e, r.builds...).id, For: e.span}.String())
		}},
		{"delete the rollout", 1, func(r *run, _ event) {
			withOne(r, event{}, func(o *v1alpha1.WorkerRollout) { r.API.Delete(person, o) })
		}},

		{"one job", 8, func(r *run, e event) { r.start(e, &model.Workflow{Duration: e.span}) }},
		{"a long job", 3, func(r *run, e event) { r.start(e, &model.Workflow{Duration: 2*time.Minute + e.span}) }},
		{"a burst", 4, func(r *run, e event) {
			for i := range 8 + e.choice/3 {
				r.start(e, &model.Workflow{Duration: e.span / time.Duration(1+i)})
			}
		}},
		{"a waiting workflow", 4, func(r *run, e event) { r.start(e, &model.Workflow{Waits: true}) }},
		{"a workflow pinned by override", 4, func(r *run, e event) {
			if b := nth(e, r.builds...); b.works {
				r.start(e, &model.Workflow{BuildID: b.id, Waits: e.choice%3 > 0, Duration: time.Second})
			}
		}},
		{"signal all", 2, func(r *run, _ event) { r.signalAll() }},

		{"delete a Deployment", 1, func(r *run, e event) { withOne(r, e, func(d *appsv1.Deployment) { r.API.Delete(person, d) }) }},
		{"delete a ScaledObject", 1, func(r *run, e event) { withOne(r, e, func(so *kedav1alpha1.ScaledObject) { r.API.Delete(person, so) }) }},
		{"scale by hand", 1, editOne(func(d *appsv1.Deployment, e event) { d.Spec.Replicas = new(int32(e.choice % 5)) })},
		{"edit an image", 1, editOne(func(d *appsv1.Deployment, _ event) { d.Spec.Template.Spec.Containers[0].Image = "edited" })},
		{"edit a ScaledObject", 1, editOne(func(so *kedav1alpha1.ScaledObject, _ event) { so.Spec.MaxReplicaCount = new(int32(maxReplicas + 1)) })},
		{"lose a pod", 2, func(r *run, e event) { withOne(r, e, func(pod *corev1.Pod) { r.LosePod(person, pod) }) }},
		{"route by hand", 1, (*run).routeByHand},
		{"Temporal restarts", 1, func(r *run, e event) {
			r.Temporal.Restart()
			r.forgotAt = time.Now()
			r.begin(temporalDown, e.span/3)
		}},
	}
	for _, f := range []fault{neaptideDown, twoLeaders, staleCache, eventsLost, clusterDown, kedaDown, temporalDown, unreachable, throttling, visibilityDown} {
		acts = append(acts, act{string(f), 2, func(r *run, e event) { r.begin(f, e.span) }})
	}
	for _, f := range []writeFault{crashBefore, crashAfter, lostReply} {
		acts = append(acts, act{string(f), 4, func(r *run, e event) { r.writeFaults[r.writes+1+e.choice%10] = f }})
	}
}

func nth[T any](e event, choices ...T) T { return choices[e.choice%len(choices)] }

func withOne[O client.Object](r *run, e event, do func(O)) {
	if all := model.List[O](r.API, namespace); len(all) > 0 {
		do(nth(e, all...))
	}
}

func editOne[O client.Object](change func(O, event)) func(*run, event) {
	return func(r *run, e event) {
		withOne(r, e, func(o O) { model.Edit(r.API, person, o, func(o O) { change(o, e) }) })
	}
}

func (r *run) rollout() *v1alpha1.WorkerRollout {
	return model.Get[*v1alpha1.WorkerRollout](r.API, namespace, rolloutName)
}

func (r *run) deploy(works bool, flags ...string) {
	template := r.setup.template(fmt.Sprint("v", len(r.builds)+1), flags...)
	r.builds = append(r.builds, build{render.BuildID([]v1alpha1.Pool{{Template: *template}}), template, works})
	r.apply(r.builds[len(r.builds)-1])
}

// apply creates the rollout again if it has gone.
func (r *run) apply(b build) {
	if r.target != b.id {
		r.target, r.targetSinceCall = b.id, r.calls
	}
	if r.rollout() == nil {
		r.must(r.API.Client(person).Create(r.ctx, r.setup.rollout(namespace, b.template)))
	}
	model.Edit(r.API, person, r.rollout(), func(o *v1alpha1.WorkerRollout) { o.Spec.Template = b.template })
}

func (r *run) annotate(control v1alpha1.Control, value string) {
	editOne(func(o *v1alpha1.WorkerRollout, _ event) {
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, string(control), value)
	})(r, event{})
}

func (r *run) start(e event, w *model.Workflow) {
	w.Queue = nth(e, r.setup.Queues...)
	if !r.Temporal.Down {
		_ = r.temporal.Start(w) // An override to a build that has gone is refused.
	}
}

func (r *run) signalAll() {
	for _, w := range slices.Clone(r.temporal.Workflows) {
		r.temporal.Signal(w)
	}
}

// routeByHand is an emergency: a person takes the identity, or only unsets it, and picks the Current version.
func (r *run) routeByHand(e event) {
	b, temporal := nth(e, r.builds...), model.TemporalClient{Temporal: r.Temporal}
	change := rollout.Change{DeploymentName: deploymentName, Identity: "on-call"}
	if v := r.temporal.Versions[b.id]; b.works && v != nil && len(v.Queues) == len(r.setup.Queues) && !r.Temporal.Down {
		_, err := temporal.SetManager(r.ctx, change, map[bool]string{true: change.Identity}[e.span > 20*time.Second])
		r.must(err)
		_, err = temporal.SetRoute(r.ctx, change, plan.Route{BuildID: b.id})
		r.must(err)
		r.touchedAt[""] = time.Now()
	}
}
