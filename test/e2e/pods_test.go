//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/worker"
)

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// restartPods does what kubectl rollout restart does, and waits until no old pod is left.
func (w *world) restartPods(name string, count int32) {
	w.Helper()
	old := w.podNames(name)
	patch(w, &appsv1.Deployment{ObjectMeta: w.meta(name)}, func(d *appsv1.Deployment) {
		metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, restartedAt, time.Now().Format(time.RFC3339))
	})
	w.awaitReplaced(name, old)
	w.awaitPods(name, count)
}

func (w *world) awaitReplaced(name string, old []string) {
	w.Helper()
	w.await("every pod to be replaced", func() error {
		now := w.podNames(name)
		return await.That(!slices.ContainsFunc(now, func(pod string) bool { return slices.Contains(old, pod) }), "%v", now)
	})
}

func oneAtATime(s *spec) {
	s.PodReplacement.MaxSurge, s.PodReplacement.MaxUnavailable = number(0), number(1)
}

func TestRestartKeepsFiveOfSixAvailable(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"), minReplicas(6), func(s *spec) {
		s.Template.Annotations = map[string]string{cluster.ReadyAfterAnnotation: "1s"}
	})
	name := nameOf(v1)
	w.awaitPods(name, 6)
	pods := w.podNames(name)
	assert.Equal(t, v1, w.deploy(oneAtATime, func(s *spec) {
		s.PodReplacement.DisruptionBudget = &v1alpha1.DisruptionBudget{MinAvailable: number(5)}
	}))
	assert.Equal(t, pods, w.podNames(name), "these settings restart nothing")
	var budget policyv1.PodDisruptionBudget
	w.await("the disruption budget to count the pods", func() error {
		return errors.Join(w.Kube.Get(t.Context(), w.key(name), &budget), await.Equal(budget.Status.DisruptionsAllowed, 1))
	})

	before := len(w.history.availability(name))
	w.restartPods(name, 6)
	assert.EqualValues(t, 5, slices.Min(w.history.availability(name)[before:]))
	pods = w.podNames(name)
	w.deploy(func(s *spec) { s.PodReplacement.DisruptionBudget = nil })
	assert.Contains(t, w.deployment(name).Spec.Template.Annotations, restartedAt)
	assert.Equal(t, pods, w.podNames(name), "the restart is not undone")
	assert.True(t, apierrors.IsNotFound(w.Kube.Get(t.Context(), w.key(name), &budget)))
}

func TestFixedBuildIDRollsInPlaceEvenWhenStuck(t *testing.T) {
	w := newWorld(t, setup{})
	const build = "fixed"
	w.deploy(image("v1"), minReplicas(2), oneAtATime, func(s *spec) { s.UnsafeBuildID = build })
	name := nameOf(build)
	w.awaitPods(name, 2)
	old := w.podNames(name)

	// This is the state that scaling leaves when it meets a new template (kubernetes/kubernetes#135483).
	var sets appsv1.ReplicaSetList
	require.NoError(t, w.Kube.List(t.Context(), &sets, client.InNamespace(w.namespace)))
	require.Len(t, sets.Items, 1)
	patch(w, &sets.Items[0], func(rs *appsv1.ReplicaSet) { rs.Annotations["deployment.kubernetes.io/desired-replicas"] = "3" })

	assert.Equal(t, build, w.deploy(image("v2")))
	w.awaitReplaced(name, old)
	assert.Contains(t, w.awaitEvent("DeploymentRepaired"), sets.Items[0].Name)
	w.awaitPods(name, 2)
	assert.Equal(t, "example.com/worker:v2", w.pods(name)[0].Spec.Containers[0].Image)
	w.awaitOnly(build)
}

func TestTwoPools(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	pools := func(tag string, mailArgs ...string) edit {
		return func(s *spec) {
			s.TaskQueues, s.Pools = nil, []v1alpha1.Pool{
				{Name: "jobs", Template: *fastTemplate(tag), TaskQueues: []string{"jobs"}},
				{
					Name: "mail", Template: *fastTemplate(tag, append(mailArgs, "--queues=mail")...), TaskQueues: []string{"mail"},
					Scaling: &v1alpha1.Scaling{MinCount: 2, Cooldown: seconds(5)},
				},
			}
		}
	}
	v1 := w.deploy(pools("v1"))
	v2 := w.apply(pools("v2", "--late=mail=12s"))
	w.await("the status to name the late pool's queue", func() error {
		message := w.awaitReason("WaitingForPollers")
		return await.That(containsAll(message, `task queue "mail"`), "%s", message)
	})
	require.NoError(t, w.isCurrent(v1)())
	w.awaitLive(v2)

	jobs, mail := render.ObjectName(rolloutName, v2, "jobs"), render.ObjectName(rolloutName, v2, "mail")
	w.awaitPods(jobs, 0)
	w.awaitPods(mail, 0)
	assert.Equal(t, v2, w.result(w.startOn("mail", worker.Job, worker.JobInput{})).BuildID)
	w.throughout(5*time.Second, "work wakes only its own pool", w.hasReplicas(jobs, 0))
	assert.Equal(t, []int32{2, 0, 2}, w.history.sizes(mail))
}
