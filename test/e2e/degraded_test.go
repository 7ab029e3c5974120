//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// awaitDegraded waits for a cause, which the event and doctor must give too, and returns its message.
func (w *world) awaitDegraded(reason string) string {
	w.Helper()
	began := time.Now()
	message := w.awaitCondition(v1alpha1.ConditionDegraded, reason)
	w.Logf("Degraded with %s after %s", reason, time.Since(began).Round(time.Second))
	assert.Contains(w, w.awaitEvent(reason), message[:40])
	w.mustFail(message[:40], "doctor")
	return message
}

func (w *world) awaitRecovery() {
	w.Helper()
	w.await("Degraded to end", func() error {
		c := meta.FindStatusCondition(w.rollout().Status.Conditions, v1alpha1.ConditionDegraded)
		return await.That(c == nil, "%v", c)
	})
	w.awaitReason("Live")
	w.awaitEvent("Recovered")
}

func TestNodeQuotaDegradesCurrentUntilItIsLifted(t *testing.T) {
	w := newNodeWorld(t)
	v1 := w.deploy(defaultImage("v1"))
	w.awaitPods(nameOf(v1), 0)
	quota := &corev1.ResourceQuota{ObjectMeta: w.meta("none"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}}}
	w.create(quota)
	w.await("the quota to hold", func() error {
		require.NoError(t, w.Kube.Get(t.Context(), w.key(quota.Name), quota))
		return await.Equal(len(quota.Status.Hard), 1)
	})
	job := w.job(worker.JobInput{})
	assert.Contains(t, w.awaitDegraded("PodsRefused"), "exceeded quota")
	assert.Equal(t, "PodsRefused", w.ready().Reason)

	require.NoError(t, w.Kube.Delete(t.Context(), quota))
	w.result(job)
	w.awaitRecovery()
}

// Only a ConfigMap that the builds share can be pruned from under an old one.
func TestNodePrunedConfigMapsDegradeAnOldBuildOnlyIfShared(t *testing.T) {
	w := newNodeWorld(t)
	own, shared := w.configMap("app", "red"), w.configMap("flags", "on")
	w.create(own, shared)
	v1 := w.deploy(defaultImage("v1"), readsSetting, func(s *spec) {
		s.Config.Live = []string{"flags"}
		s.Template.Spec.Volumes = []corev1.Volume{{Name: "flags", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "flags"}},
		}}}
		s.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "flags", MountPath: "/flags"}}
	})
	waiting := w.waitOn(v1)
	w.deploy(defaultImage("v2"))
	w.awaitPods(nameOf(v1), 0)
	require.NoError(t, w.Kube.Delete(t.Context(), own))
	require.NoError(t, w.Kube.Delete(t.Context(), shared))

	require.NoError(t, w.temporal.SignalWorkflow(t.Context(), waiting.GetID(), "", worker.FinishSignal, nil))
	assert.True(t, containsAll(w.awaitDegraded("ConfigMissing"), v1, "ConfigMap flags"))
	assert.Equal(t, "Live", w.ready().Reason, "new workflows go to another build")
	w.create(w.configMap("flags", "on"))
	assert.Contains(t, w.result(waiting).Setting, "red")
	w.awaitRecovery()
}

func TestPausedScaledObjectDegradesCurrentOnceWorkWaits(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"))
	so := &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(nameOf(v1))}
	patch(w, so, func(so *kedav1alpha1.ScaledObject) { so.Annotations[kedav1alpha1.PausedReplicasAnnotation] = "0" })
	w.awaitPods(nameOf(v1), 0)
	w.awaitPoolReason(v1, v1alpha1.PoolPaused)
	job := w.job(worker.JobInput{})
	assert.Contains(t, w.awaitDegraded("ScalingPaused"), kedav1alpha1.PausedReplicasAnnotation)
	assert.Equal(t, metav1.ConditionFalse, w.ready().Status)
	assert.InDelta(t, 1, w.metrics().Sum("neaptide_rollout_degraded", "ScalingPaused"), 0)

	patch(w, so, func(so *kedav1alpha1.ScaledObject) { delete(so.Annotations, kedav1alpha1.PausedReplicasAnnotation) })
	w.result(job)
	w.awaitRecovery()
}

func TestRestoreFromGitDegradesAVersionUntilItsWorkflowsAreMoved(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"))
	waiting := w.waitOn(v1)
	v2 := w.deploy(image("v2"))

	w.neaptide.Kill()
	patch(w, w.rollout(), func(r *v1alpha1.WorkerRollout) { r.Finalizers = nil })
	for _, kind := range []client.Object{&v1alpha1.WorkerRollout{}, &appsv1.ControllerRevision{}, &kedav1alpha1.ScaledObject{}, &appsv1.Deployment{}} {
		require.NoError(t, w.Kube.DeleteAllOf(t.Context(), kind, client.InNamespace(w.namespace)))
	}
	w.await("the cluster to be empty", func() error { return w.hasOnly() })
	require.NoError(t, w.neaptide.Restart(t.Context()))
	require.Equal(t, v2, w.deploy(image("v2")))
	assert.Contains(t, w.awaitDegraded("NoWorkers"), v1)

	w.mustRun("move", rolloutName, "--from", v1, "--apply")
	assert.Equal(t, v2, w.finish(waiting).BuildID)
	w.awaitRecovery()
}

