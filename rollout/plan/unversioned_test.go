package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func beforeVersioning(t *testing.T, fleet func(*Service), edits ...func(*v1alpha1.WorkerRolloutSpec)) *world {
	w := newWorld(t, edits...)
	w.Builds, w.Routing.Current, w.editService = nil, "", fleet
	return w
}

func wakesUnversioned(s *Service) { s.Wakers = Wakers{{TaskQueues: []string{jobs.Name, mail.Name}}} }

func TestFirstBuildRampsOnlyAgainstUnversionedWorkers(t *testing.T) {
	for name, c := range map[string]struct {
		fleet   func(*Service)
		ramping string
	}{
		"that have completed workflows": {func(s *Service) { s.ServedBefore = []string{jobs.Name, mail.Name} }, "v2"},
		"that a ScaledObject wakes":     {wakesUnversioned, "v2"},
		"on one queue of two":           {func(s *Service) { s.Wakers = Wakers{{TaskQueues: []string{mail.Name}}} }, ""},
		"that are versioned":            {func(s *Service) { s.Wakers = Wakers{{DeploymentName: "other", BuildID: "b"}} }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := beforeVersioning(t, c.fleet, ramp(10))
			w.deploy("v2")
			require.Equal(t, c.ramping, w.Routing.Ramping)
			require.Equal(t, c.ramping == "", w.Routing.Current == "v2")
		})
	}
}

func TestRollbackReturnsToUnversionedWorkersUntilARetry(t *testing.T) {
	w := beforeVersioning(t, wakesUnversioned)
	w.deploy("v2")
	require.Equal(t, "v2", w.Routing.Current)
	require.True(t, w.control(v1alpha1.ControlRollback, v1alpha1.Unversioned).Accepted)
	w.run(time.Hour)
	w.requireReport(Stalled, v1alpha1.ReasonRolledBack)
	require.Empty(t, w.Routing.Current)
	require.Equal(t, v1alpha1.OutcomeRolledBack, w.plan.Report.History[0].Outcome)

	require.True(t, w.control(v1alpha1.ControlRetry, "v2").Accepted)
	w.requireReport(Ready, v1alpha1.ReasonLive)
}

func TestRollbackToUnversionedWorkersThatHaveGoneIsRefused(t *testing.T) {
	w := beforeVersioning(t, func(*Service) {})
	w.deploy("v2")
	require.Contains(t, w.control(v1alpha1.ControlRollback, v1alpha1.Unversioned).Message, "no unversioned worker polls")
	w.editService, w.serviceErr = wakesUnversioned, errDown
	require.Contains(t, w.control(v1alpha1.ControlRollback, v1alpha1.Unversioned).Message, errDown.Error())
	require.Equal(t, "v2", w.Routing.Current)
}
