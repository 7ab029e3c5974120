package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestOldBuildWaitsForAPodThatIsStillStopping(t *testing.T) {
	for name, end := range map[string]func(*fixture, *corev1.Pod){
		"it goes":              func(f *fixture, pod *corev1.Pod) { pod.Finalizers = nil; f.update(pod) },
		"its node has no word": func(*fixture, *corev1.Pod) { time.Sleep(time.Minute) },
	} {
		withLiveRollout(t, func(t *testing.T, f *fixture) {
			f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Rollout.Strategy, s.Rollout.Steps = v1alpha1.AllAtOnce, nil })
			f.deploy("v2")
			pod := &corev1.Pod{ObjectMeta: named("draining")}
			pod.Labels, pod.Finalizers = f.deployment("v1").Spec.Template.Labels, []string{"example.com/kubelet"}
			f.create(pod)
			f.delete(pod)
			require.NoError(t, f.cluster.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
			asleep := f.deployment("v1")
			asleep.Spec.Replicas = new(int32(0))
			f.update(asleep)
			f.temporal.Versions["v1"] = temporal.Version{Status: temporal.Drained, EverRouted: true, DrainedAt: time.Now()}

			f.reconcile(5)
			require.NotNil(t, f.deployment("v1"), name)
			require.Contains(t, f.temporal.Versions, "v1", name)
			require.Equal(t, "Kept because it has pods that are still stopping (1)", f.rollout.Status.Versions[1].Message)
			end(f, pod)
			f.reconcile(5)
			require.Empty(t, f.objects("v1"), name)
		})
	}
}

func TestOldBuildThatLostItsRevisionKeepsItsSidecar(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.reconciler.SidecarImage.Name = "example.com/neaptide:1"
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Sidecar = &v1alpha1.Sidecar{Enabled: true} })
		f.target("v2")
		f.reconcile(1)
		before := f.deployment("v2").Spec.Template
		require.Equal(t, "example.com/neaptide:1", before.Spec.InitContainers[0].Image)
		require.Empty(t, f.deployment("v1").Spec.Template.Spec.InitContainers)

		f.reconciler.SidecarImage.Name = "example.com/neaptide:2"
		f.target("v3")
		f.reconcile(1)
		f.delete(f.revision("v2"))
		f.reconcile(2)
		require.Contains(t, string(f.revision("v2").Data.Raw), `"sidecar":{"image":{"name":"example.com/neaptide:1"}`)
		require.Equal(t, before, f.deployment("v2").Spec.Template)
	})
}
