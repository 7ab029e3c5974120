//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// The TypeScript SDK stands for Python, .NET and Ruby, which share its core. The
// workers, Temporal and Neaptide are on their default settings, but for a shorter cooldown.

// typeScript runs the example worker on a version of the TypeScript SDK.
func (w *world) typeScript(version, tag string, args ...string) edit {
	image := w.typeScriptImage(version, tag)
	return func(s *spec) {
		s.Template = rig.Template(tag, args...)
		s.Template.Spec.Containers[0].Image = image
	}
}

func (w *world) typeScriptImage(version, tag string) string {
	repository, err := w.AddTypeScriptWorker(w.Context(), version)
	require.NoError(w, err)
	return repository + ":" + tag
}

// deployUnderLongActivity returns two builds, once the first has finished an activity that began before the second.
func (w *world) deployUnderLongActivity(version string) (v1, v2 string, pinnedToV1 workflowRun) {
	// A task that starts just before the pod goes is not seen, so the pod has a floor until then.
	v1 = w.deploy(undeclared, w.typeScript(version, "v1"), minReplicas(1))
	pinnedToV1, job := w.waitOn(v1), w.job(worker.JobInput{Duration: 110 * time.Second})
	w.awaitActivities(job)
	v2 = w.deploy(w.typeScript(version, "v2"), minReplicas(0))
	require.NoError(w, w.activityRuns(job), "the activity must outlast the deploy")
	assert.Equal(w, v2, w.result(w.job(worker.JobInput{})).BuildID)

	result := w.result(job)
	assert.Equal(w, v1, result.BuildID)
	assert.Equal(w, 1, result.Attempt)
	assert.Equal(w, []int32{1}, w.history.sizes(nameOf(v1)))
	w.assertHeartbeatsOf(version)
	return v1, v2, pinnedToV1
}

// assertHeartbeatsOf shows that the pods run the SDK that the test names.
func (w *world) assertHeartbeatsOf(version string) {
	response, err := w.temporal.WorkflowService().ListWorkers(w.Context(), &workflowservice.ListWorkersRequest{Namespace: w.namespace, Query: "TaskQueue = 'jobs'"})
	require.NoError(w, err)
	require.NotEmpty(w, response.GetWorkers())
	for _, listed := range response.GetWorkers() {
		assert.Equal(w, "temporal-typescript "+version, listed.GetSdkName()+" "+listed.GetSdkVersion())
	}
}

func TestSDKTypeScriptDeploysSleepsAndWakes(t *testing.T) {
	onlyUnder(t, "test-sdks")
	w := newWorld(t, setup{defaultTimings: true})
	v1, v2, pinned := w.deployUnderLongActivity("1.28.0")
	w.awaitPods(nameOf(v1), 0)
	w.awaitPods(nameOf(v2), 0)
	assert.Equal(t, v2, w.result(w.job(worker.JobInput{})).BuildID)
	assert.Equal(t, v1, w.finish(pinned).BuildID)
}

func TestSDKOlderTypeScriptDeploys(t *testing.T) {
	onlyUnder(t, "test-sdks")
	w := newWorld(t, setup{defaultTimings: true})
	v1, _, pinned := w.deployUnderLongActivity("1.20.3")
	assert.Equal(t, v1, w.finish(pinned).BuildID)
}

func TestSDKTypeScriptUnderKEDAsExample(t *testing.T)      { typeScriptUnderKEDAsExample(t, "1.28.0") }
func TestSDKOlderTypeScriptUnderKEDAsExample(t *testing.T) { typeScriptUnderKEDAsExample(t, "1.20.3") }

func typeScriptUnderKEDAsExample(t *testing.T, version string) {
	onlyUnder(t, "test-sdks")
	w := newWorld(t, setup{defaultTimings: true})
	w.runKEDAsExample(w.typeScriptImage(version, "v1"))
}

func TestSDKOlderTypeScriptSleepsAfterALocalActivity(t *testing.T) { falselyUsedSlots(t, false) }
func TestSDKOlderTypeScriptSleepsThroughARestart(t *testing.T)     { falselyUsedSlots(t, true) }

// Once this SDK has run a task, its heartbeats show one used slot, whether it runs one task or none.
// A Neaptide that has just started has seen no other heartbeat. These tests have fast timings.
func falselyUsedSlots(t *testing.T, restart bool) {
	onlyUnder(t, "test-sdks")
	w := newWorld(t, setup{})
	image := w.typeScriptImage("1.20.3", "v1")
	pools := []userPool{
		{name: "idle", build: "v1"},
		{name: "activity", build: "v1"},
		{name: "local", build: "v1"},
		{name: "tuned", args: []string{"--tuner"}},
	}
	for _, p := range pools {
		p.image, p.minimum, p.maximum = image, 1, 1
		w.addPools(p)
	}
	for _, p := range pools {
		w.await("the worker to poll", w.hasPollers(p.build, p.name, 1))
	}
	w.setCurrent("v1")
	for _, p := range pools {
		w.startOn(p.name, worker.Wait) // With no open workflow, any used slot would be known to be false.
		w.result(w.startOn(p.name, worker.Job, worker.JobInput{Local: true}))
		w.result(w.startOn(p.name, worker.Job, worker.JobInput{}))
	}

	const duration = 80 * time.Second
	jobs := map[string]workflowRun{
		"activity": w.startOn("activity", worker.Job, worker.JobInput{Duration: duration}),
		"local":    w.startOn("local", worker.Job, worker.JobInput{Duration: duration, Local: true}),
		"tuned":    w.startOn("tuned", worker.Job, worker.JobInput{Duration: duration}),
	}
	w.awaitActivities(jobs["activity"], jobs["tuned"])
	if restart {
		require.NoError(t, w.neaptide.Restart(t.Context()))
	}
	for _, p := range pools {
		w.setPoolLimits(p.name, 0, 1)
	}
	for name := range jobs {
		w.awaitScalerReason(name, "BusyPods")
	}
	for name, job := range jobs {
		assert.Equal(t, 1, w.result(job).Attempt, name)
	}
	for _, p := range pools {
		w.awaitPods(p.name, 0)
		assert.Equal(t, []int32{1, 0}, w.history.sizes(p.name), p.name)
	}
}
