//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/worker"
)

// These are the two faults that Neaptide exists to fix. With a trickle on the
// late queue Temporal refused the promotion for ever. Without, it promoted too early.
func TestIdleBuildWaitsForItsLateQueue(t *testing.T) {
	t.Parallel()
	for name, trickle := range map[string]bool{"trickle": true, "idle": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{minutes: 2})
			v1 := w.deploy(undeclared, image("v1", "--queues=jobs,mail"))
			stop := func() []workflowRun { return nil }
			if trickle {
				stop = w.load(2*time.Second, 100, func(int) worker.JobInput { return worker.JobInput{ActivityQueue: "mail"} })
			} else {
				w.awaitPods(nameOf(v1), 0)
			}

			v2 := w.apply(image("v2", "--queues=jobs,mail", "--late=mail=15s"))
			w.await("the status to name the late queue", func() error {
				ready := w.ready()
				return await.That(ready.Reason == "WaitingForPollers" && containsAll(ready.Message, `task queue "mail"`), "%v", ready)
			})
			w.requireHealth(status.InProgressStatus)
			pods := w.podNames(nameOf(v2))
			w.await("the promotion", w.isCurrent(v2))
			require.NoError(t, w.hasPollers(v2, "mail", 1)(), "v2 was promoted before it polled mail")
			assert.Equal(t, pods, w.podNames(nameOf(v2)))
			assert.Equal(t, []int32{1}, w.history.sizes(nameOf(v2)))

			for _, r := range stop() {
				assert.Equal(t, 1, w.result(r).Attempt)
			}
			w.awaitPods(nameOf(v2), 0)
			w.awaitReason("Live")
			w.requireHealth(status.CurrentStatus)
			assert.Equal(t, v2, w.result(w.job(worker.JobInput{ActivityQueue: "mail"})).BuildID)
		})
	}
}

func TestWholeLifeOnDefaultTimings(t *testing.T) {
	w := newWorld(t, setup{minutes: 2, defaultTimings: true})
	v1 := w.deploy(undeclared, func(s *spec) { s.Template = rig.Template("v1") })
	w.awaitPods(nameOf(v1), 0)
	v2 := w.deploy(func(s *spec) { s.Template = rig.Template("v2") })
	w.awaitPods(nameOf(v2), 0)
	assert.Equal(t, v2, w.result(w.job(worker.JobInput{})).BuildID)
	assert.Equal(t, []int32{1, 0}, w.history.sizes(nameOf(v1)))
	assert.Equal(t, []int32{1, 0, 1}, w.history.sizes(nameOf(v2)))
}

func TestDeadPollerIsNotPromoted(t *testing.T) {
	w := newWorld(t, setup{minutes: 1, defaultTimings: true})
	v1 := w.deploy(image("v1"))
	v2 := w.apply(image("v2", "--die-after-poll", "--late=jobs=6s"))
	w.await("v2 to poll", w.hasPollers(v2, "jobs", 1))
	// The pod is back and has long been ready, so only the poller's age speaks against it.
	w.await("the pod to restart", func() error {
		return await.That(w.pods(nameOf(v2))[0].Status.ContainerStatuses[0].RestartCount > 0, "it has not")
	})
	w.await("the status to name the queue", func() error {
		message := w.ready().Message
		return await.That(containsAll(message, `no live poller on task queue "jobs"`), "%s", message)
	})
	w.throughout(10*time.Second, "Temporal lists the poller, and v1 stays Current", func() error {
		return errors.Join(w.hasPollers(v2, "jobs", 1)(), w.isCurrent(v1)())
	})
}

func TestOnlyTheGoodBuildIsPromotedAndKept(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1"), deleteAtOnce)
	w.apply(image("crashes", "--crash"))
	assert.Contains(t, w.awaitReason("PodsCrashing"), "exited with code 1")
	wrong := w.apply(image("wrong-queue", "--queues=other"))
	w.await("it to poll", w.hasPollers(wrong, "other", 1))
	w.awaitReason("WaitingForPollers")
	w.throughout(5*time.Second, "v1 stays Current", w.isCurrent(v1))
	good := w.deploy(image("good"))
	w.awaitOnly(good)
	assert.ElementsMatch(t, []string{"Build " + v1 + " is now Current", "Build " + good + " is now Current"}, w.events("Promoted"))
	for _, step := range []string{"NewTarget", "DeploymentCreated", "Draining", "Drained", "DeploymentDeleted", "BuildDeleted"} {
		w.awaitEvent(step)
	}
}

func TestTwelveBuildsPassTheVersionLimit(t *testing.T) {
	w := newWorld(t, setup{minutes: 2, ownServer: &cluster.TemporalOptions{Fast: true, MaxVersions: 5}})
	if oldServer() {
		w.write(image("v1"), deleteAtOnce)
	}
	var last string
	for i := range 12 {
		last = w.deploy(image(fmt.Sprint("v", i+1)))
	}
	assert.Equal(t, last, w.result(w.job(worker.JobInput{})).BuildID)
	w.apply(deleteAtOnce)
	w.awaitOnly(last)
}

func TestGangIsNeverPartial(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	v1 := w.deploy(image("v1"), deleteAtOnce, func(s *spec) { s.Scaling.MinCount = 3 })
	w.awaitPods(nameOf(v1), 0)
	w.result(w.job(worker.JobInput{}))
	v2 := w.deploy(image("v2"))
	w.awaitOnly(v2)
	w.awaitPods(nameOf(v2), 0)
	assert.Equal(t, []int32{3, 0, 3, 0}, w.history.sizes(nameOf(v1)))
	assert.Equal(t, []int32{3, 0}, w.history.sizes(nameOf(v2)))
}

func TestIgnoredQueueDoesNotBlock(t *testing.T) {
	w := newWorld(t, setup{})
	v1 := w.deploy(image("v1", "--queues=jobs,host/a"), func(s *spec) { s.TaskQueues = []string{"jobs", "host/a"} })
	// Recent work on the queue arms Temporal's own guard.
	w.result(w.job(worker.JobInput{ActivityQueue: "host/a"}))
	v2 := w.apply(image("v2"), func(s *spec) { s.TaskQueues = []string{"jobs"} })
	w.awaitReason("WaitingForPollers")
	require.NoError(t, w.isCurrent(v1)())
	assert.Equal(t, v2, w.deploy(func(s *spec) { s.IgnoredTaskQueues = []string{"host*"} }))
}
