//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// These tests run on a real node, with workers that drop their tasks on SIGTERM. Every
// activity has one attempt, so a task that is cut short fails its job.

// nodeTypeScript names a version of the TypeScript SDK to run in place of the Go worker. It needs "prepare sdks" first.
var nodeTypeScript = os.Getenv("NEAPTIDE_TYPESCRIPT")

// sdkDefaults runs the example worker, and leaves the scale-down window at its default.
func (w *world) sdkDefaults(args ...string) edit {
	template := rig.Template("v1", args...)
	if nodeTypeScript != "" {
		require.NoError(w, rig.MountTypeScriptWorker(w.Context(), &template.Spec, nodeTypeScript))
	}
	return func(s *spec) { s.Template, s.Scaling.ScaleDownWindow = template, nil }
}

func sidecarOn(s *spec) { s.Sidecar = &v1alpha1.Sidecar{Enabled: true} }

func oneAttempt(length time.Duration) worker.JobInput {
	return worker.JobInput{Duration: length, Attempts: 1}
}

// steadyLoad starts a job of one attempt at every interval.
func (w *world) steadyLoad(interval, length time.Duration) (stop func() []workflowRun) {
	return w.load(interval, 2000, func(int) worker.JobInput { return oneAttempt(length) })
}

// requireDone returns the pods that ran the jobs.
func (w *world) requireDone(jobs ...workflowRun) map[string]bool {
	w.Helper()
	pods := map[string]bool{}
	for _, job := range jobs {
		result := w.result(job)
		require.Equal(w, 1, result.Attempt)
		pods[result.Pod] = true
	}
	return pods
}

// onlyPod waits until a Deployment has one pod beside those that are stopping, and that is ready.
func (w *world) onlyPod(deployment string) (pod *corev1.Pod) {
	w.Helper()
	w.await("one ready pod", func() error {
		pods := slices.DeleteFunc(w.pods(deployment), func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
		if len(pods) != 1 {
			return fmt.Errorf("there are %d", len(pods))
		}
		pod = &pods[0]
		return await.That(len(pod.Status.ContainerStatuses) == 1 && pod.Status.ContainerStatuses[0].Ready, "it is not ready")
	})
	return pod
}

// disrupt stops a Deployment's only pod 10 s into a job, and returns once another is ready. check waits for the job's end.
func (w *world) disrupt(deployment string, length time.Duration, stop func(*corev1.Pod)) (check func()) {
	w.Helper()
	pod := w.onlyPod(deployment)
	job := w.job(oneAttempt(length))
	w.awaitActivities(job)
	w.throughout(10*time.Second, "the job runs", func() error { return w.activityRuns(job) })
	stop(pod)
	w.await("the pod to be told to go", func() error {
		require.NoError(w, w.Kube.Get(w.Context(), client.ObjectKeyFromObject(pod), pod))
		return await.That(pod.DeletionTimestamp != nil, "it has not been")
	})
	require.NoError(w, w.activityRuns(job), "the job must outlast the order to stop")
	// The polls that were open may bring the old pod one more task.
	w.throughout(12*time.Second, "the pod drains", func() error { return w.Kube.Get(w.Context(), client.ObjectKeyFromObject(pod), pod) })
	w.onlyPod(deployment)
	return func() {
		w.Helper()
		assert.Equal(w, map[string]bool{pod.Name: true}, w.requireDone(job))
		w.awaitGone(pod)
	}
}

func (w *world) evict(pod *corev1.Pod) {
	require.NoError(w, w.Kube.SubResource("eviction").Create(w.Context(), pod, &policyv1.Eviction{}))
}

// rolloutRestart does what kubectl rollout restart does.
func (w *world) rolloutRestart(deployment string) func(*corev1.Pod) {
	return func(*corev1.Pod) {
		patch(w, &appsv1.Deployment{ObjectMeta: w.meta(deployment)}, func(d *appsv1.Deployment) {
			metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, restartedAt, time.Now().Format(time.RFC3339))
		})
	}
}

