//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// onDefaults runs the Go worker with no flags but these.
func onDefaults(tag string, args ...string) edit {
	return func(s *spec) { s.Template = rig.Template(tag, args...) }
}

// promoteBadBuild gives a build all traffic under one job a second, and requires that it loses that for a reason.
func (w *world) promoteBadBuild(good, bad edit, reason string, input worker.JobInput) (jobs []workflowRun) {
	v1 := w.deploy(good)
	stop := w.load(time.Second, 300, func(int) worker.JobInput { return input })
	v2 := w.deploy(bad)
	promotedAt := w.routing().currentChangedAt
	assert.Contains(w, w.awaitStalled(reason), v2)
	w.await("the traffic to go back", w.isCurrent(v1))
	w.Logf("%s had the traffic for %s", v2, w.routing().currentChangedAt.Sub(promotedAt).Round(time.Second))
	jobs = stop()
	assert.Equal(w, v1, w.result(w.job(input)).BuildID)
	return jobs
}

func TestPromotedBuildThatPanicsLosesItsTraffic(t *testing.T) {
	if oldServer() {
		t.Skip("this server reports no failing workflow tasks")
	}
	w := newWorld(t, setup{minutes: 1, defaultTimings: true})
	w.promoteBadBuild(onDefaults("v1"), onDefaults("v2", "--panic"), "WorkflowTasksFailing", worker.JobInput{})
}

func TestPromotedBuildWhoseActivitiesFailLosesItsTraffic(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, defaultTimings: true})
	w.promoteBadBuild(onDefaults("v1"), onDefaults("v2", "--fail-activities"), "ActivitiesFailing", worker.JobInput{})
}

func TestPromotedBuildThatFinishesNothingLosesItsTraffic(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	w.deploy(image("v1"))
	w.share("", 25)
	w.promoteBadBuild(image("v1"), image("v2", "--hang"), "WorkflowsNotFinishing", worker.JobInput{})
}

func TestPromotedPoolOfActivitiesLosesItsTraffic(t *testing.T) {
	w := newWorld(t, setup{defaultTimings: true})
	w.create(rig.Deployment(w.namespace, "workflows", rig.Version{Address: w.server.Address, TemporalNamespace: w.namespace}))
	mail := func(tag string, args ...string) edit {
		return func(s *spec) {
			s.Template, s.TaskQueues = rig.Template(tag, append(args, "--queues=mail", "--activities-only")...), nil
		}
	}
	for _, job := range w.promoteBadBuild(mail("v1"), mail("v2", "--fail-activities"), "ActivitiesFailing", worker.JobInput{ActivityQueue: "mail"}) {
		w.result(job)
	}
}

func TestSDKTypeScriptBuildLosesItsTraffic(t *testing.T) {
	onlyUnder(t, "test-sdks")
	t.Parallel()
	for flag, reason := range map[string]string{"--panic": "WorkflowTasksFailing", "--fail-activities": "ActivitiesFailing"} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, setup{defaultTimings: true})
			w.promoteBadBuild(w.typeScript("1.28.0", "v1"), w.typeScript("1.28.0", "v2", flag), reason, worker.JobInput{})
		})
	}
}

func TestRampingBuildWhoseActivitiesFailIsRolledBack(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	w.deploy(image("v1"))
	// Steps need no strategy.
	v2 := w.apply(image("v2", "--fail-activities"), func(s *spec) { s.Rollout.Steps = []v1alpha1.Step{step(50, 1)} })
	w.awaitStep(v2, 50)
	w.load(time.Second, 200, quickJob)
	assert.Contains(t, w.awaitStalled("ActivitiesFailing"), v2)
	w.await("the ramp to be cleared", w.isRamping("", 0))
}

func TestActivitiesThatFailOnBothBuildsRollNothingBack(t *testing.T) {
	t.Parallel()
	for name, every := range map[string]int{"all": 1, "one in 20": 20} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{minutes: 2})
			w.deploy(image("v1"))
			v2 := w.apply(image("v2"), progressive(step(50, 1)), func(s *spec) { s.Rollout.Analysis.AfterPromotion = seconds(45) })
			w.awaitStep(v2, 50)
			w.load(time.Second, 300, func(n int) worker.JobInput { return worker.JobInput{FailActivity: n%every == 0, Attempts: 20} })
			w.awaitLive(v2)
			assert.Contains(t, w.mustRun("wait", rolloutName, "--settled", "--timeout=3m"), "is watched until")
			require.Nil(t, w.rollout().Status.Watch)
			require.NoError(t, w.isCurrent(v2)())
		})
	}
}

func TestSharedFailureAfterAPromotionMovesTrafficOnce(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1"))
	w.deploy(image("v2"))
	w.load(time.Second, 200, func(int) worker.JobInput { return worker.JobInput{FailActivity: true, Attempts: 40} })
	assert.Contains(t, w.awaitStalled("SharedFailure"), "fails alike")
	returnedAt := w.routing().currentChangedAt
	w.throughout(15*time.Second, "the traffic stays", func() error { return await.Equal(w.routing().currentChangedAt, returnedAt) })
	require.NoError(t, w.isCurrent(v1)())
	assert.Len(t, w.events("RolledBack"), 1)
}
