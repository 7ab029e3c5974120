//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func TestSidecarRolloutLosesABusyPodAndSleeps(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	// This worker drops its tasks at SIGTERM.
	name := nameOf(w.deploy(image("v1"), minReplicas(1), func(s *spec) { s.Sidecar = &v1alpha1.Sidecar{Enabled: true} }))
	w.awaitPods(name, 1)
	busy := w.pods(name)[0]
	job := w.job(worker.JobInput{Duration: 20 * time.Second})
	w.awaitActivities(job)
	require.NoError(t, w.Kube.Delete(t.Context(), &busy))

	// The next pod has a sidecar too, while the first still holds its ports.
	w.await("the next pod to serve", func() error {
		pod := w.result(w.job(worker.JobInput{})).Pod
		return await.That(pod != busy.Name, "%s still takes tasks", pod)
	})
	result := w.result(job)
	assert.Equal(t, busy.Name, result.Pod)
	assert.Equal(t, 1, result.Attempt)

	w.apply(minReplicas(0))
	w.awaitPods(name, 0)
}