// This test takes Neaptide from the whole cluster, so it runs alone.
func TestNodeSidecarDrainsWhileNeaptideIsDown(t *testing.T) {
	onlyUnder(t, "test-node")
	w := buildWorld(t, setup{defaultTimings: true, byHand: true})
	w.create(w.connection())
	name := nameOf(w.deploy(w.sdkDefaults(), sidecarOn, minReplicas(1)))

	chart := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.KEDANamespace, Name: "neaptide"}}
	defer func() {
		patch(w, chart, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) })
		w.await("Neaptide to be back", func() error {
			return errors.Join(w.Kube.Get(t.Context(), client.ObjectKeyFromObject(chart), chart), await.Equal(chart.Status.ReadyReplicas, 2))
		})
	}()
	patch(w, chart, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
	w.await("Neaptide to be gone", func() error { return await.Equal(len(w.chartPods()), 0) })

	evicted := w.disrupt(name, time.Minute, w.evict)
	restarted := w.disrupt(name, 40*time.Second, w.rolloutRestart(name))
	evicted()
	restarted()
	assert.Empty(t, w.chartPods())
}

// restrict makes the namespace refuse pods outside the restricted profile, and returns the edit that the worker's own container needs for it.
func (w *world) restrict() edit {
	if nodeTypeScript != "" {
		return func(*spec) {} // That worker is mounted from the host.
	}
	patch(w, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}, func(n *corev1.Namespace) {
		n.Labels["pod-security.kubernetes.io/enforce"] = "restricted"
	})
	return func(s *spec) {
		s.Template.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(1000)), AllowPrivilegeEscalation: new(false),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}
	}
}

func TestNodeSidecarLosesNoJobWhateverStopsThePod(t *testing.T) {
	w := newNodeWorld(t)
	name := nameOf(w.deploy(w.sdkDefaults(), w.restrict(), sidecarOn, onePod))
	stop := w.steadyLoad(2*time.Second, 5*time.Second)
	w.requireDone(w.job(oneAttempt(0)))

	secured, connect := w.securedServer("right")
	checks := []func(){
		w.disrupt(name, time.Minute, w.evict),
		w.disrupt(name, 45*time.Second, w.rolloutRestart(name)),
		w.disrupt(name, 45*time.Second, func(*corev1.Pod) { connect() }),
	}
	for _, check := range checks {
		check()
	}
	assert.Len(t, w.requireDone(stop()...), 4)
	assert.Positive(t, secured.count("RespondActivityTaskCompleted"))

	// This job meets the last pod while it drains.
	w.await("the build to sleep", w.hasReplicas(name, 0))
	w.requireDone(w.job(oneAttempt(15 * time.Second)))
}

// spreadLoad gives some pods of 100 slots a share each of less than one pod's work. Then it lifts the floor that made them.
func (w *world) spreadLoad(pods int32, edits ...edit) (deployment string, stop func() []workflowRun) {
	deployment = nameOf(w.deploy(append(edits, w.sdkDefaults("--slots=100"), minReplicas(pods))...))
	w.awaitPods(deployment, pods)
	stop = w.steadyLoad(500*time.Millisecond, 20*time.Second)
	w.requireDone(w.job(oneAttempt(20 * time.Second)))
	w.apply(minReplicas(0))
	return deployment, stop
}

func TestNodeSidecarLetsPodsFollowTheLoadDown(t *testing.T) {
	w := newNodeWorld(t)
	name, stop := w.spreadLoad(8, sidecarOn)
	began := time.Now()
	w.await("at most two pods, with those that drain", func() error { return await.That(len(w.pods(name)) <= 2, "%v", w.podNames(name)) })
	t.Logf("8 pods became %d in %s", len(w.pods(name)), time.Since(began).Round(time.Second))
	assert.Len(t, w.requireDone(stop()...), 8, "every pod had work")
}

