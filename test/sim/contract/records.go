package contract

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// records: the server fills in each field that Neaptide reads. Its API has some that it leaves empty.
func records(r Rig) {
	began := time.Now()
	sinceBegan := func(what string, at time.Time) { require.WithinRange(r, at, began, time.Now(), what) }
	r.register("v1", 1)
	r.register("v2", 1)
	r.register("v3", 1)
	r.route(temporal.Route{BuildID: "v1"})
	r.route(temporal.Route{BuildID: "v2"})
	r.route(temporal.Route{BuildID: "v1"})
	unused := r.record().Versions["v3"]
	require.Equal(r, temporal.Version{Status: temporal.Inactive, CreatedAt: unused.CreatedAt}, unused)

	for _, percent := range []int32{10, 20} {
		r.Pause()
		before := time.Now()
		r.route(temporal.Route{Ramp: true, BuildID: "v3", Percent: percent})
		require.WithinRange(r, r.record().Routing.RampChangedAt, before, time.Now())
		r.await("the queue to show the change", func() bool { return !r.queue().RoutedAt.Before(before) })
	}
	routing := r.record().Routing
	require.Equal(r, temporal.Routing{Current: "v1", Ramping: "v3", Percent: 20, RampChangedAt: routing.RampChangedAt, CurrentChangedAt: routing.CurrentChangedAt, LastModifier: "test"}, routing)
	must(r, func() ([]byte, error) { return r.Temporal.SetManager(r.Context(), r.change(), "test") })
	require.Equal(r, "test", r.record().Routing.Manager)

	v1 := r.version("v1")
	require.Equal(r, temporal.Current, v1.Status)
	sinceBegan("the version's creation", v1.CreatedAt)
	summaries := r.record().Versions
	require.True(r, summaries["v1"].WasCurrent && summaries["v2"].WasCurrent && !summaries["v3"].WasCurrent)
	sinceBegan("Current's creation", summaries["v1"].CreatedAt)
	require.True(r, r.version("v3").CreatedAt.After(summaries["v1"].CreatedAt))
	require.Equal(r, temporal.NotRegistered, r.version("v4").Status)
	r.await("v2 to be drained", func() bool { return r.record().Versions["v2"].Status == temporal.Drained })
	sinceBegan("the drainage", r.record().Versions["v2"].DrainedAt)

	r.Start(model.Workflow{Queue: "jobs", BuildID: "v2", Duration: time.Second})
	var worker temporal.Heartbeat
	r.await("a heartbeat to count the task", func() bool {
		return r.heartbeat(func(h temporal.Heartbeat) bool { worker = h; return h.BuildID == "v2" && h.Tasks > 0 && h.NewTasks > 0 })
	})
	require.Equal(r, "jobs", worker.TaskQueue)
	require.NotEmpty(r, worker.Key)
	require.NotEmpty(r, worker.Host)
	require.Positive(r, worker.Interval)
	require.Positive(r, worker.Activity.Total)
	sinceBegan("the worker's start", worker.StartedAt)
	sinceBegan("its heartbeat", worker.SentAt)
	r.await("its poller to have its identity", func() bool {
		for _, p := range r.queue().Pollers {
			if p.Identity == worker.Identity && p.BuildID == "v2" && p.DeploymentName == r.DeploymentName && p.LastAccess.After(began) {
				return true
			}
		}
		return false
	})
}
