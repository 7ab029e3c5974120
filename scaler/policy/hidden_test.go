package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func (s *scene) runsActivity(pod int) {
	s.Activities = append(s.Activities, temporal.Origin{Identity: "1@" + podName(pod)})
}

// readyPods puts the first n pods in the cluster.
func (s *scene) readyPods(n int) {
	s.Pool = evidence.Pool{State: evidence.PoolRead, Ordered: true, Replicas: int32(n)}
	for i := range n {
		s.Pool.Pods = append(s.Pool.Pods, evidence.Pod{Name: podName(i), Ready: true})
	}
}

func TestFullPodsWithoutHeartbeatsAreAllKept(t *testing.T) {
	full := func(change func(*scene)) func(*scene) {
		return func(s *scene) { s.pollers(3, 4*time.Minute); change(s) }
	}
	checkRules(t, []rule{
		{"under open workflows", full(func(s *scene) { s.OpenWorkflows = 1 }), 3, ReasonNoHeartbeats},
		{"under another queue's workflow", full(func(s *scene) { s.runsActivity(2) }), 3, ReasonNoHeartbeats},
		{"where too many workflows are open to tell", full(func(s *scene) { s.Seen.Activities.Unsupported = true }), 3, ReasonNoHeartbeats},
		{"but not for someone else's activity", full(func(s *scene) { s.runsActivity(7) }), 0, ReasonIdle},
	})
}

func TestReadyPodsThatTemporalDoesNotListAreNotKnownIdle(t *testing.T) {
	unlisted := func(change func(*scene)) func(*scene) {
		return func(s *scene) { s.readyPods(3); change(s) }
	}
	checkRules(t, []rule{
		{"just after our start", unlisted(func(s *scene) { s.Seen.Workers.From = s.ago(time.Minute) }), 3, ReasonUnlistedPods},
		{"just after an outage", unlisted(func(s *scene) { s.Outage.To = s.ago(time.Minute) }), 3, ReasonUnlistedPods},
		{"just after a task, which a new pod may have taken", unlisted(func(s *scene) {
			s.pods(2, 0, 10)
			s.jobs().LastDispatch = s.ago(time.Minute)
		}), 3, ReasonUnlistedPods},
		{"while one runs an activity", unlisted(func(s *scene) { s.runsActivity(1) }), 3, ReasonUnlistedPods},
		{"while a worker that names no pod does", unlisted(func(s *scene) { s.Activities = []temporal.Origin{{Identity: "billing"}} }), 3, ReasonUnlistedPods},
		{"where too many workflows are open to tell", unlisted(func(s *scene) { s.Seen.Activities.Unsupported = true }), 3, ReasonUnlistedPods},
		{"but not for ever", unlisted(func(*scene) {}), 0, ReasonIdle},
		{"nor beside pods that send heartbeats", unlisted(func(s *scene) { s.pods(1, 0, 10); s.Seen.Activities.Unsupported = true }), 0, ReasonIdle},
		{"nor while they are not ready", func(s *scene) {
			s.readyPods(1)
			s.Pool.Pods[0].Ready, s.Seen.Workers.From = false, s.now
		}, 0, ReasonIdle},
		{"nor if a worker that names no pod accounts for them", func(s *scene) {
			s.readyPods(1)
			s.pods(1, 0, 10)
			s.Workers[0].Origin, s.Seen.Workers.From = temporal.Origin{Identity: "billing"}, s.now
		}, 0, ReasonIdle},
	})
}

func TestOldListOfPodsWakesNothing(t *testing.T) {
	s := newScene()
	require.Zero(t, s.wanted(t))
	s.readyPods(2)
	s.Seen.Activities.Unsupported = true
	require.Zero(t, s.wanted(t))
}

func TestOldListOfPodsBringsBackNoneThatWasStopped(t *testing.T) {
	s := newScene()
	s.pods(3, 0, 10)
	s.mark()
	require.Zero(t, s.wanted(t))
	s.Workers[0].Activity.Used, s.Workers[1].Stopped, s.Workers[2].Stopped, s.jobs().LastDispatch = 1, true, true, s.now
	require.EqualValues(t, 1, s.wanted(t))
}

