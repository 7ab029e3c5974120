package contract

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

func must[T any](r Rig, read func() (T, error)) (value T) {
	r.Helper()
	r.await("an answer", func() bool {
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
		v, _ := r.Temporal.DescribeVersion(r.Context(), r.DeploymentName, buildID, temporal.WithoutStats)
		return len(v.Queues) == 3*queues
	})
}

func (r Rig) change() temporal.Change {
	return temporal.Change{DeploymentName: r.DeploymentName, Identity: "test"}
}

func (r Rig) route(route temporal.Route) {
	must(r, func() ([]byte, error) { return r.Temporal.SetRoute(r.Context(), r.change(), route) })
}

func (r Rig) record() temporal.Deployment {
	return must(r, func() (temporal.Deployment, error) {
		return r.Temporal.DescribeDeployment(r.Context(), r.DeploymentName)
	})
}

func (r Rig) version(buildID string) temporal.Version {
	return must(r, func() (temporal.Version, error) {
		return r.Temporal.DescribeVersion(r.Context(), r.DeploymentName, buildID, temporal.WithStats)
	})
}

func (r Rig) stats(buildID, queue string) temporal.Stats {
	return r.version(buildID).Queues[temporal.QueueID{Name: queue, Type: temporal.Workflow}]
}

func (r Rig) queue() temporal.Queue {
	return must(r, func() (temporal.Queue, error) {
		return r.Temporal.DescribeQueue(r.Context(), temporal.QueueID{Name: "jobs", Type: temporal.Workflow}, temporal.WithStats)
	})
}

func (r Rig) heartbeat(match func(temporal.Heartbeat) bool) bool {
	return slices.ContainsFunc(must(r, func() ([]temporal.Heartbeat, error) { return r.Temporal.ListHeartbeats(r.Context(), r.DeploymentName) }), match)
}

// backlog: statistics are cached, Current gets all that is not pinned, and a ramp rounds both shares up.
func backlog(r Rig) {
	r.register("v1", 1)
	r.register("v2", 1)
	r.route(temporal.Route{BuildID: "v1"})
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

	r.route(temporal.Route{Ramp: true, BuildID: "v2", Percent: 10})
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
	r.route(temporal.Route{BuildID: "v1"})
	r.Start(model.Workflow{Queue: "jobs", Duration: 10 * time.Minute})
	busy := func(h temporal.Heartbeat) bool { return h.Activity.Used == 1 }
	r.await("a heartbeat to show the task", func() bool { return r.heartbeat(busy) })
	require.Greater(r, time.Since(began), 55*time.Second)
	require.True(r, r.stats("v1", "jobs").Quiet(), "the statistics have forgotten it")

	r.scale("v1", 0)
	require.NotEmpty(r, r.queue().Pollers)
	r.await("the pollers to go", func() bool { return len(r.queue().Pollers) == 0 })
	require.True(r, r.heartbeat(func(h temporal.Heartbeat) bool { return h.Stopped }))
}

// routing: the guard sees only queues with work, and no dead workers. The token and the manager identity do hold.
func routing(r Rig) {
	r.register("v1", 2, "--queues=jobs,mail")
	r.register("v2", 1)
	r.scale("v2", 0)
	r.route(temporal.Route{BuildID: "v1"})
	stale := r.change()
	stale.ConflictToken = r.record().ConflictToken
	r.route(temporal.Route{BuildID: "v2"})
	_, err := r.Temporal.SetRoute(r.Context(), stale, temporal.Route{BuildID: "v1"})
	require.ErrorContains(r, err, "conflict token")

	r.route(temporal.Route{BuildID: "v1"})
	r.scale("v1", 0)
	r.Start(model.Workflow{Queue: "mail"})
	r.await("the task to show", func() bool { return r.stats("v1", "mail").Backlog > 0 })
	r.throughout(Timings.StatsCache+time.Second, "the guard's own cache runs out", func() bool { return r.stats("v1", "mail").Backlog > 0 })
	_, err = r.Temporal.SetRoute(r.Context(), r.change(), temporal.Route{BuildID: "v2"})
	require.ErrorContains(r, err, "missing active task queues")
	r.route(temporal.Route{BuildID: "v2", SkipGuard: true})

	must(r, func() ([]byte, error) { return r.Temporal.SetManager(r.Context(), r.change(), "other") })
	_, err = r.Temporal.SetRoute(r.Context(), r.change(), temporal.Route{BuildID: "v1"})
	require.ErrorContains(r, err, "other")
}

// drainage: it waits for pinned workflows, but an override leaves a version drained, and free to be deleted under them.
// A summary that is out of date stays so, and does not stop the delete.
func drainage(r Rig) {
	is := func(status temporal.Status) func() bool {
		return func() bool { return r.record().Versions["v1"].Status == status }
	}
	pinned := func() bool {
		return must(r, func() (int64, error) { return r.Temporal.CountPinnedWorkflows(r.Context(), r.DeploymentName, "v1") }) == 1
	}
	deleteVersion := func() error { return r.Temporal.DeleteVersion(r.Context(), r.change(), "v1", false) }
	r.register("v1", 1)
	r.register("v2", 1)
	r.route(temporal.Route{BuildID: "v1"})
	signal := r.Start(model.Workflow{Queue: "jobs", Waits: true})
	r.await("the workflow to be pinned", pinned)
	require.Error(r, deleteVersion())

	r.route(temporal.Route{BuildID: "v2"})
	r.await("v1 to drain", is(temporal.Draining))
	r.throughout(2*Timings.DrainageCheck, "its workflow keeps it", is(temporal.Draining))
	signal()
	r.await("v1 to be drained", is(temporal.Drained))
	require.True(r, r.record().Versions["v1"].EverRouted)

	r.Start(model.Workflow{Queue: "jobs", Waits: true, BuildID: "v1"})
	r.await("the override to count", pinned)
	drained := r.record().Versions["v1"]
	require.Equal(r, temporal.Drained, drained.Status)

	r.SpoilSummary("v1")
	r.await("the summary to fall back", is(temporal.Draining))
	r.throughout(Timings.DrainageCheck+time.Second, "nothing corrects it", is(temporal.Draining))
	own := r.version("v1")
	require.Equal(r, temporal.Drained, own.Status)
	require.Equal(r, drained.DrainedAt, own.DrainedAt)

	r.scale("v1", 0)
	require.ErrorContains(r, deleteVersion(), "pollers")
	r.await("the delete to pass", func() bool { return deleteVersion() == nil })
	require.NotContains(r, r.record().Versions, "v1")
	require.True(r, pinned())
}

// stuck: a workflow whose first task keeps failing counts against that build. It is not pinned, so another build can finish it.
func stuck(r Rig) {
	count := func() map[string]int64 {
		return must(r, func() (map[string]int64, error) {
			return r.Temporal.CountStuck(r.Context(), r.DeploymentName, []string{"jobs"})
		})
	}
	r.register("v1", 1, "--panic")
	r.register("v2", 1)
	r.route(temporal.Route{BuildID: "v1"})
	r.Start(model.Workflow{Queue: "jobs"})
	require.Empty(r, count(), "it takes several failures")
	r.await("the workflow to be reported", func() bool { return count()["v1"] == 1 })
	require.Zero(r, must(r, func() (int64, error) { return r.Temporal.CountPinnedWorkflows(r.Context(), r.DeploymentName, "v1") }))
	r.route(temporal.Route{BuildID: "v2"})
	r.await("v2 to finish it", func() bool { return len(count()) == 0 })
}
