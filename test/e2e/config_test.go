//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func (w *world) configMap(name, color string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: w.meta(name), Data: map[string]string{"COLOR": color}}
}

// readsSetting has the worker report what ConfigMap app says, and then Secret key if there is one.
func readsSetting(s *spec) {
	c := &s.Template.Spec.Containers[0]
	c.EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "app"}}},
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "key"}, Optional: new(true)}},
	}
	c.Env = []corev1.EnvVar{{Name: "WORKER_SETTING", Value: "$(COLOR) $(TOKEN)"}}
}

// awaitTargetAfter waits until another build is the target, and returns that.
func (w *world) awaitTargetAfter(build string) string {
	w.Helper()
	w.await("a new build", func() error { return await.That(w.rollout().Status.TargetBuildID != build, "%s", w.ready().Message) })
	return w.rollout().Status.TargetBuildID
}

func (w *world) awaitCopies(list client.ObjectList, count func() int, want int) {
	w.Helper()
	w.await("only the copies of living builds", func() error {
		require.NoError(w, w.Kube.List(w.Context(), list, client.InNamespace(w.namespace), client.HasLabels{v1alpha1.BuildIDLabel}))
		return await.Equal(count(), want)
	})
}

func TestConfigMapAloneMakesABuildAndTheOldOneKeepsItsValues(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	w.create(w.configMap("app", "red"))
	w.setSecret("key", secretData{"TOKEN": []byte("first")})
	red := w.deploy(image("v1"), readsSetting, deleteAtOnce, progressive(step(50, 0)))
	waiting := w.waitOn(red)

	require.NoError(t, w.Kube.Update(t.Context(), w.configMap("app", "blue")))
	blue := w.awaitTargetAfter(red)
	w.awaitStep(blue, 50)
	w.mustRun("promote", rolloutName)
	w.awaitLive(blue)
	require.NoError(t, w.Kube.Delete(t.Context(), w.configMap("app", "")))
	w.setSecret("key", secretData{"TOKEN": []byte("rotated")})
	w.awaitPods(nameOf(red), 0)
	w.awaitPods(nameOf(blue), 0)

	job := w.job(worker.JobInput{})
	assert.Equal(t, "red rotated", w.finish(waiting).Setting)
	assert.Equal(t, "blue rotated", w.result(job).Setting)
	w.awaitOnly(blue)
	var copies corev1.ConfigMapList
	w.awaitCopies(&copies, func() int { return len(copies.Items) }, 1)
	assert.Equal(t, "blue", copies.Items[0].Data["COLOR"])
}

func TestWaitDoesNotPassOnAnEditThatNeaptideHasYetToSee(t *testing.T) {
	w := newWorld(t, setup{})
	w.create(w.configMap("app", "red"))
	w.setSecret("key", secretData{"TOKEN": []byte("first")})
	red := w.deploy(image("v1"), readsSetting)
	w.neaptide.Kill()
	assert.Contains(t, w.mustRun("wait", rolloutName), red+" is Current")
	require.NoError(t, w.Kube.Update(t.Context(), w.configMap("app", "blue")))
	w.mustFail("ConfigMap app has changed", "wait", rolloutName, "--timeout=1s")

	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.mustRun("wait", rolloutName, "--timeout="+patience.String())
	assert.NotEqual(t, red, w.rollout().Status.CurrentBuildID)
}

func TestReleaseOfImageConfigAndFrozenSecretPromotesOneBuild(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	w.setSecret("key", secretData{"TOKEN": []byte("hunter2")})
	w.write(image("v1"), readsSetting, func(s *spec) { s.Config.FrozenSecrets, s.DeletionPolicy = []string{"key"}, v1alpha1.DeletionForce })
	assert.Contains(t, w.awaitReason("ConfigMissing"), "ConfigMap app")
	w.create(w.configMap("app", "red"))
	v1 := w.awaitTargetAfter("")
	w.awaitLive(v1)
	waiting := w.waitOn(v1)

	w.write(image("v2"), readsSetting)
	w.awaitReason("ConfigSettling")
	require.NoError(t, w.Kube.Update(t.Context(), w.configMap("app", "blue")))
	w.setSecret("key", secretData{"TOKEN": []byte("hunter3")})
	w.awaitLive(w.awaitTargetAfter(v1))
	assert.Len(t, w.rollout().Status.History, 2)
	assert.Equal(t, "blue hunter3", w.result(w.job(worker.JobInput{})).Setting)
	assert.Equal(t, "red hunter2", w.finish(waiting).Setting)
	w.requireUnseen("hunter2", "hunter3")

	require.NoError(t, w.Kube.Delete(t.Context(), w.rollout()))
	var copies corev1.SecretList
	w.awaitCopies(&copies, func() int { return len(copies.Items) }, 0)
}
