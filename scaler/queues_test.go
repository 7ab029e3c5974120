package scaler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

func queueRequest(name string) Request {
	t := trigger.Default()
	t.Endpoint, t.TaskQueues, t.QueueTypes = "temporal.example.com:7233", []string{name}, []temporal.QueueType{temporal.Activity}
	return Request{Ref{"shop", name}, t}
}

// settle asks about a trigger each second for a while, and returns the last answer.
func (w *world) settle(span time.Duration, request Request) policy.Decision {
	for range span / time.Second {
		w.scaler.Peek(request)
		time.Sleep(time.Second)
	}
	report := w.scaler.Decide(w.t.Context(), request)
	require.NoError(w.t, report.Err)
	return report.Decision
}

func TestTriggerWithNoVersionCountsTheWholeQueueOrItsUnversionedPart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stats[""], w.stats["v1"], w.pollers = temporal.Stats{Backlog: 5}, temporal.Stats{Backlog: 7}, []string{"1@host"}
		whole, part := queueRequest("jobs"), queueRequest("jobs")
		part.Trigger.SelectUnversioned = true
		require.EqualValues(t, 3, w.settle(0, whole).Pods)
		require.EqualValues(t, 1, w.settle(0, part).Pods)
		require.Zero(t, w.takeCalls()["version"])
	})
}

func TestSetsOfQueuesShareListsOfWorkers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for i := range 100 {
			w.scaler.Peek(queueRequest(fmt.Sprint("jobs-", i)))
		}
		time.Sleep(10 * time.Second)
		for i := range 100 {
			require.NoError(t, w.scaler.Peek(queueRequest(fmt.Sprint("jobs-", i))).Err)
		}
		require.LessOrEqual(t, w.takeCalls()["heartbeats"], 10)
	})
}

func TestWorkOnAnyQueueOfItsOwnPodsKeepsThem(t *testing.T) {
	const own, foreign = "mail-5d8f7c6b9-x2x9z", "billing-5d8f7c6b9-bcdfg"
	for busyPod, want := range map[string]int32{own: 1, foreign: 0} {
		inWorld(t, func(t *testing.T, w *world) {
			w.heartbeats = func() []temporal.Heartbeat {
				worker := func(pod, queue string, used int64) temporal.Heartbeat {
					return temporal.Heartbeat{
						Key: pod + queue, Origin: temporal.Origin{Identity: "1@" + pod, Host: pod}, TaskQueue: queue,
						SentAt: time.Now(), Interval: time.Second, Activity: temporal.Slots{Used: used},
					}
				}
				return []temporal.Heartbeat{worker(own, "jobs", 0), worker(foreign, "jobs", 0), worker(busyPod, "reports", 1)}
			}
			request := queueRequest("jobs")
			w.scaler.Peek(request)
			w.scaler.SetPool(request.Ref, evidence.Pool{State: evidence.PoolRead, Workload: "mail", Replicas: 1, Pods: []evidence.Pod{{Name: own, Ready: true}}})
			require.Equal(t, want, w.settle(time.Minute, request).Pods, busyPod)
		})
	}
}

func TestFullPodsWithoutHeartbeatsOutlastTemporalsListOfPollers(t *testing.T) {
	for name, pages := range map[string]int{"few workflows": 0, "many": 3} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				request := queueRequest("jobs")
				w.pagesBefore, w.pollers, w.stats[""] = pages, []string{"1@a", "1@b", "1@c"}, temporal.Stats{Backlog: 15}
				w.activities = []temporal.RunningActivity{{TaskQueue: "jobs", Identity: "1@b"}}
				require.EqualValues(t, 3, w.settle(10*time.Second, request).Pods)

				w.set(func() { w.pollers = nil; clear(w.stats) })
				for range 20 {
					require.EqualValues(t, 3, w.settle(time.Minute, request).Pods)
				}
				w.set(func() { w.activities = nil })
				require.Zero(t, w.settle(time.Minute, request).Pods)
				w.takeCalls()
				w.settle(time.Minute, request)
				require.Zero(t, w.takeCalls()["activities"], "nothing is looked for at rest")
			})
		})
	}
}

func TestActivityOfAnyWorkflowInACrowdedNamespaceKeepsItsPod(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pagesBefore, w.pollers = 20, []string{"1@a"}
		w.activities = []temporal.RunningActivity{{TaskQueue: "jobs", Identity: "1@a"}}
		for range 120 {
			require.EqualValues(t, 1, w.settle(5*time.Second, queueRequest("jobs")).Pods)
		}
		w.set(func() { w.activities = nil })
		require.Zero(t, w.settle(2*time.Minute, queueRequest("jobs")).Pods)
	})
}

func TestSubjectsShareOneSearchForActivities(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const subjects, pages = 20, 10
		w.pagesBefore, w.pollers = pages-1, []string{"1@a"}
		request := func(i int) Request {
			r := queueRequest("jobs")
			r.Ref.Name, r.Trigger.TaskQueues = fmt.Sprint("pool-", i), []string{"jobs", fmt.Sprint("more-", i)}
			return r
		}
		for range 3 * time.Minute / time.Second {
			for i := range subjects {
				w.scaler.Peek(request(i))
			}
			time.Sleep(time.Second)
		}
		for i := range subjects {
			require.Zero(t, w.settle(0, request(i)).Pods)
		}
		require.LessOrEqual(t, w.takeCalls()["activities"], 2*pages)
	})
}

// The pod's workers send a heartbeat a minute, so only the other queue's statistics show its task at once.
func TestTaskOnAQueueThatTheTriggerDoesNotNameKeepsItsPodAtOnce(t *testing.T) {
	for poller, want := range map[string]int32{"1@a": 1, "1@elsewhere": 0} {
		inWorld(t, func(t *testing.T, w *world) {
			w.pollers = []string{poller}
			w.heartbeats = func() (list []temporal.Heartbeat) {
				for _, queue := range []string{"mail", "jobs"} {
					list = append(list, temporal.Heartbeat{
						Key: queue, Origin: temporal.Origin{Identity: "1@a", Host: "a"}, TaskQueue: queue,
						SentAt: time.Now().Truncate(time.Minute), Interval: time.Minute,
					})
				}
				return list
			}
			require.Zero(t, w.settle(3*time.Minute+10*time.Second, queueRequest("mail")).Pods)
			w.set(func() { w.stats[""] = temporal.Stats{AddRate: 0.1, DispatchRate: 0.1} })
			require.Equal(t, want, w.settle(2*interval, queueRequest("mail")).Pods, poller)
			w.set(func() { clear(w.stats) })
			require.Zero(t, w.settle(2*time.Minute, queueRequest("mail")).Pods)
		})
	}
}

func TestVersionThatWasNeverRegisteredReportsItsQueuesBacklog(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.status["v2"], w.stats[""] = temporal.NotRegistered, temporal.Stats{Backlog: 12}
		r := request("v2")
		r.Trigger.TaskQueues = []string{"jobs"}
		require.Equal(t, policy.ReasonNotRegistered, w.settle(0, r).Reason)
		w.set(func() { clear(w.stats) })
		require.Equal(t, policy.ReasonIdle, w.settle(20*time.Second, r).Reason)
	})
}
