//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	sdkworker "go.temporal.io/sdk/worker"
	"google.golang.org/grpc/codes"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// These are the longest tests. As subtests they would start last.
func TestLongActivityKeepsItsPod(t *testing.T)                  { longActivity(t, false, false) }
func TestLongActivityKeepsItsPodThroughRestarts(t *testing.T)   { longActivity(t, false, true) }
func TestActivityOnlyWorkerKeepsItsPod(t *testing.T)            { longActivity(t, true, false) }
func TestActivityOnlyWorkerKeepsItThroughRestarts(t *testing.T) { longActivity(t, true, true) }

// The activity outlasts Temporal's 30 s rates, and for its first minute no heartbeat shows it.
func longActivity(t *testing.T, activityOnly, restarts bool) {
	s := setup{minutes: 3, defaultTimings: true}
	if restarts {
		s.ownServer = &cluster.TemporalOptions{Persistent: true}
	}
	w := newWorld(t, s)
	args, workflowQueue := []string{}, "jobs"
	if activityOnly {
		args, workflowQueue = []string{"--activities-only"}, w.runUnversionedWorker("caller")
	}
	// A task that starts just before the pod goes is not seen, so the pod has a floor until then.
	v1 := w.deploy(minReplicas(1), func(s *spec) { s.Template, s.Scaling.Cooldown = rig.Template("v1", args...), seconds(5) })
	job := w.startOn(workflowQueue, worker.Job, worker.JobInput{Duration: 110 * time.Second, ActivityQueue: "jobs"})
	w.awaitActivities(job)
	before := len(w.history.sizes(nameOf(v1)))
	w.apply(minReplicas(0))
	if restarts {
		// With both gone at once, no rate, heartbeat or memory speaks of the activity.
		w.neaptide.Kill()
		require.NoError(t, w.server.Restart(t.Context()))
		w.await("the worker to poll again", w.hasPollers(v1, "jobs", 1))
		require.NoError(t, w.neaptide.Restart(t.Context()))
	}
	assert.Equal(t, 1, w.result(job).Attempt)
	assert.NotContains(t, w.history.sizes(nameOf(v1))[before-1:], int32(0))
	w.awaitPods(nameOf(v1), 0)
}

func TestFullWorkerKeepsItsPodWhenNeaptideStartsInAnOutage(t *testing.T) {
	restartUnderFullWorker(t, func(w *world, name string) {
		require.NoError(t, w.neaptide.Restart(t.Context()))
		w.awaitExplanation(name, "the scaler to miss Temporal", func(e *pb.Explanation) bool { return strings.Contains(e.GetError(), "is unavailable") })
		require.NoError(t, w.server.Restart(t.Context()))
	})
}

// Neaptide sees no outage. Only the cluster shows that there is a pod.
func TestFullWorkerKeepsItsPodWhenNeaptideStartsAfterAnOutage(t *testing.T) {
	restartUnderFullWorker(t, func(w *world, _ string) {
		require.NoError(t, w.server.Restart(t.Context()))
		require.NoError(t, w.neaptide.Restart(t.Context()))
	})
}

