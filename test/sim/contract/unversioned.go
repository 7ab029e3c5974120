package contract

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// quickHeartbeats saves time on the real programs. The model keeps to the default.
const quickHeartbeats = "--heartbeat=2s"

var jobs, home = temporal.Subject{TaskQueues: []string{"jobs"}}, temporal.Subject{TaskQueues: []string{"home"}}

func (r Rig) unversionedWorker(name string, args ...string) *appsv1.Deployment {
	d := rig.Deployment(r.Namespace, name, rig.Version{Address: r.TemporalAddress, TemporalNamespace: r.Namespace}, args...)
	d.Spec.Replicas = new(int32(1))
	return d
}

func (r Rig) runUnversioned(name string, args ...string) {
	require.NoError(r, r.Kube.Create(r.Context(), r.unversionedWorker(name, args...)))
}

func (r Rig) activityQueue() temporal.Queue {
	return must(r, func() (temporal.Queue, error) {
		return r.Temporal.DescribeQueue(r.Context(), temporal.QueueID{Name: "jobs", Type: temporal.Activity}, temporal.WithStats)
	})
}

func (r Rig) awaitHeartbeat(what string, match func(temporal.Heartbeat) bool) (found temporal.Heartbeat) {
	r.Helper()
	r.await(what, func() bool {
		all := must(r, func() ([]temporal.Heartbeat, error) { return r.Temporal.ListHeartbeats(r.Context(), "") })
		i := slices.IndexFunc(all, func(h temporal.Heartbeat) bool { return h.TaskQueue == "jobs" && match(h) })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

func (r Rig) activities(page []byte) temporal.ActivityPage {
	return must(r, func() (temporal.ActivityPage, error) { return r.Temporal.ListRunningActivities(r.Context(), page) })
}

func (r Rig) open(subject temporal.Subject) int64 {
	return must(r, func() (int64, error) { return r.Temporal.CountOpenWorkflows(r.Context(), subject) })
}

// unversioned: tasks, pollers, heartbeats, workflows and activities are all found by their queue.
func unversioned(r Rig) {
	r.Start(model.Workflow{Queue: "jobs"})
	r.await("the task to show", func() bool { return r.queue().Sum.Backlog == 1 && r.open(jobs) == 1 })
	require.Empty(r, r.activities(nil).Running)
	r.runUnversioned("worker", quickHeartbeats)
	r.await("the workflow to end", func() bool { return r.open(jobs) == 0 })

	r.Start(model.Workflow{Queue: "jobs", Duration: 10 * time.Minute})
	h := r.awaitHeartbeat("a busy slot", func(h temporal.Heartbeat) bool { return h.Activity.Used == 1 })
	require.Empty(r, h.DeploymentName+h.BuildID)
	require.True(r, h.RunsIn(r.pods("worker")[0].Name))
	require.False(r, h.SDK.UsesCore() || h.Activity.NotPolling)
	queue := r.queue()
	require.False(r, queue.Versioned)
	require.Equal(r, []temporal.Poller{{Identity: h.Identity, LastAccess: queue.Pollers[0].LastAccess}}, queue.Pollers)

	r.await("the activity to show", func() bool {
		return slices.Equal(r.activities(nil).Running, []temporal.RunningActivity{{TaskQueue: "jobs", Identity: h.Identity}})
	})
	require.EqualValues(r, 1, r.open(temporal.Subject{TaskQueues: jobs.TaskQueues, UnversionedOnly: true}))
}

// versionedActivity: a running activity names the version of its worker.
func versionedActivity(r Rig) {
	r.register("v1", 1)
	r.route(temporal.Route{BuildID: "v1"})
	r.Start(model.Workflow{Queue: "jobs", Duration: 10 * time.Minute})
	r.await("the activity to show", func() bool {
		running := r.activities(nil).Running
		return len(running) == 1 && running[0].DeploymentName == r.DeploymentName && running[0].BuildID == "v1"
	})
}

// unversionedShare: tasks that are not pinned wait for unversioned workers only until a version is Current.
func unversionedShare(r Rig) {
	waiting := func() int64 {
		return must(r, func() (temporal.Stats, error) {
			return r.Temporal.ReadUnversionedStats(r.Context(), temporal.QueueID{Name: "jobs", Type: temporal.Workflow})
		}).Backlog
	}
	r.register("v1", 1)
	require.True(r, r.queue().Versioned)
	r.scale("v1", 0)
	r.throughout(Timings.LongPoll, "open polls run out", func() bool { return waiting() == 0 })
	r.Start(model.Workflow{Queue: "jobs"})
	r.await("the task to show", func() bool { return waiting() == 1 })
	r.route(temporal.Route{BuildID: "v1"})
	r.await("the task to be v1's", func() bool { return waiting() == 0 && r.queue().Sum.Backlog == 1 })
}

// full: a worker with no free slot says so in its heartbeats, and goes on polling only for workflow tasks.
func full(r Rig) {
	r.runUnversioned("worker", "--slots=1", quickHeartbeats)
	r.Start(model.Workflow{Queue: "jobs", Duration: 10 * time.Minute})
	r.awaitHeartbeat("no poll for activities", func(h temporal.Heartbeat) bool {
		return h.Activity == temporal.Slots{Used: 1, Total: 1, NotPolling: true}
	})
	r.await("its poller of activities to go", func() bool { return len(r.activityQueue().Pollers) == 0 })
	require.Len(r, r.queue().Pollers, 1)
}

// hidden: a full worker of activities with no heartbeats shows only in the workflow that it serves, on whichever page that is.
func hidden(r Rig) {
	r.runUnversioned("workflows", "--queues=home")
	r.runUnversioned("worker", "--activities-only", "--slots=1", "--heartbeat=-1s")
	r.await("a poller", func() bool { return len(r.activityQueue().Pollers) == 1 })
	require.Empty(r, r.queue().Pollers)
	for range 2 {
		r.Start(model.Workflow{Queue: "jobs", Home: "home", Duration: 10 * time.Minute})
	}
	r.await("the poller to go", func() bool { return len(r.activityQueue().Pollers) == 0 })
	require.EqualValues(r, 1, r.activityQueue().Sum.Backlog)
	require.True(r, r.queue().Sum.Quiet())
	require.Zero(r, r.open(jobs))
	require.EqualValues(r, 2, r.open(home))
	running := r.activities(nil).Running
	require.Len(r, running, 1)
	require.Equal(r, "jobs", running[0].TaskQueue)
	require.True(r, temporal.Origin{Identity: running[0].Identity}.RunsIn(r.pods("worker")[0].Name))

	for range temporal.WorkflowsInPage {
		r.Start(model.Workflow{Queue: "unserved"})
	}
	r.await("a crowd", func() bool {
		return r.open(temporal.Subject{TaskQueues: []string{"unserved"}}) == temporal.WorkflowsInPage
	})
	first := r.activities(nil)
	require.NotEmpty(r, first.Next)
	// A workflow that begins between two pages moves none from one page to the other.
	r.Start(model.Workflow{Queue: "home"})
	second := r.activities(first.Next)
	require.Equal(r, running, slices.Concat(first.Running, second.Running))
	require.Empty(r, second.Next)
}

// rateLimit: a worker's limit shows from its first poll, binds only activities, and is never quite reached.
func rateLimit(r Rig) {
	r.runUnversioned("workflows", "--queues=home")
	for range 80 {
		r.Start(model.Workflow{Queue: "jobs", Home: "home"})
	}
	r.await("the tasks to show", func() bool { return r.activityQueue().Sum.Backlog == 80 })
	require.Zero(r, r.activityQueue().RateLimit)
	r.runUnversioned("worker", "--queue-rate=1")
	r.await("the limit to show", func() bool { return r.activityQueue().RateLimit == 1 })
	require.Zero(r, r.queue().RateLimit)
	r.throughout(temporal.RateWindow+2*Timings.StatsCache, "the limit holds tasks back", func() bool { return r.activityQueue().Sum.Backlog > 20 })
	r.await("a rate a little below the limit", func() bool {
		rate := r.activityQueue().Sum.DispatchRate
		return rate > 0.5 && rate < 1
	})
}

// Overcounting is a case of its own, as the real worker needs Node.js. The image is that of model.OvercountingSDK.
// Once it has freed a slot, such a worker shows one in use, and one more than it has. Its next task ends that.
func Overcounting(r Rig, image string) {
	d := r.unversionedWorker("worker", quickHeartbeats)
	d.Spec.Template.Spec.Containers[0].Image = image
	require.NoError(r, r.Kube.Create(r.Context(), d))
	fresh := r.awaitHeartbeat("its slots", func(h temporal.Heartbeat) bool { return h.Activity.Total > 0 })
	require.True(r, fresh.SDK.OvercountsSlots())
	require.Zero(r, fresh.Activity.Used)
	shows := func(total int64) func(temporal.Heartbeat) bool {
		return func(h temporal.Heartbeat) bool { return h.Activity.Used == 1 && h.Activity.Total == total }
	}
	r.Start(model.Workflow{Queue: "jobs"})
	r.awaitHeartbeat("the false slot", shows(fresh.Activity.Total+1))
	r.Start(model.Workflow{Queue: "jobs", Duration: 10 * time.Minute})
	r.awaitHeartbeat("the true slot", shows(fresh.Activity.Total))
}
