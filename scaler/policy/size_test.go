package policy

import (
	"math"
	"testing"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

func TestBacklogSizesAndWakes(t *testing.T) {
	mail := evidence.Queue{QueueID: temporal.QueueID{Name: "mail", Type: temporal.Workflow}, Stats: temporal.Stats{Backlog: 8}}
	checkRules(t, []rule{
		{"nothing waits", func(*scene) {}, 0, ReasonIdle},
		{"one task", func(s *scene) { s.jobs().Backlog = 1 }, 1, ReasonBacklog},
		{"a pod's worth", func(s *scene) { s.jobs().Backlog = 5 }, 1, ReasonBacklog},
		{"72 tasks round up", func(s *scene) { s.jobs().Backlog = 72 }, 15, ReasonBacklog},
		{"a huge count does not overflow", func(s *scene) { s.jobs().Backlog = math.MaxInt64 }, math.MaxInt32, ReasonBacklog},
		{"age with a count of 0, after a server crash", func(s *scene) { s.jobs().BacklogAge = time.Second }, 1, ReasonBacklog},
		{"add rate alone, from a query", func(s *scene) { s.jobs().AddRate = 0.03 }, 1, ReasonRecentTasks},
		{"a spike in the rates sizes nothing", func(s *scene) { s.jobs().Stats = temporal.Stats{AddRate: 76, DispatchRate: 76} }, 1, ReasonRecentTasks},
		{"queues add up", func(s *scene) { s.jobs().Backlog = 3; s.Queues = append(s.Queues, mail) }, 3, ReasonBacklog},
		{"another pool's queue", func(s *scene) { s.TaskQueues = []string{"jobs"}; s.Queues = append(s.Queues, mail) }, 0, ReasonIdle},
		{"another type", func(s *scene) {
			s.QueueTypes = []temporal.QueueType{temporal.Activity}
			s.Queues = append(s.Queues, mail)
		}, 0, ReasonIdle},
		{"at the activation size only the count could wake", func(s *scene) {
			s.ActivationTargetQueueSize, s.jobs().Stats = 3, temporal.Stats{Backlog: 3, BacklogAge: time.Hour, AddRate: 1}
		}, 0, ReasonBelowActivation},
		{"above the activation size", func(s *scene) { s.ActivationTargetQueueSize, s.jobs().Backlog = 3, 4 }, 1, ReasonBacklog},
		{"a drained version wakes", func(s *scene) { s.Version.Status, s.jobs().Backlog = temporal.Drained, 1 }, 1, ReasonBacklog},
		{"a gang wakes whole", func(s *scene) { s.MinCount, s.jobs().Backlog = 3, 1 }, 3, ReasonBacklog},
		{"a gang grows by single pods", func(s *scene) { s.MinCount, s.jobs().Backlog = 3, 16 }, 4, ReasonBacklog},
		{"a gang sleeps", func(s *scene) { s.MinCount = 3 }, 0, ReasonIdle},
	})
}

func TestOverdueTasksAddPods(t *testing.T) {
	overdue := func(change func(*scene)) func(*scene) {
		return func(s *scene) {
			s.pods(5, 1, 1000)
			s.jobs().Stats = temporal.Stats{Backlog: 2, BacklogAge: 11 * time.Second}
			change(s)
		}
	}
	checkRules(t, []rule{
		{"two tasks past the target", overdue(func(*scene) {}), 6, ReasonBacklogAge},
		{"within the target", overdue(func(s *scene) { s.jobs().BacklogAge = 9 * time.Second }), 5, ReasonBusyPods},
		{"turned off", overdue(func(s *scene) { s.TargetBacklogAge = 0 }), 5, ReasonBusyPods},
		{"the backlog is clearing", overdue(func(s *scene) { s.jobs().DispatchRate = 1 }), 5, ReasonBusyPods},
		{"a worker sat idle meanwhile", overdue(func(s *scene) { s.pods(1, 0, 1000); s.pollers(6, time.Second); s.mark() }), 5, ReasonBusyPods},
		{"the added pod is newer than the statistics", overdue(func(s *scene) {
			s.pods(1, 0, 1000)
			s.Workers[5].UpSince, s.Workers[5].Interval = s.ago(time.Second), 0
		}), 6, ReasonBacklogAge},
	})
}

func TestRunningWorkKeepsItsPods(t *testing.T) {
	checkRules(t, []rule{
		{"one long activity each, on default slots", func(s *scene) { s.pods(5, 1, 1000) }, 5, ReasonBusyPods},
		{"full slots add no pod that would have to stay", func(s *scene) { s.pods(5, 2, 2) }, 5, ReasonBusyPods},
		{"unless a target of 80% is set", func(s *scene) { s.pods(5, 2, 2); s.Given = SlotUtilization }, 7, ReasonSlots},
		{"25 of 30 slots", func(s *scene) { s.pods(2, 10, 10); s.pods(1, 5, 10); s.Given = SlotUtilization }, 4, ReasonSlots},
		{"one busy pod of three", func(s *scene) { s.pods(1, 1, 1000); s.pods(2, 0, 1000); s.mark() }, 1, ReasonBusyPods},
		{"slots with no fixed number", func(s *scene) { s.pods(2, 40, 0) }, 2, ReasonBusyPods},
		{"a local activity", func(s *scene) { s.pods(1, 0, 10); s.Workers[0].LocalActivity.Used = 1 }, 1, ReasonBusyPods},
		{"packing follows slots", func(s *scene) { s.AllowPacking = true; s.pods(5, 3, 10) }, 2, ReasonSlots},
		{"packing keeps the last pod", func(s *scene) { s.AllowPacking = true; s.pods(5, 1, 0) }, 1, ReasonBusyPods},
		{"several processes in one pod", func(s *scene) {
			s.pods(2, 1, 1000)
			s.Workers[1].Host, s.Workers[1].Process = s.Workers[0].Host, "2"
		}, 1, ReasonBusyPods},
		{"pods on one node's network", func(s *scene) {
			s.pods(2, 1, 1000)
			s.Workers[0].Origin = temporal.Origin{Identity: "1@node-1", Host: "node-1", Process: "1"}
			s.Workers[1].Origin = temporal.Origin{Identity: "2@node-1", Host: "node-1", Process: "2"}
		}, 2, ReasonBusyPods},
		{"work on the pod's other queue", func(s *scene) {
			s.TaskQueues = []string{"jobs"}
			s.pods(1, 0, 10)
			s.pods(1, 1, 10)
			s.Workers[1].Host, s.Workers[1].TaskQueue = s.Workers[0].Host, "mail"
		}, 1, ReasonBusyPods},
		{"work in another pool's pod", func(s *scene) {
			s.TaskQueues = []string{"jobs"}
			s.pods(1, 1, 10)
			s.Workers[0].TaskQueue = "mail"
		}, 0, ReasonIdle},
	})
}
