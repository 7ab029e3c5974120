//go:build e2e

package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func TestRollbackMoveAndHistory(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"), noAnalysis)
	w.mustFail("or apply an earlier template", "rollback", rolloutName)
	patch(w, w.rollout(), func(r *v1alpha1.WorkerRollout) {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1alpha1.ChangeCauseAnnotation, "a faster mailer")
	})
	bad := image("v2", "--fail-activities")
	v2 := w.deploy(bad)
	var jobs []workflowRun
	for range 51 {
		jobs = append(jobs, w.job(worker.JobInput{}))
	}
	waiting := w.startOn("jobs", worker.Wait)
	w.await("all to be pinned", func() error { return await.Equal(w.versioningOf(waiting).GetDeploymentVersion().GetBuildId(), v2) })
	w.awaitPods(nameOf(v1), 0)

	assert.Contains(t, w.mustRun("rollback", rolloutName), "--from "+v2)
	require.NoError(t, w.isCurrent(v1)())
	assert.Positive(t, w.deployment(nameOf(v1)).Status.ReadyReplicas, "it was warmed first")
	w.apply(bad, func(s *spec) { s.Scaling.MaxReplicas = 3 })
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.throughout(8*time.Second, "neither a sync nor a restart brings it back", w.isCurrent(v1))
	w.awaitStalled("RolledBack")
	assert.Contains(t, w.mustRun("status", rolloutName), "open workflows that keep it: 52")

	assert.True(t, containsAll(w.mustRun("move", rolloutName, "--from", v2), ": 52", "replays", "--apply"))
	assert.Nil(t, w.versioningOf(waiting).GetVersioningOverride())
	assert.Contains(t, w.mustRun("move", rolloutName, "--from", v2, "--apply"), "Done")
	assert.Contains(t, w.mustRun("move", rolloutName, "--from", v2, "--apply"), ": 0")
	assert.NotContains(t, w.mustRun("move", rolloutName, "--from", v2), "--apply", "nothing is left to move")
	for _, job := range jobs {
		assert.Equal(t, v1, w.result(job).BuildID)
	}

	require.NoError(t, w.temporal.SignalWorkflow(t.Context(), waiting.GetID(), "", worker.PokeSignal, nil))
	w.await("the override to be lifted", func() error {
		info := w.versioningOf(waiting)
		return errors.Join(await.Equal(info.GetDeploymentVersion().GetBuildId(), v1), await.That(info.GetVersioningOverride() == nil, "it is not"))
	})
	assert.Equal(t, v1, w.finish(waiting).BuildID)

	history := w.mustRun("history", rolloutName)
	t.Log(history)
	assert.True(t, containsAll(history, v2+"  RolledBack", "a faster mailer", "worker:v2", "on request", "moved to  "+v1, v1+"  Promoted"))
}
