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
	for name, crowded := range map[string]bool{"few workflows": false, "too many to describe": true} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				request := queueRequest("jobs")
				w.crowded, w.pollers, w.stats[""] = crowded, []string{"1@a", "1@b", "1@c"}, temporal.Stats{Backlog: 15}
				w.activities = []temporal.RunningActivity{{TaskQueue: "jobs", Identity: "1@b"}}
				require.EqualValues(t, 3, w.settle(10*time.Second, request).Pods)

				w.set(func() { w.pollers = nil; clear(w.stats) })
				for range 20 {
					require.EqualValues(t, 3, w.settle(time.Minute, request).Pods)
				}
				w.set(func() { w.activities, w.crowded = nil, false })
				require.Zero(t, w.settle(time.Minute, request).Pods)
				w.takeCalls()
				w.settle(time.Minute, request)
				require.Zero(t, w.takeCalls()["activities"], "nothing is looked for at rest")
			})
		})
	}
}

func TestCrowdedNamespaceLetsWorkersWithTheirOwnWorkflowsSleep(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.crowded, w.hasWorkflows, w.pollers = true, true, []string{"1@a"}
		require.Zero(t, w.settle(2*time.Minute, queueRequest("jobs")).Pods)
	})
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
