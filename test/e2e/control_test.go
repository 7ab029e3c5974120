//go:build e2e

package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// syncFromGit replaces the rollout's metadata as a GitOps tool may, and restarts Neaptide.
func (w *world) syncFromGit() {
	w.Helper()
	patch(w, &v1alpha1.WorkerRollout{ObjectMeta: w.meta(rolloutName)}, func(r *v1alpha1.WorkerRollout) { r.Annotations, r.Labels = nil, nil })
	require.NoError(w, w.neaptide.Restart(w.Context()))
}

func TestPauseResumeAndPromote(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	w.deploy(image("v1"))
	v2 := w.apply(image("v2"), progressive(step(10, 3600), step(20, 3600), step(30, 3600), step(40, 3600)), noAnalysis)
	w.awaitStep(v2, 10)
	w.control(v1alpha1.ControlPause, v2)
	w.awaitReason("Paused")
	w.apply(progressive(step(10, 1), step(20, 3600), step(30, 3600), step(40, 3600)))
	w.syncFromGit()
	w.throughout(8*time.Second, "the pause outlasts its step, a sync and a restart", w.isRamping(v2, 10))
	assert.True(t, w.rollout().Status.Paused)

	w.control(v1alpha1.ControlResume, v2)
	w.awaitStep(v2, 20)
	w.control(v1alpha1.ControlPromote, v2)
	w.awaitStep(v2, 30)
	w.throughout(3*time.Second, "a promote is one step", w.isRamping(v2, 30))
	w.control(v1alpha1.ControlPromoteFull, v2)
	w.awaitLive(v2)
	assert.Len(t, w.events("Ramped"), 3)
}

func TestAbortWhilePausedThenRetry(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"))
	v2 := w.apply(image("v2"), progressive(step(50, 0)))
	w.awaitStep(v2, 50)
	w.control(v1alpha1.ControlPause, v2)
	w.control(v1alpha1.ControlAbort, v2)
	w.awaitStalled("Aborted")
	w.await("the ramp to be cleared", w.isRamping("", 0))
	w.syncFromGit()
	w.awaitPods(nameOf(v2), 0)
	require.NoError(t, errors.Join(w.isCurrent(v1)(), w.isRamping("", 0)()))

	w.control(v1alpha1.ControlRetry, v2)
	w.awaitStep(v2, 50)
}

func TestControlsDoNotLeakOntoTheNextBuild(t *testing.T) {
	w := newWorld(t, setup{})
	w.deploy(image("v1"))
	v2 := w.apply(image("v2"), progressive(step(50, 0)))
	w.awaitStep(v2, 50)
	w.control(v1alpha1.ControlPause, v2)
	v3 := w.apply(image("v3"))
	w.awaitStep(v3, 50)
	w.control(v1alpha1.ControlAbort, v2)
	assert.Contains(t, w.awaitEvent("ControlRefused"), v3)
	w.throughout(3*time.Second, "v3 goes on", w.isRamping(v3, 50))
}

func TestSomeoneElsesRoutingIsLeftAlone(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"))
	identity := w.routing().manager
	assert.Contains(t, identity, "neaptide/"+w.deploymentName()+"/")

	w.setManager("on-call")
	v2 := w.apply(image("v2"))
	assert.Contains(t, w.awaitCondition(v1alpha1.ConditionRoutingHeld, "ManagedElsewhere"), `"on-call"`)
	w.awaitReason("ManagedElsewhere")
	w.awaitPods(nameOf(v1), 0)
	assert.Equal(t, v1, w.result(w.job(worker.JobInput{})).BuildID, "scaling goes on")
	w.setManager("")
	w.awaitLive(v2)

	// An emergency: a person takes the identity off, and goes back to v1.
	w.await("the promotion to be on record", func() error { return await.Equal(w.rollout().Status.ManagerIdentity, identity) })
	w.neaptide.Kill()
	w.setManager("")
	w.setCurrent(v1)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	assert.Contains(t, w.awaitCondition(v1alpha1.ConditionRoutingHeld, "ChangedByHand"), string(v1alpha1.ControlReclaim))
	w.throughout(8*time.Second, "the person's change stands", w.isCurrent(v1))
	w.control(v1alpha1.ControlReclaim, "true")
	w.awaitLive(v2)
	assert.Equal(t, identity, w.routing().manager)

	w.control(v1alpha1.ControlRelease, "true")
	w.await("the identity to be free", func() error { return await.Equal(w.routing().manager, "") })
	w.awaitCondition(v1alpha1.ConditionRoutingHeld, "Released")
}