// The worker is too full to poll. Only its next heartbeat can speak for it, and the cooldown is too short for that.
func restartUnderFullWorker(t *testing.T, restart func(w *world, deployment string)) {
	w := newWorld(t, setup{minutes: 2, defaultTimings: true, ownServer: &cluster.TemporalOptions{Persistent: true, Settings: cluster.DynamicConfig{
		// Until Temporal has saved its progress, a crash puts a running task back in the backlog, which would keep the pod.
		"history.shardUpdateMinInterval":             time.Second,
		"history.transferProcessorUpdateAckInterval": time.Second,
		"matching.updateAckInterval":                 time.Second,
	}}})
	// A task that starts just before the pod goes is not seen, so the pod has a floor until then.
	v1 := w.deploy(minReplicas(1), func(s *spec) {
		s.Template, s.Scaling.Cooldown, s.Scaling.MaxReplicas = rig.Template("v1", "--activities-only", "--slots=1"), seconds(9), 1
	})
	job := w.startOn(w.runUnversionedWorker("caller"), worker.Job, worker.JobInput{Duration: 110 * time.Second, ActivityQueue: "jobs"})
	w.awaitActivities(job)
	before := len(w.history.sizes(nameOf(v1)))
	w.apply(minReplicas(0))
	w.awaitExplanation(nameOf(v1), "a heartbeat, so that the next is a minute away", func(e *pb.Explanation) bool { return usedSlots(e) == 1 })
	w.throughout(5*time.Second, "Temporal saves its progress", w.hasReplicas(nameOf(v1), 1))
	w.neaptide.Kill()
	w.server.Kill()
	restart(w, nameOf(v1))
	assert.Equal(t, 1, w.result(job).Attempt)
	assert.NotContains(t, w.history.sizes(nameOf(v1))[before-1:], int32(0))
}

// runUnversionedWorker serves a queue from the test's own process, and returns its name.
func (w *world) runUnversionedWorker(taskQueue string) string {
	unversioned := sdkworker.New(w.temporal, taskQueue, sdkworker.Options{})
	worker.Register(unversioned, worker.Config{BuildID: "unversioned"})
	require.NoError(w, unversioned.Start())
	w.Cleanup(unversioned.Stop)
	return taskQueue
}

func TestEagerActivityKeepsItsPod(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"))
	w.awaitPods(nameOf(v1), 0) // A task that starts just before the pod goes is not seen.
	assert.Equal(t, 1, w.result(w.job(worker.JobInput{Duration: 55 * time.Second, Eager: true})).Attempt)
	assert.EqualValues(t, 1, *w.deployment(nameOf(v1)).Spec.Replicas)
}

func TestTrickleNeverLetsItSleep(t *testing.T) {
	w := newWorld(t, setup{minutes: 2, defaultTimings: true})
	v1 := w.deploy(image("v1"))
	w.result(w.job(worker.JobInput{}))
	stop := w.load(20*time.Second, 10, quickJob)
	w.throughout(85*time.Second, "one task every 20 s keeps the pod", w.hasReplicas(nameOf(v1), 1))
	assert.GreaterOrEqual(t, len(stop()), 5)
}

func TestWaitingWorkflowStaysAsleepAndAnswersAQuery(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, ownServer: &cluster.TemporalOptions{Fast: true, Settings: cluster.DynamicConfig{
		// As shipped, a stopped worker's pollers stay listed. Here they outlast its heartbeats.
		"frontend.enableCancelWorkerPollsOnShutdown": false, "matching.PollerHistoryTTL": 20 * time.Second,
	}}})
	v1 := w.deploy(image("v1"))
	waiting := w.waitOn(v1)
	w.awaitPods(nameOf(v1), 0)
	asleep := w.history.sizes(nameOf(v1))
	w.await("heartbeats and pollers to expire", func() error {
		workers, err := w.temporal.WorkflowService().ListWorkers(t.Context(), &workflowservice.ListWorkersRequest{Namespace: w.namespace})
		return errors.Join(err, await.Equal(len(workers.GetWorkers()), 0), w.hasNoPollers(v1, "jobs"))
	})
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitScalerReason(nameOf(v1), "Idle")
	w.throughout(8*time.Second, "it stays asleep", w.hasReplicas(nameOf(v1), 0))
	assert.Equal(t, asleep, w.history.sizes(nameOf(v1)))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	answer, err := w.temporal.QueryWorkflow(ctx, waiting.GetID(), "", worker.BuildQuery)
	require.NoError(t, err)
	var build string
	require.NoError(t, answer.Get(&build))
	assert.Equal(t, v1, build)
}

