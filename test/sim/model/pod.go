package model

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// pod plays the kubelet for one pod of the example worker, whose flags and variables it reads.
type pod struct {
	*corev1.Pod // as it was created
	world       *World
	owner       string
	// worker is nil while the container is not running.
	worker   *Worker
	startAt  time.Time
	restarts int32
	// unreported is set while the status is out of date.
	unreported bool
}

const templateHash = "bcdfg"

// OvercountingSDK is a version of the TypeScript SDK that counts a freed slot as used until it takes another. An image has it in its name.
const OvercountingSDK = "1.20.3"

func (w *World) newPod(d *appsv1.Deployment) *pod {
	const letters = "bcdfghjklmnpqrstvwxz"
	replicaSet := d.Name + "-" + templateHash
	name := []byte(replicaSet + "-")
	for range 5 {
		name = append(name, letters[w.random.IntN(len(letters))])
	}
	if Get[*corev1.Pod](w.API, d.Namespace, string(name)) != nil {
		return w.newPod(d) // The API server draws again too.
	}
	p := &pod{world: w, owner: d.Name, startAt: time.Now().Add(time.Duration(1+w.random.IntN(6)) * time.Second), Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: string(name)}, Spec: d.Spec.Template.Spec,
	}}
	p.Labels = labels.Merge(d.Spec.Template.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: templateHash})
	// The model stores no ReplicaSet, so the UID is the Deployment's.
	p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: replicaSet, UID: d.UID, Controller: new(true)}}
	w.API.create(Kubernetes, p.Pod)
	return p
}

func (p *pod) stored() *corev1.Pod { return Get[*corev1.Pod](p.world.API, p.Namespace, p.Name) }

// flag returns the value of --name=value, or "true" for --name.
func (p *pod) flag(name string) string {
	for _, arg := range p.Spec.Containers[0].Args {
		if arg == "--"+name {
			return "true"
		} else if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

func (p *pod) env(name string) string {
	variables := p.Spec.Containers[0].Env
	if i := slices.IndexFunc(variables, func(e corev1.EnvVar) bool { return e.Name == name }); i >= 0 {
		return variables[i].Value
	}
	return ""
}

func (p *pod) tick() {
	switch w := p.worker; {
	case w == nil && !time.Now().Before(p.startAt):
		p.start()
	case w != nil && (w.crashes || (w.diesAfterPoll && w.polled)):
		p.world.polledOnce[w.BuildID] = true
		w.stop(Kubernetes, false)
		// The first restart is immediate.
		p.worker, p.unreported = nil, true
		p.startAt = time.Now().Add(min(10*time.Second<<min(p.restarts, 6)/2, 5*time.Minute) * time.Duration(min(p.restarts, 1)))
		p.restarts++
	}
	if p.unreported && !p.world.ClusterDown {
		p.unreported = false
		set(p.world.API, Kubernetes, p.Pod, p.report)
	}
}

func (p *pod) start() {
	w := &Worker{
		Pod: p.Name, Owner: p.owner, BuildID: p.env("TEMPORAL_WORKER_BUILD_ID"), startedAt: time.Now(), slots: 1000, pollsFrom: map[string]time.Time{},
		crashes: p.flag("crash") != "", diesAfterPoll: p.flag("die-after-poll") != "",
		failsGate: p.flag("fail-gate") != "", failsJobs: p.flag("fail-percent") != "", panics: p.flag("panic") != "",
		failsActivities: p.flag("fail-activities") != "",
		silent:          strings.HasPrefix(p.flag("heartbeat"), "-"), activitiesOnly: p.flag("activities-only") != "",
		sdk: temporal.SDK{Name: "temporal-go", Version: "1.49.0"},
	}
	if strings.Contains(p.Spec.Containers[0].Image, OvercountingSDK) {
		w.sdk = temporal.SDK{Name: "temporal-typescript", Version: OvercountingSDK}
	}
	w.queueRate, _ = strconv.ParseFloat(p.flag("queue-rate"), 64) // Without the flag it is 0.
	if slots, err := strconv.Atoi(p.flag("slots")); err == nil {
		w.slots = slots
	}
	if !w.crashes && p.flag("no-poll") == "" && (!w.diesAfterPoll || !p.world.polledOnce[w.BuildID]) {
		w.queues = []string{"jobs"}
		if queues := p.flag("queues"); queues != "" {
			w.queues = strings.Split(queues, ",")
		}
		late, text, _ := strings.Cut(p.flag("late"), "=")
		delay, _ := time.ParseDuration(text)
		w.pollsFrom[late] = time.Now().Add(delay)
	}
	p.worker, p.unreported = w, true
	p.world.Temporal.Deployment(p.env("TEMPORAL_DEPLOYMENT_NAME")).connect(w)
}

func (p *pod) report(stored *corev1.Pod) {
	container, ready := corev1.ContainerStatus{Name: "worker", RestartCount: p.restarts}, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if p.restarts > 0 {
		container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1}
	}
	if w := p.worker; w != nil {
		since := metav1.NewTime(w.startedAt.Truncate(time.Second))
		container.State.Running, ready.Status, ready.LastTransitionTime = &corev1.ContainerStateRunning{StartedAt: since}, corev1.ConditionTrue, since
	}
	stored.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{ready}, ContainerStatuses: []corev1.ContainerStatus{container}}
}

func (p *pod) remove(blamed Actor, graceful bool) {
	if p.worker != nil {
		p.worker.stop(blamed, graceful)
	}
	p.world.API.Delete(Kubernetes, p.Pod)
}
