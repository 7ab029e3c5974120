package policy

import (
	"testing"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func TestSleepNeedsEvidence(t *testing.T) {
	worker := func(used int64, heartbeatAge time.Duration, change func(*scene)) func(*scene) {
		return func(s *scene) {
			s.pods(1, used, 1000)
			s.pollers(1, heartbeatAge)
			s.Workers[0].HeartbeatAt = s.ago(heartbeatAge)
			change(s)
		}
	}
	asIs := func(*scene) {}
	dispatched := func(s *scene) { s.jobs().LastDispatch = s.ago(40 * time.Second) }
	checkRules(t, []rule{
		{"idle heartbeat from before the last dispatch", worker(0, 50*time.Second, dispatched), 1, ReasonAwaitingHeartbeat},
		{"idle heartbeat from after it", worker(0, 30*time.Second, dispatched), 0, ReasonIdle},
		{"our own start counts as a dispatch", worker(0, 30*time.Second, func(s *scene) { s.WatchedSince = s.ago(time.Second) }), 1, ReasonAwaitingHeartbeat},
		{"one missed heartbeat", worker(1, 119*time.Second, asIs), 1, ReasonBusyPods},
		{"a killed worker that is still listed", worker(1, 4*time.Minute, asIs), 0, ReasonIdle},
		{"a stopped worker", worker(1, time.Second, func(s *scene) { s.Workers[0].Stopped = true }), 0, ReasonIdle},
		{"sticky or eager tasks, which no queue shows", worker(0, 50*time.Second, func(s *scene) {
			s.Workers[0].LastWorked = s.Workers[0].HeartbeatAt
		}), 1, ReasonAwaitingHeartbeat},
		{"a waiting workflow beside an idle worker", worker(0, time.Second, func(s *scene) { s.OpenWorkflows = 9 }), 0, ReasonIdle},
		{"a waiting workflow beside a dead worker's poller", worker(0, 4*time.Minute, func(s *scene) { s.OpenWorkflows = 9 }), 0, ReasonIdle},
		{"a killed worker's last poll, before its next heartbeat was due", worker(1, 140*time.Second, func(s *scene) {
			s.jobs().Pollers[0].LastAccess, s.OpenWorkflows = s.ago(80*time.Second), 1
		}), 0, ReasonIdle},
		{"two heartbeats were lost, and it has polled since", worker(1, 140*time.Second, func(s *scene) {
			s.jobs().Pollers[0].LastAccess, s.OpenWorkflows = s.ago(20*time.Second), 1
		}), 1, ReasonNoHeartbeats},
		{"a waiting workflow with no worker", func(s *scene) { s.OpenWorkflows = 9 }, 0, ReasonIdle},
		{"every pod may have taken a task in a surge", func(s *scene) {
			s.pods(4, 0, 1000)
			s.jobs().LastDispatch, s.jobs().LastSurge = s.now, s.now
		}, 4, ReasonAwaitingHeartbeat},
		{"a steady trickle keeps every pod", func(s *scene) { s.pods(4, 0, 1000); s.jobs().LastDispatch = s.now }, 4, ReasonAwaitingHeartbeat},
	})
}

func TestWorkersWithoutHeartbeats(t *testing.T) {
	checkRules(t, []rule{
		{"open workflows keep them", func(s *scene) { s.pollers(3, time.Second); s.OpenWorkflows = 1 }, 3, ReasonNoHeartbeats},
		{"even if they are too full to poll", func(s *scene) { s.pollers(1, 3*time.Minute); s.OpenWorkflows = 1 }, 1, ReasonNoHeartbeats},
		{"no open workflows", func(s *scene) { s.pollers(3, time.Second) }, 0, ReasonIdle},
		{"a heartbeat may yet come", func(s *scene) {
			s.pollers(2, time.Second)
			s.jobs().LastDispatch = s.ago(time.Minute)
		}, 2, ReasonAwaitingHeartbeat},
	})
}

func TestDeletedRecordWakesForItsWorkflows(t *testing.T) {
	deleted := func(open int64) func(*scene) {
		return func(s *scene) {
			s.Version, s.Queues, s.OpenWorkflows = evidence.Version{Status: temporal.NotRegistered, Deleted: true}, nil, open
			s.WatchedSince = s.ago(time.Minute)
		}
	}
	checkRules(t, []rule{
		{"with pinned workflows", deleted(2), 1, ReasonPinnedWorkflows},
		{"without", deleted(0), 0, ReasonIdle},
	})
}

func TestFloors(t *testing.T) {
	candidate := func(change func(*scene)) func(*scene) {
		return func(s *scene) {
			s.MinCount = 3
			s.Version = evidence.Version{Status: temporal.Inactive, CreatedAt: s.ago(time.Minute), CurrentCreatedAt: s.ago(time.Hour)}
			change(s)
		}
	}
	unknown := func(watched time.Duration) func(*scene) {
		return candidate(func(s *scene) {
			s.Version, s.Queues, s.WatchedSince = evidence.Version{Status: temporal.NotRegistered}, nil, s.ago(watched)
		})
	}
	checkRules(t, []rule{
		{"fixed", func(s *scene) { s.Floor = 2 }, 2, ReasonFloor},
		{"below the gang", func(s *scene) { s.Floor, s.MinCount = 2, 3 }, 3, ReasonFloor},
		{"below demand", func(s *scene) { s.Floor, s.jobs().Backlog = 2, 20 }, 4, ReasonBacklog},
		{"auto: newer than Current", candidate(func(*scene) {}), 3, ReasonRolloutTarget},
		{"auto: drained by its gate", candidate(func(s *scene) { s.Version.Status = temporal.Drained }), 3, ReasonRolloutTarget},
		{"auto: ramping", candidate(func(s *scene) { s.Version.Status, s.TargetTimeout = temporal.Ramping, 0 }), 3, ReasonRolloutTarget},
		{"auto: older than Current", candidate(func(s *scene) { s.Version.CurrentCreatedAt = s.now }), 0, ReasonIdle},
		{"auto: was Current", candidate(func(s *scene) { s.Version.WasCurrent = true }), 0, ReasonIdle},
		{"auto: abandoned", candidate(func(s *scene) { s.TargetTimeout = time.Minute }), 0, ReasonIdle},
		{"auto: unknown to Temporal", unknown(time.Minute), 3, ReasonRolloutTarget},
		{"auto: unknown for too long", unknown(2 * time.Hour), 0, ReasonIdle},
		{"never", candidate(func(s *scene) { s.RolloutTarget = TargetNever }), 0, ReasonIdle},
		{"always: a rollback", func(s *scene) { s.RolloutTarget, s.Version.Status = TargetAlways, temporal.Drained }, 1, ReasonRolloutTarget},
		{"always: ends at Current", func(s *scene) { s.RolloutTarget = TargetAlways }, 0, ReasonIdle},
	})
}

func TestVersionRegistersItsQueuesBeforeItSleeps(t *testing.T) {
	grew := func(ago time.Duration) func(*scene) {
		return func(s *scene) { s.pods(1, 0, 10); s.QueuesGrewAt = s.ago(ago) }
	}
	checkRules(t, []rule{
		{"Current never polled", func(s *scene) { s.Queues = nil }, 1, ReasonRegisteringQueues},
		{"a declared queue is missing", func(s *scene) { s.AwaitTaskQueues = []string{"jobs", "mail"} }, 1, ReasonRegisteringQueues},
		{"an old version never had it", func(s *scene) { s.AwaitTaskQueues, s.Version.Status = []string{"mail"}, temporal.Drained }, 0, ReasonIdle},
		{"the set is still growing", grew(15 * time.Second), 1, ReasonRegisteringQueues},
		{"the set has stopped growing", grew(time.Minute), 0, ReasonIdle},
	})
}
