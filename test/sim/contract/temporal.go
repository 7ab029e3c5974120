package contract

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

func must[T any](r Rig, read func() (T, error)) (value T) {
	r.Helper()
	r.await("Temporal to answer", func() bool {
		var err error
		if value, err = read(); err != nil {
			r.Log(err)
		}
		return err == nil
	})
	return value
}

// register runs a build until it has polled so many queues. It reads no statistics, which would fill their cache.
func (r Rig) register(buildID string, queues int, args ...string) {
	r.run(buildID, 1, args...)
	r.await(buildID+" to poll", func() bool {
		service, _ := r.Temporal.ReadService(r.Context(), r.DeploymentName, "", buildID)
		return len(service.TargetQueues) == 3*queues
	})
}

func (r Rig) change() rollout.Change {
	return rollout.Change{DeploymentName: r.DeploymentName, Identity: "test"}
}

func (r Rig) route(route plan.Route) {
	must(r, func() ([]byte, error) { return r.Temporal.SetRoute(r.Context(), r.change(), route) })
}

func (r Rig) record() rollout.Deployment {
	return must(r, func() (rollout.Deployment, error) { return r.Temporal.ReadDeployment(r.Context(), r.DeploymentName) })
}

func (r Rig) version(buildID string) scaler.VersionReport {
	return must(r, func() (scaler.VersionReport, error) {
		return r.Temporal.ReadVersion(r.Context(), r.DeploymentName, buildID)
	})
}

func (r Rig) stats(buildID, queue string) policy.Stats {
	return r.version(buildID).Queues[policy.QueueID{Name: queue, Type: policy.Workflow}]
}

func (r Rig) queue() scaler.QueueReport {
	return must(r, func() (scaler.QueueReport, error) {
		return r.Temporal.ReadQueue(r.Context(), policy.QueueID{Name: "jobs", Type: policy.Workflow})
	})
}

func (r Rig) heartbeat(match func(scaler.Heartbeat) bool) bool {
	return slices.ContainsFunc(must(r, func() ([]scaler.Heartbeat, error) { return r.Temporal.ListHeartbeats(r.Context(), r.DeploymentName) }), match)
}

// backlog: statistics are cached, Current gets all that is not pinned, and a ramp rounds both shares up.
func backlog(r Rig) {
	r.register("v1", 1)
	r.register("v2", 1)
	r.route(plan.Route{BuildID: "v1"})
	r.scale("v1", 0)
	r.scale("v2", 0)
	r.throughout(Timings.LongPoll+Timings.StatsCache, "open polls and the cache run out", func() bool { return r.record().Routing.Current == "v1" })

	began := time.Now()
	require.True(r, r.stats("v1", "jobs").Quiet())
	r.Start(model.Workflow{Queue: "jobs"})
	if stats := r.stats("v1", "jobs"); time.Since(began) < Timings.StatsCache {
		require.True(r, stats.Quiet(), "the cache hides a new task")
	}
	r.await("the task to show", func() bool { return r.stats("v1", "jobs").Backlog == 1 && r.queue().Sum.Backlog == 1 })
	require.Positive(r, r.stats("v1", "jobs").AddRate)
	require.True(r, r.stats("v2", "jobs").Quiet())

	r.route(plan.Route{Ramp: true, BuildID: "v2", Percent: 10})
	r.await("one task to show on both", func() bool { return r.stats("v2", "jobs").Backlog == 1 && r.stats("v1", "jobs").Backlog == 1 })
	r.await("the rate to end, and the age to stay", func() bool {
		stats := r.stats("v1", "jobs")
		return stats.AddRate == 0 && stats.BacklogAge > 20*time.Second
	})
}