func TestNexusCallWakes(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"))
	require.NoError(t, w.server.CreateNexusEndpoint(t.Context(), w.namespace, w.namespace, "jobs"))
	w.awaitPods(nameOf(v1), 0)
	call := w.startOn(w.runUnversionedWorker("caller"), worker.CallNexus, worker.NexusInput{Endpoint: w.namespace})
	assert.Equal(t, v1, w.result(call).BuildID)
}

func TestTaskSurvivesACrashOfTemporal(t *testing.T) {
	w := newWorld(t, setup{defaultTimings: true, ownServer: &cluster.TemporalOptions{Persistent: true}})
	v1 := w.deploy(image("v1"))
	w.awaitPods(nameOf(v1), 0)
	// Neaptide must not see the task before the crash, after which its count can read 0.
	w.neaptide.Kill()
	job := w.job(worker.JobInput{})
	require.NoError(t, w.server.Restart(t.Context()))
	require.NoError(t, w.neaptide.Restart(t.Context()))
	assert.Equal(t, v1, w.result(job).BuildID)
}

func TestBacklogWakesWhileVisibilityFails(t *testing.T) {
	w := newWorld(t, setup{minutes: 3, proxy: true})
	v1 := w.deploy(image("v1"))
	w.awaitPods(nameOf(v1), 0)
	w.proxy.refuse(refusing(codes.Unavailable, "ListWorkers", "CountWorkflowExecutions", "ListWorkflowExecutions"))
	require.NoError(t, w.neaptide.Restart(t.Context()))
	assert.Equal(t, v1, w.result(w.job(worker.JobInput{})).BuildID)
	w.awaitExplanation(nameOf(v1), "the scaler to give no answer", func(e *pb.Explanation) bool { return e.GetError() != "" })
	w.awaitPoolReason(v1, v1alpha1.PoolPartialEvidence)
	w.throughout(10*time.Second, "unknown is not zero", func() error { return await.That(w.hasReplicas(nameOf(v1), 0)() != nil, "it is") })
	w.proxy.refuse(nil)
	w.awaitPods(nameOf(v1), 0)
}

func TestWorkerWithoutHeartbeatsStaysWhileWorkflowsAreOpen(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(func(s *spec) { s.Template = rig.Template("v1", "--heartbeat=-1s") })
	waiting := w.waitOn(v1)
	assert.Contains(t, w.awaitScalerReason(nameOf(v1), "NoHeartbeats").GetMessage(), "open workflows")
	w.await("the status to say why", func() error { return await.Equal(w.version(v1).Pools[0].Reason, "NoHeartbeats") })
	w.finish(waiting)
	w.awaitPods(nameOf(v1), 0)
	assert.Equal(t, []int32{1, 0}, w.history.sizes(nameOf(v1)))
}

func TestVersionThatTheServerDeletedWakesForItsWorkflows(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, ownServer: &cluster.TemporalOptions{Fast: true, MaxVersions: 3, Settings: cluster.DynamicConfig{
		"history.enableVersionReactivationSignals": false,
	}}})
	v1 := w.deploy(image("v1"))
	w.deploy(image("v2"))
	w.await("v1 to drain", func() error { return await.Equal(w.version(v1).Status, "Drained") })
	// An override leaves v1 drained, so the server thinks it free to delete.
	waiting := w.waitOn(v1)
	w.awaitPods(nameOf(v1), 0)
	asleep := len(w.history.sizes(nameOf(v1)))

	w.deploy(image("v3"))
	if oldServer() {
		w.deleteVersion(v1)
	} else {
		w.write(image("v4"))
	}
	w.await("the server to delete v1, and v1 to wake", func() error {
		sizes := w.history.sizes(nameOf(v1))
		return await.That(len(sizes) > asleep, "%v", sizes)
	})
	w.await("v1 to register again", func() error {
		return await.That(slices.Contains(w.routing().builds, v1), "%s", fmt.Sprint(w.routing().builds))
	})
	assert.Equal(t, v1, w.finish(waiting).BuildID)
}
