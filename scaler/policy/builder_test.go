package policy

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

var (
	epoch   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	errDown = errors.New("the read failed")
)

// scene is a Current version that has been watched for a day, with one quiet
// activity queue and no workers.
type scene struct {
	evidence.Sample
	Settings
	now     time.Time
	history History
}

func newScene() *scene {
	s := &scene{now: epoch, Settings: Defaults()}
	s.DeploymentName, s.BuildID = "orders", "v1"
	s.WatchedSince = s.ago(24 * time.Hour)
	s.Version = evidence.Version{Status: temporal.Current, CreatedAt: s.ago(48 * time.Hour), WasCurrent: true}
	s.Queues = []evidence.Queue{{QueueID: temporal.QueueID{Name: "jobs", Type: temporal.Activity}}}
	s.pass(0)
	return s
}

func (s *scene) ago(d time.Duration) time.Time { return s.now.Add(-d) }

func (s *scene) jobs() *evidence.Queue { return &s.Queues[0] }

// pass moves the clock, with reads that succeed and workers that go on sending heartbeats.
func (s *scene) pass(d time.Duration) {
	s.now = s.now.Add(d)
	fresh := evidence.Coverage{Until: s.now, Expires: s.now.Add(20 * time.Second)}
	s.Seen.Backlogs, s.Seen.Pollers, s.Seen.Workers, s.Seen.OpenWorkflows, s.Seen.Activities = fresh, fresh, fresh, fresh, fresh
	for i := range s.Workers {
		s.Workers[i].HeartbeatAt = s.Workers[i].HeartbeatAt.Add(d)
	}
}

func podName(n int) string { return fmt.Sprintf("orders-%d-7d9c8b6f5d-x2v4z", n) }

// pods adds pods of one worker each, whose heartbeats are a second old.
func (s *scene) pods(n int, used, total int64) {
	for range n {
		host := podName(len(s.Workers))
		s.Workers = append(s.Workers, evidence.Worker{
			Heartbeat: temporal.Heartbeat{
				Origin: temporal.Origin{Identity: "1@" + host, Host: host, Process: "1"},
				Key:    host, TaskQueue: "jobs", Interval: time.Minute, Activity: temporal.Slots{Used: used, Total: total},
			},
			UpSince: s.ago(time.Hour), HeartbeatAt: s.ago(time.Second),
		})
	}
}

// mark shows the pods of the workers in the cluster, with a deletion cost on the busy ones.
func (s *scene) mark() {
	s.Pool = evidence.Pool{State: evidence.PoolRead, Ordered: true, Replicas: int32(len(s.Workers))}
	for _, w := range s.Workers {
		pod := evidence.Pod{Name: w.Host, Ready: true}
		if w.Busy() {
			pod.Cost = 1000
		}
		s.Pool.Pods = append(s.Pool.Pods, pod)
	}
}

// pollers lists a poller for each of the first n pods.
func (s *scene) pollers(n int, age time.Duration) {
	for i := range n {
		s.jobs().Pollers = append(s.jobs().Pollers, evidence.Poller{Poller: temporal.Poller{Identity: "1@" + podName(i), LastAccess: s.ago(age)}})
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
