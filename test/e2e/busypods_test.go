//go:build e2e

package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	pb "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// In these tests Temporal's lists of workers and pollers do not tell the whole truth.

func TestFullPodsWithoutHeartbeatsStay(t *testing.T) { fullSilentPods(t) }
func TestFullPodsWithoutHeartbeatsStayWithoutACluster(t *testing.T) {
	fullSilentPods(t, "--no-cluster")
}

// The pods send no heartbeats, are too full to poll, and have no workflows of their own. Their activities
// outlast the list of pollers, the rates, and the time that any worker is given to send a heartbeat.
func fullSilentPods(t *testing.T, serveArgs ...string) {
	w := newWorld(t, setup{minutes: 3, byHand: true})
	w.neaptide = w.serve(serveArgs...)
	args := []string{"--activities-only", "--slots=1", "--heartbeat=-1s"}
	pools := []userPool{
		{name: "versioned", build: "v1", args: args, minimum: 2, maximum: 2},
		{name: "unversioned", args: args, minimum: 2, maximum: 2},
	}
	w.addPools(pools...)
	w.await("both pods to poll", w.hasPollers("v1", "versioned", 2))
	w.setCurrent("v1")
	caller := w.runUnversionedWorker("caller")
	var jobs []workflowRun
	for _, p := range pools {
		// A scaler cannot know of a pod that has come and gone from Temporal's list between two of its reads.
		w.awaitExplanation(p.name, "both pods to be seen", func(e *pb.Explanation) bool {
			return slices.ContainsFunc(e.GetInputs().GetQueues(), func(q *pb.Queue) bool { return q.GetPollers() == 2 })
		})
		for range 2 {
			jobs = append(jobs, w.startOn(caller, worker.Job, worker.JobInput{Duration: 140 * time.Second, ActivityQueue: p.name}))
		}
	}
	w.awaitActivities(jobs...)
	for _, p := range pools {
		// The statistics show a task some seconds after its start.
		w.awaitExplanation(p.name, "the work to be seen", func(e *pb.Explanation) bool { return e.GetDecision().GetPods() == 2 })
		w.setPoolLimits(p.name, 0, 2)
	}
	for _, p := range pools {
		w.await("Temporal to forget the pollers", func() error { return w.hasNoPollers(p.build, p.name) })
	}

	for _, job := range jobs {
		require.Equal(t, 1, w.result(job).Attempt)
	}
	for _, p := range pools {
		w.awaitPods(p.name, 0)
		assert.False(t, w.grewAfterShrinking(p.name), "%s: %v", p.name, w.history.sizes(p.name))
	}
}

// grewAfterShrinking reports whether a Deployment gave up a pod that it then needed again.
func (w *world) grewAfterShrinking(name string) bool {
	sizes := w.history.sizes(name)
	fall := sizes[slices.Index(sizes, slices.Max(sizes)):]
	rise := sizes[:len(sizes)-len(fall)]
	slices.Reverse(fall)
	return !slices.IsSorted(rise) || !slices.IsSorted(fall)
}

// An open session shows in no heartbeat, and ends with its pod.
func TestOpenSessionKeepsItsPod(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	v1 := w.deploy(image("v1", "--sessions"))
	w.addPools(userPool{name: "unversioned", args: []string{"--sessions"}})
	w.awaitPods(nameOf(v1), 0) // A task that starts just before the pod goes is not seen.
	queues := map[string]string{nameOf(v1): "jobs", "unversioned": "unversioned"}
	var sessions []workflowRun
	for _, queue := range queues {
		w.startOn(queue, worker.Wait)
		sessions = append(sessions, w.startOn(queue, worker.Session, time.Duration(0)))
	}
	for name := range queues {
		w.awaitPods(name, 1)
		assert.Contains(t, w.awaitScalerReason(name, "Sessions").GetMessage(), "open session")
	}
	w.throughout(50*time.Second, "the pods stay after the rates have gone to zero", func() (err error) {
		for name := range queues {
			err = errors.Join(err, w.hasReplicas(name, 1)())
		}
		return err
	})
	for _, session := range sessions {
		w.finish(session)
	}
	// The workflows that only wait are still open.
	for name := range queues {
		w.awaitPods(name, 0)
	}
}

// A tuner reports no free slots, however many it would grant.
func TestResourceBasedTuner(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	w.addPools(
		userPool{name: "roomy", args: []string{"--tuner=0.1"}},
		userPool{name: "cramped", args: []string{"--tuner=0.95"}},
	)
	var jobs []workflowRun
	for _, queue := range []string{"roomy", "roomy", "cramped", "cramped"} {
		jobs = append(jobs, w.startOn(queue, worker.Job, worker.JobInput{Duration: 60 * time.Second}))
	}
	assert.EqualValues(t, 1, w.awaitScalerReason("roomy", "BusyPods").GetPods())
	w.awaitExplanation("cramped", "two busy pods", func(e *pb.Explanation) bool { return len(busyWorkers(e)) == 2 })
	for _, job := range jobs {
		assert.Equal(t, 1, w.result(job).Attempt)
	}
	w.awaitPods("roomy", 0)
	w.awaitPods("cramped", 0)
}