// lingering: a busy slot shows late, and a worker's pollers and heartbeat outlive it.
func lingering(r Rig) {
	began := time.Now()
	r.register("v1", 1)
	r.route(plan.Route{BuildID: "v1"})
	r.Start(model.Workflow{Queue: "jobs", Duration: 10 * time.Minute})
	busy := func(h scaler.Heartbeat) bool { return h.Activity.Used == 1 }
	r.await("a heartbeat to show the task", func() bool { return r.heartbeat(busy) })
	require.Greater(r, time.Since(began), 55*time.Second)
	require.True(r, r.stats("v1", "jobs").Quiet(), "the statistics have forgotten it")

	r.scale("v1", 0)
	require.NotEmpty(r, r.queue().Pollers)
	r.await("the pollers to go", func() bool { return len(r.queue().Pollers) == 0 })
	require.True(r, r.heartbeat(func(h scaler.Heartbeat) bool { return h.Stopped }))
}

// routing: the guard sees only queues with work, and no dead workers. The token and the manager identity do hold.
func routing(r Rig) {
	r.register("v1", 2, "--queues=jobs,mail")
	r.register("v2", 1)
	r.scale("v2", 0)
	r.route(plan.Route{BuildID: "v1"})
	stale := r.change()
	stale.ConflictToken = r.record().ConflictToken
	r.route(plan.Route{BuildID: "v2"})
	_, err := r.Temporal.SetRoute(r.Context(), stale, plan.Route{BuildID: "v1"})
	require.ErrorContains(r, err, "conflict token")

	r.route(plan.Route{BuildID: "v1"})
	r.scale("v1", 0)
	r.Start(model.Workflow{Queue: "mail"})
	r.await("the task to show", func() bool { return r.stats("v1", "mail").Backlog > 0 })
	r.throughout(Timings.StatsCache+time.Second, "the guard's own cache runs out", func() bool { return r.stats("v1", "mail").Backlog > 0 })
	_, err = r.Temporal.SetRoute(r.Context(), r.change(), plan.Route{BuildID: "v2"})
	require.ErrorContains(r, err, "missing active task queues")
	r.route(plan.Route{BuildID: "v2", SkipGuard: true})

	must(r, func() ([]byte, error) { return r.Temporal.SetManager(r.Context(), r.change(), "other") })
	_, err = r.Temporal.SetRoute(r.Context(), r.change(), plan.Route{BuildID: "v1"})
	require.ErrorContains(r, err, "other")
}

// drainage: it waits for pinned workflows, but an override leaves a version drained, and free to be deleted under them.
// A summary that is out of date stays so, and does not stop the delete.
func drainage(r Rig) {
	is := func(status plan.Status) func() bool {
		return func() bool { return r.record().Versions["v1"].Status == status }
	}
	pinned := func() bool {
		return must(r, func() (plan.Work, error) { return r.Temporal.ReadWork(r.Context(), r.DeploymentName, "v1") }).PinnedWorkflows == 1
	}
	deleteVersion := func() error { return r.Temporal.DeleteVersion(r.Context(), r.change(), "v1", false) }
	r.register("v1", 1)
	r.register("v2", 1)
	r.route(plan.Route{BuildID: "v1"})
	signal := r.Start(model.Workflow{Queue: "jobs", Waits: true})
	r.await("the workflow to be pinned", pinned)
	require.Error(r, deleteVersion())

	r.route(plan.Route{BuildID: "v2"})
	r.await("v1 to drain", is(plan.Draining))
	r.throughout(2*Timings.DrainageCheck, "its workflow keeps it", is(plan.Draining))
	signal()
	r.await("v1 to be drained", is(plan.Drained))
	require.True(r, r.record().Versions["v1"].EverRouted)

	r.Start(model.Workflow{Queue: "jobs", Waits: true, BuildID: "v1"})
	r.await("the override to count", pinned)
	drained := r.record().Versions["v1"]
	require.Equal(r, plan.Drained, drained.Status)

	r.SpoilSummary("v1")
	r.await("the summary to fall back", is(plan.Draining))
	r.throughout(Timings.DrainageCheck+time.Second, "nothing corrects it", is(plan.Draining))
	require.Equal(r, drained, must(r, func() (plan.Version, error) { return r.Temporal.ReadRecord(r.Context(), r.DeploymentName, "v1") }))

	r.scale("v1", 0)
	require.ErrorContains(r, deleteVersion(), "pollers")
	r.await("the delete to pass", func() bool { return deleteVersion() == nil })
	require.NotContains(r, r.record().Versions, "v1")
	require.True(r, pinned())
}
