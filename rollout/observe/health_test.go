package observe

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// busyNamespace has 1,000 workflows on the queue "callers", of which 200 are open, among many more of others.
type busyNamespace struct{ connection.Temporal }

func (busyNamespace) CountOutcomes(_ context.Context, cohort temporal.Cohort) (temporal.Outcomes, error) {
	if slices.Contains(cohort.TaskQueues, "callers") {
		return temporal.Outcomes{Started: 1000, Open: 200}, nil
	}
	return map[string]temporal.Outcomes{"v1": {Started: 90}, "v2": {Started: 10}}[cohort.BuildID], nil
}

func (busyNamespace) CountStuck(context.Context, string, []string) (map[string]int64, error) {
	return nil, temporal.ErrUnsupported
}

func (busyNamespace) FindRetries(_ context.Context, cohort temporal.Cohort, _ []string) (temporal.Retries, error) {
	found := temporal.Retries{Examined: 50, ByBuild: map[string]int64{"v2": 1}, TaskQueues: []string{"callers"}}
	if slices.Contains(cohort.TaskQueues, "callers") {
		found.ByBuild = map[string]int64{"v2": 48, "v1": 2}
	}
	return found, nil
}

var ramp = plan.Comparison{Subject: temporal.Cohort{BuildID: "v2"}, Baseline: temporal.Cohort{BuildID: "v1"}, Share: 0.2, SideBySide: true}

func TestActivityOnlyBuildIsJudgedByTheWorkflowsThatCallIt(t *testing.T) {
	health, err := temporalReader{client: busyNamespace{}}.health(t.Context(), ramp, []temporal.QueueID{{Name: "mail", Type: temporal.Activity}})
	require.NoError(t, err)
	require.Equal(t, plan.Health{
		Subject: plan.Record{Retrying: plan.Tally{Bad: 48, All: 50}}, Baseline: plan.Record{Retrying: plan.Tally{Bad: 2, All: 200}},
	}, health)
}

func TestHealthKeepsItsOutcomesWhereStuckWorkflowsCannotBeCounted(t *testing.T) {
	health, err := temporalReader{client: busyNamespace{}}.health(t.Context(), ramp, []temporal.QueueID{jobs})
	require.NoError(t, err)
	require.Equal(t, []int64{10, 90}, []int64{health.Subject.Started, health.Baseline.Started})
	require.ErrorIs(t, health.StuckErr, temporal.ErrUnsupported)
}

func TestBuildIsNotExcusedByItsOwnEarlierFailures(t *testing.T) {
	for again, excused := range map[bool]int64{false: 50, true: 2} {
		watch := plan.Comparison{Subject: ramp.Subject, Baseline: ramp.Baseline, Share: 1, FirstLook: true, Again: again}
		health, err := temporalReader{client: busyNamespace{}}.health(t.Context(), watch, []temporal.QueueID{{Name: "mail", Type: temporal.Activity}})
		require.NoError(t, err)
		require.Equal(t, excused, health.Baseline.Retrying.Bad)
	}
}
