package sim

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

const person model.Actor = "a person"

// lasting is added to the span of trouble with an old build, so that it outlasts the patience of every invariant.
const lasting = 3 * time.Minute

// sharedActs can be in any story, and rolloutActs only in one with a rollout.
var sharedActs, rolloutActs []act

func init() {
	sharedActs = []act{
		{"one job", 8, func(r *run, e event) { r.start(e, &model.Workflow{Duration: e.span}) }},
		{"a long job", 3, func(r *run, e event) { r.start(e, &model.Workflow{Duration: 2*time.Minute + e.span}) }},
		{"a burst", 4, func(r *run, e event) {
			for i := range 8 + e.choice/3 {
				r.start(e, &model.Workflow{Duration: e.span / time.Duration(1+i)})
			}
		}},
		{"a waiting workflow", 4, func(r *run, e event) { r.start(e, &model.Workflow{Waits: true}) }},
		{"signal all", 2, func(r *run, _ event) { r.signalAll() }},
		{"scale by hand", 1, editOne(func(d *appsv1.Deployment, e event) { d.Spec.Replicas = new(int32(e.choice % 5)) })},
		{"lose a pod", 2, func(r *run, e event) { withOne(r, e, func(pod *corev1.Pod) { r.LosePod(person, pod) }) }},
		{"Temporal restarts", 1, func(r *run, e event) {
			r.Temporal.Restart()
			r.forgotAt = time.Now()
			r.begin(temporalDown, e.span/3)
		}},
		{"a crowd of workflows elsewhere", 1, (*run).startCrowd},
	}
	rolloutActs = []act{
		{"deploy", 10, func(r *run, _ event) { r.deploy(true) }},
		{"deploy with a late queue", 3, func(r *run, _ event) { r.deploy(true, "--late=mail=25s") }},
		{"deploy a build that fails", 2, func(r *run, e event) { r.deploy(true, nth(e, "--fail-gate", failsJobs)) }},
		{"deploy a build that fails, under steady load", 3, func(r *run, e event) {
			flag := nth(e, failsJobs, failsTasks, failsActivities)
			r.deploy(flag == failsJobs, flag)
			r.startSteadily(e, 130)
		}},
		{"deploy a build that cannot serve", 4, func(r *run, e event) {
			r.deploy(false, nth(e, []string{"--crash"}, []string{"--no-poll"}, []string{"--die-after-poll"}, []string{"--die-after-poll", "--late=jobs=8s"})...)
		}},
		{"go back", 4, func(r *run, e event) { r.apply(nth(e, r.builds...)) }},
		{"go back when a deletion is next due", 3, func(r *run, _ event) { r.goBackWhenDue = true }},
		{"control", 5, func(r *run, e event) {
			r.annotate(nth(e, v1alpha1.ControlPause, v1alpha1.ControlResume, v1alpha1.ControlPromote, v1alpha1.ControlPromoteFull,
				v1alpha1.ControlAbort, v1alpha1.ControlRetry), r.target)
		}},
		{"abort", 2, func(r *run, _ event) { r.annotate(v1alpha1.ControlAbort, cmp.Or(r.temporal.Routing.Ramping, r.target)) }},
		{"roll back", 3, func(r *run, e event) { r.rollBack(nth(e, r.builds...).id, e.choice%3 > 0) }},
		{"move workflows to Current", 2, func(r *run, e event) { r.moveFrom(nth(e, r.builds...).id) }},
		{"abort when a promotion is next sent", 3, func(r *run, e event) {
			r.abortInFlight = &abortInFlight{landsAfter: nth[time.Duration](e, 0, 1, 4, 12) * time.Second}
		}},
		{"make a mistake in the next ramp, and abort", 3, func(r *run, e event) { r.mistakeInRamp = &e }},
		{"release or reclaim", 1, func(r *run, e event) { r.annotate(nth(e, v1alpha1.ControlRelease, v1alpha1.ControlReclaim), "true") }},
		{"wake", 2, func(r *run, e event) {
			r.annotate(v1alpha1.ControlWake, v1alpha1.Wake{BuildID: nth(e, r.builds...).id, For: e.span}.String())
		}},
		{"set or remove the total", 1, (*run).setTotal},
		{"delete the rollout", 3, (*run).deleteRollout},

		{"a burst pinned by override", 2, func(r *run, e event) {
			for i, b := 0, nth(e, r.builds...); i < 20 && r.canServe(b.id); i++ {
				r.start(e, &model.Workflow{BuildID: b.id, Duration: e.span / time.Duration(1+i%5)})
			}
		}},
		{"a workflow pinned by override", 4, func(r *run, e event) {
			if b := nth(e, r.builds...); r.canServe(b.id) {
				r.start(e, &model.Workflow{BuildID: b.id, Waits: e.choice%3 > 0, Duration: time.Second})
			}
		}},

		{"delete a Deployment", 1, func(r *run, e event) { withOne(r, e, func(d *appsv1.Deployment) { r.API.Delete(person, d) }) }},
		{"delete a ScaledObject", 1, func(r *run, e event) { withOne(r, e, func(so *stored.ScaledObject) { r.API.Delete(person, so) }) }},
		{"edit a pod template", 2, editOne(editTemplate)},
		{"edit a ScaledObject", 1, editOne(func(so *stored.ScaledObject, _ event) { so.Spec.MaxReplicaCount = new(int32(maxReplicas + 1)) })},
		{"remove a ScaledObject's label", 2, editOne(removeLabel)},
		{"damage an old revision", 2, (*run).damageOldRevision},
		{"route by hand", 1, (*run).routeByHand},
	}
	for _, f := range []fault{neaptideDown, twoLeaders, staleCache, eventsLost, clusterDown, kedaDown, temporalDown, unreachable, throttling, visibilityDown} {
		sharedActs = append(sharedActs, act{string(f), 2, func(r *run, e event) { r.begin(f, e.span) }})
	}
	for _, f := range mistakes {
		rolloutActs = append(rolloutActs, act{string(f), 1, func(r *run, e event) { r.makeMistake(f, e.span) }})
	}
	for _, f := range []fault{oldRevisionsLocked, oldBuildsSlow} {
		rolloutActs = append(rolloutActs, act{string(f), 1, func(r *run, e event) { r.begin(f, lasting+e.span) }})
	}
	for _, f := range []writeFault{crashBefore, crashAfter, lostReply} {
		sharedActs = append(sharedActs, act{string(f), 4, func(r *run, e event) { r.writeFaults[r.writes+1+e.choice%10] = f }})
	}
}

