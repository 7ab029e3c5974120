package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func TestUpAtOnceAndDownAfterTheWindow(t *testing.T) {
	s := newScene()
	for i, step := range []struct {
		after   time.Duration
		backlog int64
		pods    int32
	}{
		{0, 5, 1},
		{time.Second, 50, 10},
		{time.Minute, 25, 10},
		{59 * time.Second, 5, 10},
		{time.Second, 5, 5},
		{time.Minute, 5, 1},
		{time.Second, 50, 10},
		{time.Second, 0, 0}, // The window does not delay zero.
		{time.Second, 5, 1},
	} {
		s.pass(step.after)
		s.jobs().Backlog = step.backlog
		require.Equal(t, step.pods, s.wanted(t), "step %d", i)
	}
}

func TestNewScalerKeepsThePodsItFindsForOneWindow(t *testing.T) {
	s := newScene()
	s.pods(1, 1, 1000)
	s.pods(5, 0, 1000)
	s.mark()
	require.EqualValues(t, 6, s.wanted(t))
	s.pass(s.ScaleDownWindow)
	require.EqualValues(t, 1, s.wanted(t))
}

func TestDoubtAddsNoPods(t *testing.T) {
	s := newScene()
	s.jobs().Backlog = 1
	require.EqualValues(t, 1, s.wanted(t))

	s.pods(8, 0, 1000) // Pods of a crash loop, which Temporal still lists.
	s.jobs().LastDispatch, s.jobs().LastSurge = s.now, s.now
	require.EqualValues(t, 1, s.wanted(t))
}

func TestUnknownIsNeverZero(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*scene)
		want  error
	}{
		"backlog failed":          {func(s *scene) { s.Seen.Backlogs.Err = errDown }, errDown},
		"backlog failed, a floor": {func(s *scene) { s.Seen.Backlogs.Err, s.Floor = errDown, 1 }, errDown},
		"backlog never read":      {func(s *scene) { s.Seen.Backlogs = evidence.Coverage{} }, evidence.ErrPending},
		"backlog stale":           {func(s *scene) { s.now = s.now.Add(time.Minute) }, evidence.ErrPending},
		"pollers failed":          {func(s *scene) { s.Seen.Pollers.Err = errDown }, errDown},
		"heartbeats never read":   {func(s *scene) { s.Seen.Workers = evidence.Coverage{} }, evidence.ErrPending},
		"heartbeats failed":       {func(s *scene) { s.pods(1, 0, 10); s.Seen.Workers.Err = errDown }, errDown},
		"heartbeats were listed before the last dispatch": {func(s *scene) {
			s.Seen.Workers.Until, s.jobs().LastDispatch = s.ago(2*time.Second), s.ago(time.Second)
		}, evidence.ErrPending},
		"workflows of silent pollers failed": {func(s *scene) { s.pollers(1, 0); s.Seen.OpenWorkflows.Err = errDown }, errDown},
		"workflows of a lost record failed":  {func(s *scene) { s.Version.Status, s.Seen.OpenWorkflows.Err = temporal.NotRegistered, errDown }, errDown},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.given(s)
			_, err := s.decide()
			require.ErrorIs(t, err, c.want)
		})
	}
}

func TestPartialEvidenceGrowsButNeverShrinks(t *testing.T) {
	s := newScene()
	for i, step := range []struct {
		backlog int64
		pods    int32
	}{{1, 1}, {50, 10}, {1, 10}, {100, 20}} {
		s.pass(time.Hour)
		s.Seen.Workers.Err, s.jobs().Backlog = errDown, step.backlog
		require.Equal(t, step.pods, s.wanted(t), "step %d", i)
	}
}

func TestSleepingVersionNeedsNoVisibility(t *testing.T) {
	s := newScene()
	s.Seen.Workers.Err, s.Seen.OpenWorkflows.Err = errDown, errDown
	require.Zero(t, s.wanted(t))
}