func TestNodeWithNoSidecarHoldsBusyPodsAndSaysSo(t *testing.T) {
	w := newNodeWorld(t)
	name, stopHeavy := w.spreadLoad(4)
	jobs := stopHeavy()
	stop := w.steadyLoad(time.Second, 20*time.Second)
	// This outlasts the scale-down window, and the HPA's own.
	w.throughout(150*time.Second, "the load goes on", func() error { return await.That(len(w.pods(name)) > 0, "there is no pod") })
	w.await("the status to name the held pods", func() error {
		pool := w.rollout().Status.Versions[0].Pools[0]
		return await.That(pool.HeldReplicas > 0 && pool.HeldReplicas == pool.Replicas-1, "%+v", pool)
	})
	assert.Contains(t, w.mustRun("status", rolloutName), "spec.sidecar.enabled")
	report, _ := w.command("doctor").CombinedOutput() // Its other findings do not matter here.
	assert.Contains(t, string(report), "spec.sidecar.enabled")
	w.requireDone(append(jobs, stop()...)...)
}

// callFromAnotherPod asks both ports of a pod's sidecar for a drain, and returns what came of it.
func (w *world) callFromAnotherPod(pod *corev1.Pod) string {
	url := func(port int, path string) string { return fmt.Sprintf("http://%s:%d%s", pod.Status.PodIP, port, path) }
	script := fmt.Sprintf("(for url in %s %s; do /busybox wget -qO- --post-data=x $url; done; /busybox wget -qO- %s) >/dev/termination-log 2>&1",
		url(sidecarapi.ListenPort, "/neaptide/drain"), url(sidecarapi.HTTPPort, "/neaptide/drain"), url(sidecarapi.HTTPPort, sidecarapi.DrainedPath))
	other := &corev1.Pod{ObjectMeta: w.meta("other"), Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "other", Image: cluster.RegistryHost + "/pause:1", Command: []string{"/busybox", "sh", "-c", script}}},
	}}
	w.create(other)
	w.await("the other pod to end", func() error {
		require.NoError(w, w.Kube.Get(w.Context(), w.key(other.Name), other))
		return await.That(other.Status.Phase == corev1.PodSucceeded || other.Status.Phase == corev1.PodFailed, "it is %s", other.Status.Phase)
	})
	return other.Status.ContainerStatuses[0].State.Terminated.Message
}

func TestNodeSidecarGuards(t *testing.T) {
	w := newNodeWorld(t)
	v1 := w.deploy(w.sdkDefaults(), sidecarOn, minReplicas(1), func(s *spec) { s.Sidecar.DrainTimeout = seconds(15) })
	pod := w.onlyPod(nameOf(v1))

	answers := w.callFromAnotherPod(pod)
	assert.True(t, containsAll(answers, "Connection refused", "404 Not Found", "no drain has begun"), answers)
	assert.Equal(t, pod.Name, w.result(w.job(oneAttempt(0))).Pod, "it still takes work")

	w.awaitActivities(w.job(oneAttempt(10 * time.Minute)))
	w.evict(pod)
	w.await("an event for the drain that was cut off", func() error {
		var events corev1.EventList
		require.NoError(t, w.Kube.List(t.Context(), &events, client.InNamespace(w.namespace), client.MatchingFields{"involvedObject.name": pod.Name, "reason": "FailedPreStopHook"}))
		return await.That(len(events.Items) > 0, "there is none")
	})
	w.awaitGone(pod)

	w.apply(w.sdkDefaults("--address=" + w.address))
	assert.Contains(t, w.awaitReason("SidecarBypassed"), "address wired in")
	w.apply(func(s *spec) { s.Rollout.ProgressDeadline = seconds(15) })
	w.awaitStalled("SidecarBypassed")
	assert.Equal(t, v1, w.result(w.job(oneAttempt(0))).BuildID)
}

func TestNodeSidecarExample(t *testing.T) {
	const name = "transcodes"
	w := newNodeWorld(t)
	for _, object := range w.objectsIn(strings.NewReplacer(
		"registry.example.com/neaptide:VERSION", rig.NeaptideImage, "registry.example.com/transcodes:v1", rig.WorkerImage+":v1",
		"temporal-frontend.temporal:7233", w.address, "neaptide.keda:9090", "neaptide.keda.svc.cluster.local:9090",
		": default", ": "+w.namespace, "taskQueue: "+name, "taskQueue: "+worker.DefaultQueue,
	).Replace(w.example("sidecar.yaml"))) {
		w.create(object)
	}
	w.awaitPods(name, 0)
	w.requireDone(w.job(oneAttempt(0)))
	w.disrupt(name, 40*time.Second, w.evict)()
}
