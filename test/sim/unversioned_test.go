package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

const (
	// workload names the hand-written Deployment and its ScaledObject.
	workload = "worker"
	// homeQueue has the workflows whose activities alone the workers run.
	homeQueue = "elsewhere"
)

// handWritten is the setup of a story with no rollout, but a Deployment of unversioned workers and a ScaledObject that names their queues.
type handWritten struct {
	Polling time.Duration
	// NoCluster keeps Neaptide from Kubernetes.
	NoCluster bool
	// QuickScaleIn shortens the windows of both the HPA and the scaler.
	QuickScaleIn               bool
	ActivitiesOnly, Overcounts bool
	QueueRate                  float64
}

func drawHandWritten(random *rand.Rand) setup {
	s := setup{
		Unversioned: true, MinCount: 1, MinReplicas: pick[int32](random, 0, 0, 1), Cooldown: pick(random, 10*time.Second, 30*time.Second, 5*time.Minute),
		Queues: pick(random, []string{"jobs"}, []string{"jobs"}, []string{"jobs", "mail"}), Slots: pick(random, 1, 2, 1000), Silent: random.IntN(3) == 0,
		Timings:    pick(random, quickTimings, model.DefaultTimings),
		ServerSkew: pick(random, 0, 0, -5*time.Second, 5*time.Second), WorkerSkew: pick(random, 0, 0, -30*time.Second, 30*time.Second),
		handWritten: handWritten{
			NoCluster: random.IntN(4) == 0, QuickScaleIn: random.IntN(3) > 0, ActivitiesOnly: random.IntN(2) == 0, Overcounts: random.IntN(4) == 0,
		},
	}
	if s.Polling = min(s.Cooldown/2, 30*time.Second); s.ActivitiesOnly {
		s.QueueRate = pick(random, 0, 0, 1.0)
	}
	if s.MinReplicas == 0 {
		s.MinCount = pick[int32](random, 1, 1, 1, 3)
	}
	return s
}

func (s setup) handWrittenObjects(kubeNamespace, name string) (*appsv1.Deployment, *stored.ScaledObject) {
	tag, flags := "go", []string{fmt.Sprint("--queue-rate=", s.QueueRate)}
	if s.Overcounts {
		tag = "typescript-" + model.OvercountingSDK
	}
	if s.ActivitiesOnly {
		flags = append(flags, "--activities-only")
	}
	meta, template := metav1.ObjectMeta{Namespace: kubeNamespace, Name: name}, s.template(tag, s.Queues, flags)
	template.Labels = map[string]string{"app": name}
	metadata := map[string]string{"scalerAddress": "neaptide:9090", "endpoint": address, "taskQueue": strings.Join(s.Queues, ",")}
	spec := kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: name}, MinReplicaCount: &s.MinReplicas, MaxReplicaCount: new(int32(maxReplicas)),
		PollingInterval: new(int32(s.Polling / time.Second)), CooldownPeriod: new(int32(s.Cooldown / time.Second)),
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "external-push", Metadata: metadata}},
	}
	if s.MinCount > 1 {
		spec.IdleReplicaCount, spec.MinReplicaCount, metadata["minCount"] = new(int32(0)), &s.MinCount, fmt.Sprint(s.MinCount)
	}
	if s.QuickScaleIn {
		metadata["scaleDownWindow"] = "30s"
		spec.Advanced = &kedav1alpha1.AdvancedConfig{HorizontalPodAutoscalerConfig: &kedav1alpha1.HorizontalPodAutoscalerConfig{
			Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(0))}},
		}}
	}
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &s.MinReplicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
	}}, &stored.ScaledObject{ScaledObject: kedav1alpha1.ScaledObject{ObjectMeta: meta, Spec: spec}}
}

// handWrittenActs are those that only such a story has.
var handWrittenActs = []act{
	{"edit the trigger", 4, editOne(func(so *stored.ScaledObject, _ event) {
		so.Spec.Triggers[0].Metadata["targetQueueSize"] = fmt.Sprint(4 + so.Generation%2)
	})},
	{"steady jobs", 2, func(r *run, e event) { r.startSteadily(e, int(e.span/time.Second)) }},
	{"a flood of quick jobs", 2, func(r *run, e event) {
		for range 90 + e.choice {
			r.start(e, &model.Workflow{})
		}
	}},
	{"both programs restart", 3, (*run).restartBoth},
	// It outlasts the five minutes for which Temporal lists a worker that has stopped polling.
	{"a very long job", 4, func(r *run, e event) { r.start(e, &model.Workflow{Duration: 7*time.Minute + e.span}) }},
}

// restartBoth leaves Neaptide no failed read to warn it that Temporal has forgotten its workers.
func (r *run) restartBoth(e event) {
	r.Temporal.Restart()
	r.forgotAt = time.Now()
	r.begin(temporalDown, e.span/3)
	r.begin(neaptideDown, e.span/3+time.Second)
}

func (r *run) scaledObject() *stored.ScaledObject {
	return model.Get[*stored.ScaledObject](r.API, namespace, workload)
}

// openHandWritten starts a story with the pool at rest.
func (r *run) openHandWritten() {
	// With no cluster, nothing can guard against a misread poll but a cooldown that outlasts the errors.
	r.temporal, r.NeverMisreads = r.Temporal.Deployment(""), r.setup.NoCluster
	d, so := r.setup.handWrittenObjects(namespace, workload)
	r.must(r.API.Client(person).Create(r.ctx, d))
	r.must(r.API.Client(person).Create(r.ctx, so))
	r.stepFor(10 * time.Second)
}

func (r *run) handWrittenAtRest() error {
	so := r.scaledObject()
	if _, labelled := so.Labels[pacer.HoldLabel]; labelled || so.NeedToForceActivation() {
		return holds(false, "a hold is left")
	}
	pods, err := r.Ask(so)
	if err != nil || pods > 0 || len(r.temporal.Workflows) > 0 {
		return holds(false, "%d workflows are open, and the answer is %d, %v", len(r.temporal.Workflows), pods, err)
	}
	running := len(model.List[*corev1.Pod](r.API, namespace))
	return holds(running == int(r.setup.MinReplicas) && r.replicas(workload) == r.setup.MinReplicas, "there are %d pods", running)
}

func (r *run) convergeHandWritten() {
	for range 2 { // The first time, the answer may not show the last work yet.
		r.await(convergenceTime, func() error {
			r.signalAll()
			return r.handWrittenAtRest()
		})
		r.stepFor(statusLag)
	}
	r.requireRest(r.handWrittenAtRest)
}
