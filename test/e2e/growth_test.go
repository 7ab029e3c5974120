//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// requireWithinTotal leaves out versions of one pod, which each has whatever the total.
func (w *world) requireWithinTotal(total int32) {
	w.Helper()
	var list appsv1.DeploymentList
	require.NoError(w, w.Kube.List(w.Context(), &list, client.InNamespace(w.namespace)))
	var pods int32
	for _, d := range list.Items {
		if *d.Spec.Replicas > 1 {
			pods += *d.Spec.Replicas
		}
	}
	require.LessOrEqual(w, pods, total, "sizes: %v", w.history)
}

func (w *world) awaitPoolReason(build string, reason v1alpha1.PoolReason) {
	w.Helper()
	w.await("the reason for the pods of "+build, func() error { return await.Equal(w.version(build).Pools[0].Reason, string(reason)) })
}

func TestGrowthIsLimitedInPaceAndInTotal(t *testing.T) {
	const total = 6
	w := newWorld(t, setup{minutes: 5})
	v1 := w.deploy(image("v1", "--slots=1"))
	require.Equal(t, v1, w.apply(func(s *spec) {
		s.Scaling.TargetQueueSize, s.Scaling.MaxTotalReplicas = 1, total
		s.Scaling.MaxScaleUp = &v1alpha1.ScaleUpLimit{Pods: 2, Period: seconds(20)}
	}), "the limits make no new build")
	w.awaitPods(nameOf(v1), 0)

	// The whole backlog is there before the first look at it, and more arrives than the total can serve.
	input := worker.JobInput{Duration: 8 * time.Second}
	w.neaptide.Kill()
	var jobs []workflowRun
	for range 20 {
		jobs = append(jobs, w.job(input))
	}
	stop := w.load(time.Second, 600, func(int) worker.JobInput { return input })
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitPods(nameOf(v1), total)
	w.awaitPoolReason(v1, v1alpha1.PoolMaxTotalReplicas)
	sizes := w.history.sizes(nameOf(v1))
	// These are 0, 2, 4 and 6, unless KEDA wakes one pod before the pacer has raised the minimum.
	for i := 1; i < len(sizes); i++ {
		require.LessOrEqual(t, sizes[i]-sizes[i-1], int32(2), "sizes: %v", sizes)
	}

	v2 := w.deploy(image("v2", "--slots=1"))
	w.awaitPoolReason(v2, v1alpha1.PoolMaxTotalReplicas)
	w.await("v2 to get all the room, once v1 has done its work", func() error {
		w.requireWithinTotal(total)
		return w.hasReplicas(nameOf(v2), total)()
	})
	for _, job := range append(jobs, stop()...) {
		result := w.result(job)
		assert.Equal(t, 1, result.Attempt)
		if result.BuildID == v2 {
			break // The rest were started later still, and wait in v2's backlog.
		}
	}
}

func TestImpossibleLimitsAreRefusedAtApply(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	type scaling = v1alpha1.Scaling
	for want, bad := range map[string]scaling{
		"spec.scaling.maxTotalReplicas: Invalid value: -1": {MaxTotalReplicas: -1},
		"must not be below minCount":                       {MaxTotalReplicas: 2, MinCount: 3},
		"must not be below minReplicas":                    {MaxTotalReplicas: 2, MinReplicas: 3},
		"spec.scaling.maxScaleUp.pods":                     {MaxScaleUp: &v1alpha1.ScaleUpLimit{}},
		"spec.scaling.maxScaleUp.period":                   {MaxScaleUp: &v1alpha1.ScaleUpLimit{Pods: 1, Period: seconds(0)}},
		"must be from 1s to 30m":                           {MaxScaleUp: &v1alpha1.ScaleUpLimit{Pods: 1, Period: seconds(1801)}},
	} {
		r := w.newRollout(rolloutName, image("v1"), func(s *spec) { s.Scaling = bad })
		assert.ErrorContains(t, w.Kube.Create(t.Context(), r, client.DryRunAll), want)
	}
	w.write(image("v1"), func(s *spec) { s.Scaling.MaxScaleUp = &v1alpha1.ScaleUpLimit{Pods: 2} })
	assert.Equal(t, time.Minute, w.rollout().Spec.Scaling.MaxScaleUp.Period.Value())
}
