package contract

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

func (r Rig) cohort(buildID string) temporal.Cohort {
	return temporal.Cohort{DeploymentName: r.DeploymentName, BuildID: buildID, TaskQueues: []string{"jobs"}}
}

func (r Rig) outcomes(cohort temporal.Cohort) temporal.Outcomes {
	return must(r, func() (temporal.Outcomes, error) { return r.Temporal.CountOutcomes(r.Context(), cohort) })
}

// retries: a workflow whose activity keeps failing stays open, counts once against that build, and ends once it is moved to another.
func retries(r Rig) {
	r.register("v1", 1, "--fail-activities")
	r.register("v2", 1)
	r.route(temporal.Route{BuildID: "v1"})
	require.WithinDuration(r, time.Now(), r.record().Routing.CurrentChangedAt, time.Minute)
	r.await("the queue to have an owner", func() bool { return r.queue().Owner == r.DeploymentName })
	r.Start(model.Workflow{Queue: "jobs"})
	find := func(activityQueue string) temporal.Retries {
		return must(r, func() (temporal.Retries, error) {
			return r.Temporal.FindRetries(r.Context(), temporal.Cohort{DeploymentName: r.DeploymentName, AnyVersion: true}, []string{activityQueue})
		})
	}
	r.await("the retries to show", func() bool { return find("jobs").ByBuild["v1"] == 1 })
	require.Equal(r, temporal.Retries{Examined: 1, ByBuild: map[string]int64{"v1": 1}, TaskQueues: []string{"jobs"}}, find("jobs"))
	require.Empty(r, find("mail").ByBuild)
	require.Equal(r, temporal.Outcomes{Started: 1, Open: 1}, r.outcomes(r.cohort("v1")))

	r.override(r.pinned("v1")[0], "v2")
	r.await("v2 to finish it", func() bool { return r.outcomes(r.cohort("v2")).Completed == 1 })
	for want, cohort := range map[int64]func(*temporal.Cohort){
		0: func(c *temporal.Cohort) { c.ClosedWithin = time.Millisecond },
		1: func(c *temporal.Cohort) { c.ClosedWithin, c.Until = time.Hour, time.Now().Add(time.Second) },
	} {
		c := r.cohort("v2")
		cohort(&c)
		require.Equal(r, want, r.outcomes(c).Started)
	}
}

func (r Rig) pinned(buildID string) []temporal.Run {
	return must(r, func() ([]temporal.Run, error) { return r.Temporal.ListPinned(r.Context(), r.cohort(buildID)) })
}

func (r Rig) override(run temporal.Run, buildID string) {
	must(r, func() (bool, error) {
		return true, r.Temporal.SetOverride(r.Context(), r.change(), temporal.Override{Run: run, BuildID: buildID})
	})
}

// overrides: a waiting workflow counts for its new build at once, and goes back if its override is lifted before it has run there.
func overrides(r Rig) {
	r.register("v1", 1)
	r.register("v2", 1)
	r.route(temporal.Route{BuildID: "v1"})
	r.Start(model.Workflow{Queue: "jobs", Waits: true})
	r.await("it to be pinned", func() bool { return len(r.pinned("v1")) == 1 })
	r.throughout(2*time.Second, "it waits", func() bool { return len(r.pinned("v1")) == 1 })
	run := r.pinned("v1")[0]
	r.override(run, "v2")
	r.await("it to count for v2", func() bool { return len(r.pinned("v1")) == 0 && len(r.pinned("v2")) == 1 })
	require.Equal(r, temporal.MovedPage{Waiting: 1}, must(r, func() (temporal.MovedPage, error) {
		moved := temporal.Moved{DeploymentName: r.DeploymentName, BuildID: "v2", From: []string{"v0", "v1"}, StartedBefore: time.Now()}
		return r.Temporal.ListMoved(r.Context(), moved, nil)
	}))
	r.override(run, "")
	r.await("it to be back", func() bool { return len(r.pinned("v1")) == 1 })
}
