//go:build e2e

package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// step makes a step of the ramp. A pause of 0 waits for a promote.
func step(percent int32, pauseSeconds int) v1alpha1.Step {
	if pauseSeconds == 0 {
		return v1alpha1.Step{RampPercentage: percent}
	}
	return v1alpha1.Step{RampPercentage: percent, PauseDuration: seconds(pauseSeconds)}
}

func progressive(steps ...v1alpha1.Step) edit {
	return func(s *spec) { s.Rollout.Strategy, s.Rollout.Steps = v1alpha1.Progressive, steps }
}

func noAnalysis(s *spec) { s.Rollout.Analysis.Disabled = true }

// awaitStep waits until Temporal has the ramp, and Neaptide has seen that.
func (w *world) awaitStep(build string, percent float32) {
	w.Helper()
	w.await("the ramp", func() error {
		status := w.rollout().Status
		return errors.Join(w.isRamping(build, percent)(), await.Equal(status.RampPercentage, int32(percent)), await.That(status.Step != nil, "no step"))
	})
}

// share runs n jobs, and returns how many of them a build took.
func (w *world) share(build string, n int) (taken int) {
	w.Helper()
	jobs := make([]workflowRun, n)
	for i := range jobs {
		jobs[i] = w.job(worker.JobInput{})
	}
	for _, job := range jobs {
		if w.result(job).BuildID == build {
			taken++
		}
	}
	return taken
}

func TestHealthyBuildPassesGateAndSteps(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	w.deploy(image("v1"), func(s *spec) { s.Scaling.MaxReplicas = 1 })
	v2 := w.apply(image("v2"), progressive(step(25, 0), step(75, 1)), func(s *spec) {
		s.Rollout.Gate = &v1alpha1.Gate{WorkflowType: worker.Smoke, EachStep: true, Input: &apiextensionsv1.JSON{Raw: []byte(`{"level":2}`)}}
	})
	w.awaitStep(v2, 25)
	w.await("the status to say that nothing was learnt", func() error { return await.Equal(w.rollout().Status.Step.Analysis, "NothingLearnt") })
	gate := w.gateResult()
	assert.Equal(t, worker.SmokeResult{BuildID: v2, Encoding: "json/plain", Data: []byte(`{"level":2}`)}, gate)

	// The bounds are missed by chance less than once in 10,000 runs.
	assert.InDelta(t, 16, w.share(v2, 60), 14)
	w.control(v1alpha1.ControlPromote, v2)
	w.awaitStep(v2, 75)
	began := w.routing().rampChangedAt
	assert.InDelta(t, 44, w.share(v2, 60), 14)
	w.awaitLive(v2)
	assert.GreaterOrEqual(t, w.routing().currentChangedAt.Sub(began), time.Minute, "failing tasks need a minute to show")
	assert.Len(t, w.events("GatePassed"), 3)
	assert.Contains(t, w.awaitEvent("StepPassed"), "no worse than Current")
}

func TestPanickingBuildIsRolledBack(t *testing.T) {
	if oldServer() {
		t.Skip("this server reports no failing workflow tasks")
	}
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"))
	v2 := w.apply(image("v2", "--panic"), progressive(step(50, 1)))
	w.awaitStep(v2, 50)
	stop := w.load(400*time.Millisecond, 150, quickJob)
	assert.Contains(t, w.awaitStalled("WorkflowTasksFailing"), v2)
	w.await("the ramp to be cleared", w.isRamping("", 0))
	for _, job := range stop() {
		assert.Equal(t, v1, w.result(job).BuildID)
	}
	w.awaitPods(nameOf(v2), 0)
	require.NoError(t, w.isCurrent(v1)())
}

func TestFailingBuildIsRolledBack(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1"))
	v2 := w.apply(image("v2", "--fail-percent=30"), progressive(step(50, 0)))
	w.awaitStep(v2, 50)
	pinned := w.waitOn(v2)
	stop := w.load(300*time.Millisecond, 500, quickJob)
	w.awaitStalled("WorkflowsFailing")
	stop()
	w.await("the ramp to be cleared", w.isRamping("", 0))
	require.NoError(t, w.isCurrent(v1)())

	w.awaitPods(nameOf(v2), 0)
	assert.Equal(t, v2, w.finish(pinned).BuildID)
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.throughout(5*time.Second, "it is not tried again", w.isRamping("", 0))
}

func TestSharedFailureDoesNotRollBack(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	w.deploy(image("v1"))
	v2 := w.apply(image("v2"), progressive(step(50, 1)))
	w.awaitStep(v2, 50)
	// Every job fails, as in an outage of something that both versions call.
	w.load(time.Second, 200, func(int) worker.JobInput { return worker.JobInput{Fail: true} })
	w.awaitLive(v2)
	assert.Contains(t, w.awaitEvent("StepPassed"), "no worse than Current")
}

func TestLostPollersRollBack(t *testing.T) {
	w := newWorld(t, setup{})
	w.deploy(image("v1"))
	v2 := w.apply(image("v2"), progressive(step(50, 0)), func(s *spec) { s.Rollout.Analysis.LostPollersTimeout = seconds(5) })
	w.awaitStep(v2, 50)
	require.NoError(t, w.KillPod(w.namespace, w.podNames(nameOf(v2))[0]))
	w.awaitStalled("PollersLost")
	w.await("the ramp to be cleared", w.isRamping("", 0))
}

func TestDowntimeSkipsNoStep(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	w.deploy(image("v1"))
	const pause = 10
	v2 := w.apply(image("v2"), progressive(step(10, pause), step(50, pause)), noAnalysis)
	w.awaitStep(v2, 10)
	w.neaptide.Kill()
	w.throughout((2*pause+2)*time.Second, "nothing moves while Neaptide is down", w.isRamping(v2, 10))
	restarted := time.Now()
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitStep(v2, 50)
	halfAt := w.routing().rampChangedAt
	w.awaitLive(v2)
	assert.GreaterOrEqual(t, halfAt.Sub(restarted), pause*time.Second)
	assert.GreaterOrEqual(t, w.routing().currentChangedAt.Sub(halfAt), pause*time.Second)
}

func TestGoingBackSkipsStepsAndGate(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1", "--fail-gate"))
	v2 := w.deploy(image("v2"))
	v3 := w.apply(image("v3"), progressive(step(50, 0)), func(s *spec) { s.Rollout.Gate = &v1alpha1.Gate{WorkflowType: worker.Smoke} })
	w.awaitStep(v3, 50)
	assert.Equal(t, v2, w.deploy(image("v2")))
	w.await("the ramp to be cleared", w.isRamping("", 0))

	w.awaitPods(nameOf(v1), 0)
	assert.Equal(t, v1, w.deploy(image("v1", "--fail-gate")))
	assert.Equal(t, []int32{1, 0, 1}, w.history.sizes(nameOf(v1))[:3], "it was warmed first")
	assert.Len(t, w.events("GateStarted"), 1)
}
