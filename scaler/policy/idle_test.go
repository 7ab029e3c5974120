package policy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func (s *scene) unversioned() {
	s.Subject, s.Version = temporal.Subject{TaskQueues: []string{"jobs"}}, evidence.Version{Status: temporal.Unversioned}
}

func TestZeroNeverDeniesWaitingWork(t *testing.T) {
	neverRegistered := func(s *scene) {
		s.jobs().Backlog = 12
		s.Version, s.Declared, s.Queues, s.RolloutTarget = evidence.Version{Status: temporal.NotRegistered}, s.Queues, nil, TargetNever
	}
	for name, c := range map[string]struct {
		given   func(*scene)
		pods    int32
		reason  Reason
		message string
	}{
		"below the threshold": {
			func(s *scene) { s.ActivationTargetQueueSize, s.jobs().Backlog = 1, 1 },
			0, ReasonBelowActivation, "waiting tasks: 1, but only more than the activationTargetQueueSize of 1",
		},
		"never registered": {neverRegistered, 0, ReasonNotRegistered, `"jobs" has waiting tasks (12), but the version was never registered`},
		"and a target":     {func(s *scene) { neverRegistered(s); s.RolloutTarget = TargetAlways }, 1, ReasonRolloutTarget, "never registered"},
	} {
		s := newScene()
		c.given(s)
		d, err := s.decide()
		require.NoError(t, err)
		require.Equal(t, c.pods, d.Pods, name)
		require.Equal(t, c.reason, d.Reason, name)
		require.Contains(t, d.Message, c.message, name)
		require.Equal(t, Work{Reason: ReasonIdle}, d.Work, name)
	}
}

func TestKeysOfKEDAKeepTheirMeaning(t *testing.T) {
	checkRules(t, []rule{
		{"no version has no rollout floor", (*scene).unversioned, 0, ReasonIdle},
		{"the threshold is only for waking", func(s *scene) {
			s.TargetQueueSize, s.ActivationTargetQueueSize, s.jobs().Stats = 2, 10, temporal.Stats{Backlog: 8, DispatchRate: 1}
		}, 4, ReasonBacklog},
		{"running workflows, if asked for", func(s *scene) {
			s.IncludeRunningWorkflowCount, s.RunningWorkflows = true, evidence.Count{Open: 3, Seen: s.Seen.Backlogs}
		}, 1, ReasonOpenWorkflows},
		{"a type of task that another Deployment serves", func(s *scene) {
			s.unversioned()
			s.pods(1, 0, 10)
			s.QueueTypes = []temporal.QueueType{temporal.Activity}
			s.Queues = append(s.Queues, evidence.Queue{QueueID: temporal.QueueID{Name: "jobs", Type: temporal.Workflow}, LastDispatch: s.now})
		}, 0, ReasonIdle},
	})

	s := newScene()
	s.IncludeRunningWorkflowCount, s.RunningWorkflows.Seen.Err = true, errDown
	_, err := s.decide()
	require.ErrorIs(t, err, errDown)
}

func TestCountingAllVersionsIsSaidWhereItMayBeAMistake(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*scene)
		said  bool
	}{
		"the ScaledObject cannot be read": {func(*scene) {}, true},
		"it can":                          {func(s *scene) { s.Pool.State = evidence.PoolRead }, false},
		"the trigger says so":             {func(s *scene) { s.SelectAllActive = true }, false},
		"the queue has no versions":       {func(s *scene) { s.jobs().Versioned = false }, false},
	} {
		s := newScene()
		s.unversioned()
		s.jobs().Versioned = true
		c.given(s)
		d, err := s.decide()
		require.NoError(t, err)
		require.Equal(t, c.said, d.Message != "no task is waiting or running", "%s: %s", name, d.Message)
	}
}