func TestWithoutAClusterAnActivityShowsAPodThatTemporalDoesNotList(t *testing.T) {
	full := func(change func(*scene)) func(*scene) {
		return func(s *scene) {
			s.WatchedSince, s.Seen.Workers.From = s.ago(time.Minute), s.ago(time.Minute)
			s.runsActivity(3)
			s.runsActivity(4)
			s.OwnActivities = s.Activities
			change(s)
		}
	}
	checkRules(t, []rule{
		{"alone", full(func(*scene) {}), 2, ReasonUnlistedPods},
		{"beside pods that are heard", full(func(s *scene) { s.pods(3, 0, 10) }), 5, ReasonUnlistedPods},
		{"for as long as it runs", full(func(s *scene) { s.WatchedSince, s.Seen.Workers.From = s.ago(time.Hour), s.ago(time.Hour) }), 2, ReasonUnlistedPods},
		{"beside one that is listed by an old poll", full(func(s *scene) {
			s.jobs().Pollers = []evidence.Poller{{Poller: temporal.Poller{Identity: "1@" + podName(3), LastAccess: s.ago(4 * time.Minute)}}}
		}), 2, ReasonUnlistedPods},
		{"but not another version's", full(func(s *scene) { s.OwnActivities = nil }), 0, ReasonIdle},
	})
}

func TestWithoutAClusterANewScalerLetsNothingSleepBeforeItsSearchOrTheHeartbeats(t *testing.T) {
	s := newScene()
	s.Seen.Workers.From, s.Seen.Activities.Unsupported = s.ago(time.Minute), true
	_, err := s.decide()
	require.True(t, IsWait(err), err)
	s.Seen.Workers.From = s.ago(evidence.HeartbeatWait)
	require.Zero(t, s.wanted(t))
}

func TestNewScalerGivesNoNumberWhileTheClusterFails(t *testing.T) {
	s := newScene()
	s.pods(1, 1, 10)
	s.Pool.Failing, s.Seen.Backlogs.From = true, s.ago(time.Minute)
	_, err := s.decide()
	require.ErrorIs(t, err, errAwaitsPool)
	s.Seen.Backlogs.From = s.ago(evidence.HeartbeatWait)
	require.EqualValues(t, 1, s.wanted(t))
}

func TestPendingPoolDelaysSleepButNotAWake(t *testing.T) {
	s := newScene()
	s.Pool.State = evidence.PoolPending
	_, err := s.decide()
	require.ErrorIs(t, err, errAwaitsPool)
	s.jobs().Backlog = 1
	require.EqualValues(t, 1, s.wanted(t))
}

func TestSessionsHideWorkFromHeartbeats(t *testing.T) {
	sessions := func(change func(*scene)) func(*scene) {
		return func(s *scene) {
			s.pods(3, 0, 1000)
			s.Queues = append(s.Queues, evidence.Queue{QueueID: temporal.SessionQueueOf("jobs")})
			s.Queues[1].Pollers = []evidence.Poller{{Poller: temporal.Poller{Identity: "1@" + podName(0), LastAccess: s.now}}}
			change(s)
		}
	}
	checkRules(t, []rule{
		{"an open session", sessions(func(s *scene) { s.runsActivity(1); s.mark(); s.Pool.Pods[1].Cost = 1 }), 1, ReasonSessions},
		{"too many workflows to tell", sessions(func(s *scene) { s.Seen.Activities.Unsupported = true }), 3, ReasonSessions},
		{"a workflow that only waits", sessions(func(s *scene) { s.OpenWorkflows = 1 }), 0, ReasonIdle},
		{"a request for a session, under a trigger that names the queue", func(s *scene) {
			s.TaskQueues = []string{"jobs"}
			s.Queues = append(s.Queues, evidence.Queue{QueueID: temporal.SessionQueueOf("jobs"), Stats: temporal.Stats{Backlog: 1}})
		}, 1, ReasonBacklog},
	})
}
