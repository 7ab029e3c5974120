package policy

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	epoch   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	errDown = errors.New("the read failed")
)

// scene is a Current version that has been watched for a day, with one quiet
// activity queue and no workers.
type scene struct {
	Sample
	Settings
	now     time.Time
	history History
}

func newScene() *scene {
	s := &scene{now: epoch, Settings: Defaults()}
	s.WatchedSince = s.ago(24 * time.Hour)
	s.Version = Version{Status: Current, CreatedAt: s.ago(48 * time.Hour), WasCurrent: true}
	s.Queues = []Queue{{QueueID: QueueID{"jobs", Activity}}}
	s.pass(0)
	return s
}

func (s *scene) ago(d time.Duration) time.Time { return s.now.Add(-d) }

func (s *scene) jobs() *Queue { return &s.Queues[0] }

// pass moves the clock, with reads that succeed and workers that go on sending heartbeats.
func (s *scene) pass(d time.Duration) {
	s.now = s.now.Add(d)
	fresh := Reading{At: s.now, Expires: s.now.Add(20 * time.Second)}
	s.VersionRead, s.PollersRead, s.WorkersRead, s.OpenWorkflowsRead = fresh, fresh, fresh, fresh
	for i := range s.Workers {
		s.Workers[i].HeartbeatAt = s.Workers[i].HeartbeatAt.Add(d)
	}
}

func podName(n int) string { return fmt.Sprintf("orders-%d-7d9c8b6f5d-x2v4z", n) }

// pods adds pods of one worker each, whose heartbeats are a second old.
func (s *scene) pods(n int, used, total int64) {
	for range n {
		host := podName(len(s.Workers))
		s.Workers = append(s.Workers, Worker{
			Key: host, Identity: "1@" + host, Host: host, Process: "1", TaskQueue: "jobs",
			StartedAt: s.ago(time.Hour), HeartbeatAt: s.ago(time.Second), Interval: time.Minute,
			Activity: Slots{used, total},
		})
	}
}

// pollers lists a poller for each of the first n pods.
func (s *scene) pollers(n int, age time.Duration) {
	for i := range n {
		s.jobs().Pollers = append(s.jobs().Pollers, Poller{Identity: "1@" + podName(i), LastAccess: s.ago(age)})
	}
}

func (s *scene) decide() (d Decision, err error) {
	d, s.history, err = Decide(s.now, s.Sample, s.Settings, s.history)
	return d, err
}

func (s *scene) wanted(t require.TestingT) int32 {
	d, err := s.decide()
	require.NoError(t, err)
	return d.Pods
}

type rule struct {
	name   string
	given  func(*scene)
	pods   int32
	reason Reason
}

// checkRules turns the scale-down window off, so that one rule alone sets the size.
func checkRules(t *testing.T, rules []rule) {
	t.Helper()
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			s := newScene()
			s.ScaleDownWindow = 0
			r.given(s)
			d, err := s.decide()
			require.NoError(t, err)
			require.Equal(t, r.pods, d.Pods, d.Message)
			require.Equal(t, r.reason, d.Reason, d.Message)
		})
	}
}