func TestWorkOnAnIgnoredQueueIsDegradedUntilABuildPollsIt(t *testing.T) {
	w := newWorld(t, setup{})
	w.deploy(image("v1", "--queues=jobs,mail"))
	w.await("the build to poll both queues", w.hasPollers(w.routing().current, "mail", 1))
	w.deploy(image("v2"), func(s *spec) { s.IgnoredTaskQueues = []string{"ma*"} })
	w.await("the queue to lose its version", func() error {
		text := w.explainWork("--queue", "mail")
		return await.That(containsAll(text, "does not exist") && !containsAll(text, "Current"), "%s", text)
	})
	w.await("new workflows to reach the build", func() error { return await.Equal(w.share(w.routing().current, 1), 1) })
	job := w.job(worker.JobInput{ActivityQueue: "mail"})
	assert.Contains(t, w.awaitDegraded("TaskQueueUnserved"), `"mail"`)
	assert.Equal(t, "TaskQueueUnserved", w.ready().Reason)

	v3 := w.deploy(image("v3", "--queues=jobs,mail"), func(s *spec) { s.IgnoredTaskQueues = nil })
	assert.Equal(t, v3, w.result(job).BuildID)
	w.awaitRecovery()
}

func TestBadTriggerIsLeftOutAndKEDAsAbsenceIsNamed(t *testing.T) {
	inTurn(t, 2)
	w := buildWorld(t, setup{site: ownSite(t, cluster.Options{}, installForFastTests)})
	// Its window is half a day away.
	hour := (time.Now().UTC().Hour() + 12) % 24
	cron := func(name, timezone string) v1alpha1.Trigger {
		return v1alpha1.Trigger{Type: "cron", Name: name, Metadata: map[string]string{
			"timezone": timezone, "start": fmt.Sprintf("0 %d * * *", hour), "end": fmt.Sprintf("1 %d * * *", hour), "desiredReplicas": "2",
		}}
	}
	v1 := w.deploy(image("v1"), func(s *spec) { s.Scaling.Triggers = []v1alpha1.Trigger{cron("bad", ""), cron("good", "UTC")} })
	assert.True(t, containsAll(w.awaitEvent("TriggerLeftOut"), "scaling.triggers[0] (bad)", "timezone"))
	hasTriggers := func(want string) func() error {
		return func() error {
			so := &kedav1alpha1.ScaledObject{}
			require.NoError(t, w.Kube.Get(t.Context(), w.key(nameOf(v1)), so))
			var names []string
			for _, trigger := range so.Spec.Triggers {
				names = append(names, trigger.Name)
			}
			return await.Equal(fmt.Sprint(names, len(so.Status.ExternalMetricNames)), want)
		}
	}
	w.await("the good trigger to be built", hasTriggers("[neaptide good] 2"))
	w.mustFail("is left out", "doctor")
	w.awaitPods(nameOf(v1), 0)

	w.KEDAOperator.Kill()
	job := w.job(worker.JobInput{})
	w.awaitDegraded("KEDANotScaling")
	require.NoError(t, w.KEDAOperator.Restart(t.Context()))
	w.result(job)
	w.awaitRecovery()

	w.apply(func(s *spec) { s.Scaling.Triggers[0] = cron("mended", "UTC") })
	w.await("both triggers to be built", hasTriggers("[neaptide good mended] 3"))
	assert.Empty(t, w.version(v1).Pools[0].LeftOutTriggers)
}

func TestMistakesEndWell(t *testing.T) {
	w := newWorld(t, setup{})
	wrong := func(s *spec) { s.Temporal.Namespace = "mistyped" }
	w.write(image("v1"), wrong)
	w.awaitReason("TemporalNamespaceNotFound")
	require.NoError(t, w.Kube.Delete(t.Context(), w.rollout()))
	w.awaitGone(&v1alpha1.WorkerRollout{ObjectMeta: w.meta(rolloutName)})
	require.NoError(t, w.hasOnly())

	w.write(image("v1", "--build-id=dev"), wrong)
	w.awaitReason("TemporalNamespaceNotFound")
	v1 := w.apply(func(s *spec) { s.Temporal.Namespace = w.namespace })
	w.await("the wrong build ID to be named", func() error {
		message := w.awaitReason("WaitingForPollers")
		return await.That(containsAll(message, `polls as build "dev"`), "%s", message)
	})
	require.NoError(t, w.hasOnly(v1))
	r := w.rollout()
	wrong(&r.Spec)
	assert.ErrorContains(t, w.Kube.Update(t.Context(), r), "immutable once the rollout has reached Temporal")

	for field, mistake := range map[string]func(*corev1.Container){
		"containers[0].image: Required": func(c *corev1.Container) { c.Image = "" },
		"containers[0].name":            func(c *corev1.Container) { c.Name = "My_Worker" },
	} {
		bad := w.newRollout("bad", image("v1"), func(s *spec) { mistake(&s.Template.Spec.Containers[0]) })
		assert.ErrorContains(t, w.Kube.Create(t.Context(), bad), field)
	}
}
