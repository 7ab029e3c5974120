//go:build e2e

package e2e

import (
	"cmp"
	"maps"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// userPool is a Deployment and a ScaledObject of one name, as a user writes them. It starts at its minimum.
type userPool struct {
	name string
	// queue is the task queue. Empty means the name.
	queue string
	// build is empty for unversioned workers.
	build string
	// image is empty for the Go worker.
	image string
	args  []string
	// keys are added to the trigger.
	keys map[string]string
	// A maximum of zero is 5.
	minimum, maximum int32
}

// addPools creates pools for the fast server. A pool's own arguments can override the heartbeat.
func (w *world) addPools(pools ...userPool) {
	w.Helper()
	for _, p := range pools {
		p.args = append([]string{"--heartbeat=1s"}, p.args...)
		so := w.scaledObjectOf(p)
		so.Spec.PollingInterval, so.Spec.CooldownPeriod = new(int32(2)), new(int32(6))
		so.Spec.Triggers[0].Metadata["scaleDownWindow"] = "5s"
		w.createPool(p, so)
	}
}

// scaledObjectOf has the timings of the example in the documentation of KEDA's temporal scaler.
func (w *world) scaledObjectOf(p userPool) *kedav1alpha1.ScaledObject {
	keys := map[string]string{"scalerAddress": w.neaptide.GRPC, "endpoint": w.address, "namespace": w.namespace, "taskQueue": cmp.Or(p.queue, p.name)}
	if p.build != "" {
		keys["workerDeploymentName"], keys["workerDeploymentBuildId"] = w.deploymentName(), p.build
	}
	maps.Copy(keys, p.keys)
	return &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(p.name), Spec: kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef:  &kedav1alpha1.ScaleTarget{Name: p.name},
		PollingInterval: new(int32(5)), CooldownPeriod: new(int32(10)),
		MinReplicaCount: &p.minimum, MaxReplicaCount: new(cmp.Or(p.maximum, 5)),
		Advanced: &kedav1alpha1.AdvancedConfig{HorizontalPodAutoscalerConfig: &kedav1alpha1.HorizontalPodAutoscalerConfig{
			Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(10))}},
		}},
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "external-push", Metadata: keys}},
	}}
}

// createPool connects the workers to Temporal directly, whatever stands between Neaptide and it.
func (w *world) createPool(p userPool, so *kedav1alpha1.ScaledObject) {
	w.Helper()
	version := rig.Version{Address: w.server.Address, TemporalNamespace: w.namespace}
	if p.build != "" {
		version.DeploymentName, version.BuildID = w.deploymentName(), p.build
	}
	d := rig.Deployment(w.namespace, p.name, version, append([]string{"--queues=" + cmp.Or(p.queue, p.name)}, p.args...)...)
	container := &d.Spec.Template.Spec.Containers[0]
	d.Spec.Replicas, container.Image = &p.minimum, cmp.Or(p.image, container.Image)
	w.create(d, so)
}

func (w *world) setPoolLimits(name string, minimum, maximum int32) {
	w.Helper()
	patch(w, &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(name)}, func(so *kedav1alpha1.ScaledObject) {
		so.Spec.MinReplicaCount, so.Spec.MaxReplicaCount = &minimum, &maximum
	})
}

// runKEDAsExample gives the documented ScaledObject our type and address. One copy scales a worker
// of the given image, and another a worker whose workflows run elsewhere. All timings are as shipped.
func (w *world) runKEDAsExample(image string) {
	// The example has credentials, which KEDA does not pass on to an external scaler.
	w.create(&corev1.Secret{ObjectMeta: w.meta("temporal"), StringData: map[string]string{"apiKey": "unused"}},
		&kedav1alpha1.TriggerAuthentication{ObjectMeta: w.meta("temporal"), Spec: kedav1alpha1.TriggerAuthenticationSpec{
			SecretTargetRef: []kedav1alpha1.AuthSecretTargetRef{{Parameter: "apiKey", Name: "temporal", Key: "apiKey"}},
		}})
	whole := userPool{name: "whole", queue: "orders:test"}
	activities := userPool{name: "activities", queue: "mail:test", args: []string{"--activities-only"}}
	pools := []userPool{whole, activities}
	for _, p := range pools {
		p.image, p.keys = image, map[string]string{"targetQueueSize": "2", "activationTargetQueueSize": "0"}
		so := w.scaledObjectOf(p)
		so.Spec.Triggers[0].AuthenticationRef = &kedav1alpha1.AuthenticationRef{Name: "temporal"}
		w.createPool(p, so)
	}
	for _, p := range pools {
		w.awaitScalerReason(p.name, "Idle")
	}

	const duration = 110 * time.Second
	jobs := []workflowRun{
		w.startOn(whole.queue, worker.Job, worker.JobInput{Duration: duration}),
		w.startOn(w.runUnversionedWorker("caller"), worker.Job, worker.JobInput{Duration: duration, ActivityQueue: activities.queue}),
	}
	for _, job := range jobs {
		assert.Equal(w, 1, w.result(job).Attempt)
	}
	for _, p := range pools {
		w.awaitPods(p.name, 0)
		assert.Equal(w, []int32{0, 1, 0}, w.history.sizes(p.name), p.name)
	}
}

