package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestRateLimitedQueueGetsThePodsThatCanStartTasks(t *testing.T) {
	limited := func(limit, dispatched float64, age time.Duration, change func(*scene)) func(*scene) {
		return func(s *scene) {
			q := s.jobs()
			q.Stats, q.RateLimit, q.TotalDispatchRate = temporal.Stats{Backlog: 150, BacklogAge: age, DispatchRate: dispatched}, limit, dispatched
			change(s)
		}
	}
	onePod := func(s *scene) { s.pods(1, 0, 1000); s.Workers[0].Interval = 0 }
	full := func(s *scene) { s.pods(1, 2, 0); s.Workers[0].Activity.NotPolling = true }
	checkRules(t, []rule{
		{"at zero", limited(1, 0, time.Hour, func(*scene) {}), 1, ReasonRateLimited},
		{"before the rate can show", limited(1, 0.3, 15*time.Second, onePod), 1, ReasonRateLimited},
		{"at the least that one worker was seen to get", limited(1, 0.59, time.Minute, onePod), 1, ReasonRateLimited},
		{"at half of that, from a busy server", limited(1, 0.31, time.Minute, onePod), 1, ReasonRateLimited},
		{"a stopped queue", limited(1e-45, 0, time.Minute, onePod), 1, ReasonRateLimited},
		{"far below the limit", limited(1, 0.1, time.Minute, full), 7, ReasonBacklogAge},
		{"near it, with no free slot", limited(1, 0.8, time.Minute, full), 2, ReasonBacklogAge},
		{"under a limit that is no obstacle", limited(1000, 5, 15*time.Second, onePod), 31, ReasonBacklogAge},
	})
}

func TestWorkerThatHasStoppedPollingIsNoCapacity(t *testing.T) {
	for name, stop := range map[string]func(*scene){
		"by its heartbeat": func(s *scene) { s.pollers(1, time.Second); s.Workers[0].Activity.NotPolling = true },
		"by its last poll": func(s *scene) { s.pollers(1, 2*time.Minute) },
	} {
		s := newScene()
		s.pods(1, 0, 1000)
		s.jobs().Stats = temporal.Stats{Backlog: 1, BacklogAge: 20 * time.Second}
		stop(s)
		d, err := s.decide()
		require.NoError(t, err)
		require.EqualValues(t, 2, d.Pods, name)
		require.Contains(t, d.Message, "yet do not poll: 1", name)
	}
}

func TestLimitThatShowsWithTheFirstPollEndsTheWakesPeak(t *testing.T) {
	s := newScene()
	s.jobs().Backlog = 150
	require.EqualValues(t, 30, s.wanted(t))
	s.pass(5 * time.Second)
	s.pods(1, 0, 1000)
	s.jobs().RateLimit = 1
	require.EqualValues(t, 1, s.wanted(t))
}
