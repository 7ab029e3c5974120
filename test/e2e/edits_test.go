//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func TestEditsToThePodTemplateAreUndone(t *testing.T) {
	w := newWorld(t, setup{})
	name := nameOf(w.deploy(image("v1", "--slots=5")))
	w.awaitPods(name, 0)
	want := w.deployment(name).Spec.Template
	for what, edit := range map[string]func(*corev1.Container){
		"appended args":        func(c *corev1.Container) { c.Args = append(c.Args, "--crash") },
		"reordered args":       func(c *corev1.Container) { slices.Reverse(c.Args) },
		"an appended variable": func(c *corev1.Container) { c.Env = append(c.Env, corev1.EnvVar{Name: "DEBUG", Value: "1"}) },
		"reordered variables":  func(c *corev1.Container) { slices.Reverse(c.Env) },
		"an added command":     func(c *corev1.Container) { c.Command = []string{"sleep"} },
	} {
		patch(w, w.deployment(name), func(d *appsv1.Deployment) { edit(&d.Spec.Template.Spec.Containers[0]) })
		w.await(what+" to be undone", func() error {
			got := w.deployment(name).Spec.Template
			return await.That(equality.Semantic.DeepEqual(got, want), "%+v", got.Spec.Containers[0])
		})
	}
	assert.Contains(t, w.awaitEvent("EditUndone"), name)
	assert.Equal(t, []int32{1, 0}, w.history.sizes(name), "no apply touches the replicas")
}

// To KEDA a misread poll is one at which no trigger is active. A cron trigger gives that at every poll.
func TestMisreadPollTakesNoPodWhileNeaptideIsDown(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	name := nameOf(w.deploy(image("v1")))
	w.awaitPods(name, 0) // A task that starts just before the pod goes is not seen.
	job := w.job(worker.JobInput{Duration: 30 * time.Second})
	w.awaitActivities(job)
	w.neaptide.Kill()
	patch(w, &kedav1alpha1.ScaledObject{ObjectMeta: w.meta(name)}, func(so *kedav1alpha1.ScaledObject) {
		month := time.Now().AddDate(0, 6, 0).Month()
		so.Spec.Triggers = []kedav1alpha1.ScaleTriggers{{Type: "cron", Metadata: map[string]string{
			"timezone": "UTC", "start": fmt.Sprintf("0 1 1 %d *", month), "end": fmt.Sprintf("0 2 1 %d *", month), "desiredReplicas": "1",
		}}}
	})
	w.throughout(25*time.Second, "the busy pod stays past the cooldown", w.hasReplicas(name, 1))
	assert.Equal(t, 1, w.result(job).Attempt)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitPods(name, 0)
}
