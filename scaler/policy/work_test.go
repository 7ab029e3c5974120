package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestWorkLeavesOutFloorsAndLoadLeavesOutHistory(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*scene)
		pods  int32
		work  Work
		load  int32
	}{
		"idle":               {func(*scene) {}, 0, Work{0, ReasonIdle}, 0},
		"a floor":            {func(s *scene) { s.Floor = 4 }, 4, Work{0, ReasonIdle}, 0},
		"a target":           {func(s *scene) { s.Version.Status, s.MinCount = temporal.Ramping, 3 }, 3, Work{0, ReasonIdle}, 0},
		"work under a floor": {func(s *scene) { s.Floor, s.jobs().Backlog = 4, 10 }, 4, Work{2, ReasonBacklog}, 2},
		"work under a gang":  {func(s *scene) { s.MinCount = 3; s.pods(1, 1, 1000) }, 3, Work{1, ReasonBusyPods}, 1},
		"recent tasks":       {func(s *scene) { s.jobs().AddRate = 1 }, 1, Work{1, ReasonRecentTasks}, 0},
		"a missing queue":    {func(s *scene) { s.Floor, s.Queues = 4, nil }, 4, Work{1, ReasonRegisteringQueues}, 0},
		"the window": {func(s *scene) {
			s.jobs().Backlog = 25
			s.wanted(t)
			s.pass(time.Second)
			s.jobs().Backlog = 5
		}, 5, Work{5, ReasonScaleDownWindow}, 1},
		"a floor in the last answer is not held as work": {func(s *scene) {
			s.Floor, s.jobs().Backlog = 8, 10
			s.wanted(t)
			s.Seen.Workers.Err, s.jobs().Backlog = errDown, 5
		}, 8, Work{2, ReasonPartialEvidence}, 1},
		"unknown work under a floor is not idle": {func(s *scene) {
			s.Floor = 8
			s.wanted(t)
			s.Seen.Pollers.Err = errDown
		}, 8, Work{1, ReasonPartialEvidence}, 0},
	} {
		s := newScene()
		c.given(s)
		d, err := s.decide()
		require.NoError(t, err, name)
		require.Equal(t, c.pods, d.Pods, name)
		require.Equal(t, c.work, d.Work, name)
		require.Equal(t, c.load, d.Load, name)
	}
}