func TestKEDAsExampleNeedsOnlyOurTypeAndAddress(t *testing.T) {
	newWorld(t, setup{minutes: 3, defaultTimings: true}).runKEDAsExample("")
}

func TestWaitingWorkflowsSizeAQueueAndNameAMissingVersion(t *testing.T) {
	w := newWorld(t, setup{})
	w.addPools(
		userPool{name: "plain", args: []string{"--no-poll"}},
		userPool{name: "mistaken", queue: "plain", build: "v1", keys: map[string]string{"rolloutTarget": "never"}},
	)
	for range 12 {
		w.startOn("plain", worker.Wait)
	}
	w.awaitPods("plain", 3)
	w.throughout(15*time.Second, "12 tasks need 3 pods, also once they are overdue", w.hasReplicas("plain", 3))

	assert.Contains(t, w.awaitScalerReason("mistaken", "NotRegistered").GetMessage(), `"plain" has waiting tasks (12), but the version was never registered`)
	assert.Equal(t, []int32{0}, w.history.sizes("mistaken"))
}

func TestSelectUnversionedLeavesOutTheWorkOfVersions(t *testing.T) {
	w := newWorld(t, setup{})
	w.addPools(userPool{name: "versioned", queue: "jobs", build: "v1", minimum: 1})
	w.waitOn("v1")
	// With no Current version, new workflows still go to unversioned workers.
	so := &kedav1alpha1.ScaledObject{ObjectMeta: w.meta("versioned")}
	require.NoError(t, w.Kube.Delete(t.Context(), so))
	w.awaitGone(so)
	patch(w, w.deployment("versioned"), func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
	w.awaitPods("versioned", 0)
	w.await("its polls to end", func() error { return w.hasNoPollers("v1", "jobs") })
	for range 6 {
		w.startPinned("v1", worker.Wait)
	}

	w.addPools(
		userPool{name: "all", queue: "jobs", args: []string{"--no-poll"}},
		userPool{name: "unversioned", queue: "jobs", keys: map[string]string{"selectUnversioned": "true"}},
	)
	w.awaitPods("all", 2)
	w.awaitScalerReason("unversioned", "Idle")
	assert.Equal(t, []int32{0}, w.history.sizes("unversioned"))
	assert.Contains(t, w.result(w.job(worker.JobInput{})).Pod, "unversioned")
}

func TestIncludeRunningWorkflowCountKeepsAPod(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	w.addPools(
		userPool{name: "counted", keys: map[string]string{"includeRunningWorkflowCount": "true"}},
		userPool{name: "activities", args: []string{"--activities-only"}, keys: map[string]string{
			"includeRunningWorkflowCount": "true", "workflowTaskQueueForCount": "counted",
		}},
		userPool{name: "uncounted"},
	)
	waiting := w.startOn("counted", worker.Wait)
	w.startOn("uncounted", worker.Wait)
	w.awaitPods("uncounted", 1)
	w.awaitPods("uncounted", 0)
	for _, name := range []string{"counted", "activities"} {
		assert.EqualValues(t, 1, w.awaitScalerReason(name, "OpenWorkflows").GetPods())
		assert.Equal(t, []int32{0, 1}, w.history.sizes(name), name)
	}
	w.finish(waiting)
	w.awaitPods("activities", 0)
	w.awaitExplanation("counted", "the count to keep no pod", func(e *pb.Explanation) bool {
		return e.GetDecision() != nil && e.GetDecision().GetReason() != "OpenWorkflows"
	})
}