func nth[T any](e event, choices ...T) T { return choices[e.choice%len(choices)] }

// another gives a choice that does not follow from the event's own.
func (e event) another() event {
	e.choice /= 5
	return e
}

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

func (r *run) start(e event, w *model.Workflow) {
	if w.Queue = nth(e, r.setup.Queues...); r.setup.ActivitiesOnly {
		w.Home, w.Waits = homeQueue, false
	}
	if !r.Temporal.Down {
		_ = r.temporal.Start(w) // An override to a build that has gone is refused.
	}
}

// startSteadily starts a short job every second, which gives the analysis of a ramp enough to go by.
func (r *run) startSteadily(e event, jobs int) {
	if r.start(e, &model.Workflow{Duration: time.Second}); jobs > 1 {
		r.after(time.Second, func() { r.startSteadily(e, jobs-1) })
	}
}

// crowdQueue has no workers.
const crowdQueue = "crowd"

// startCrowd opens more workflows than one page of a search for activities holds, and later ends them.
func (r *run) startCrowd(e event) {
	others := r.Temporal.Deployment("")
	for range temporal.WorkflowsInPage + 1 {
		w := &model.Workflow{Queue: crowdQueue}
		r.must(others.Start(w))
		r.after(lasting+e.span, func() { others.Terminate(w) })
	}
}

func (r *run) signalAll() {
	for _, w := range slices.Clone(r.temporal.Workflows) {
		r.temporal.Signal(w)
	}
}