func TestWorkerThatHasStoppedPollingGetsAnotherPod(t *testing.T) {
	w := newWorld(t, setup{})
	w.addPools(userPool{name: "jobs", build: "v1", args: []string{"--activities-only", "--stall"}, minimum: 1, maximum: 1})
	w.setCurrent("v1")
	caller, input := w.runUnversionedWorker("caller"), worker.JobInput{ActivityQueue: "jobs"}
	stalled := w.result(w.startOn(caller, worker.Job, input)).Pod
	w.await("its last poll to end", func() error { return w.hasNoPollers("v1", "jobs") })

	job := w.startOn(caller, worker.Job, input)
	decision := w.awaitScalerReason("jobs", "BacklogAge")
	assert.EqualValues(t, 2, decision.GetPods())
	w.awaitExplanation("jobs", "the reason to name the pod's fault", func(e *pb.Explanation) bool {
		return strings.Contains(e.GetDecision().GetMessage(), "do not poll: 1")
	})
	w.setPoolLimits("jobs", 1, 2)
	assert.NotEqual(t, stalled, w.result(job).Pod)
}

// Temporal's default partitions matter here: with them one worker gets only about three quarters of the limit.
func TestRateLimitedQueueGetsOnePod(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, defaultTimings: true})
	caller := w.runUnversionedWorker("caller")
	_, err := w.temporal.WorkflowService().UpdateTaskQueueConfig(t.Context(), &workflowservice.UpdateTaskQueueConfigRequest{
		Namespace: w.namespace, TaskQueue: "by-api", TaskQueueType: enumspb.TASK_QUEUE_TYPE_ACTIVITY,
		UpdateQueueRateLimit: &workflowservice.UpdateTaskQueueConfigRequest_RateLimitUpdate{RateLimit: &taskqueuepb.RateLimit{RequestsPerSecond: 1}},
	})
	require.NoError(t, err)
	// Temporal learns of a worker's limit at its first poll, so this pool starts awake.
	byWorker := userPool{name: "by-worker", build: "v1", args: []string{"--activities-only", "--queue-rate=1"}, minimum: 1, maximum: 10}
	byAPI := userPool{name: "by-api", args: []string{"--activities-only"}, maximum: 10}
	pools := []userPool{byWorker, byAPI}
	for _, p := range pools {
		w.createPool(p, w.scaledObjectOf(p))
	}
	w.setCurrent("v1")
	for range 150 {
		for _, p := range pools {
			w.startOn(caller, worker.Job, worker.JobInput{ActivityQueue: p.name})
		}
	}
	for _, p := range pools {
		w.awaitPods(p.name, 1)
	}
	w.throughout(60*time.Second, "one pod serves each queue", func() (err error) {
		for _, p := range pools {
			err = errors.Join(err, await.Equal(slices.Max(w.history.sizes(p.name)), 1))
		}
		return err
	})
	for _, p := range pools {
		assert.Contains(t, w.awaitScalerReason(p.name, "RateLimited").GetMessage(), "limited to 1 a second")
	}
}

// After a failover the cluster that is now active has empty lists, as after a restart.
func TestNamespaceFailoverIsAnOutage(t *testing.T) {
	w := newWorld(t, setup{minutes: 2, proxy: true})
	w.addPools(userPool{name: ownName, build: "v1"})
	w.awaitPods(ownName, 1)
	w.await("the hold, without which KEDA can take a failed poll for an idle one", w.isHeld(true))
	w.neaptide.Kill()
	w.setCurrent("v1")
	w.proxy.refuse(func(context.Context, string) error {
		return serviceerror.ToStatus(serviceerror.NewNamespaceNotActive(w.namespace, "east", "west")).Err()
	})
	require.NoError(t, w.neaptide.Restart(t.Context()))
	w.awaitExplanation(ownName, "an error", func(e *pb.Explanation) bool { return strings.Contains(e.GetError(), "standby") })
	w.throughout(10*time.Second, "the error holds the pod", w.hasReplicas(ownName, 1))

	w.proxy.refuse(nil)
	w.awaitExplanation(ownName, "the scaler to wait for workers", func(e *pb.Explanation) bool {
		require.NotEqual(t, "Idle", e.GetDecision().GetReason())
		return strings.Contains(e.GetError(), "after an outage")
	})
	w.throughout(15*time.Second, "the pod stays while workers report", w.hasReplicas(ownName, 1))
	w.awaitPods(ownName, 0)
}
