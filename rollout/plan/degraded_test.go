package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// atRest has had v2 as Current for an hour, and v1 asleep.
func atRest(t *testing.T) *world {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Sunset.Keep = 1 })
	w.DeploymentName = "shop/orders"
	w.deploy("v2")
	w.run(time.Hour)
	return w
}

// look decides on the world as it is, and carries nothing out.
func (w *world) look() Report {
	w.plan = Decide(w.now, &w.spec, w.observe())
	return w.plan.Report
}

// waitingFor gives a pool work for some pods, which has waited for some time.
func waitingFor(pool *Pool, pods int32, span time.Duration) {
	pool.Scale = Read(Scale{Pods: pods, Load: pods, BacklogAge: span, Reason: v1alpha1.PoolWork}, nil)
}

func TestEachCauseOfWorkThatCannotRun(t *testing.T) {
	type state func(pool *Pool, since time.Time)
	unscaled := func(pool *Pool, since time.Time) { pool.Since.Unscaled = since }
	withPod := func(pod Pod) state {
		return func(pool *Pool, since time.Time) {
			pod.StartedAt = since
			pool.Replicas, pool.LivePods, pool.Since.Unready, pool.Diagnosis = 1, 1, since, Diagnosis{Taken: true, Pods: []Pod{pod}}
		}
	}
	for name, c := range map[string]struct {
		state   state
		after   time.Duration
		reason  v1alpha1.Reason
		message string
	}{
		"a quota": {func(pool *Pool, since time.Time) {
			pool.Replicas, pool.CreateError, pool.Since.Unready, pool.Diagnosis.Taken = 1, "exceeded quota", since, true
		}, 20 * time.Second, v1alpha1.ReasonPodsRefused, "exceeded quota"},
		"a pruned ConfigMap": {func(pool *Pool, since time.Time) {
			withPod(Pod{})(pool, since)
			pool.Diagnosis.Missing = []string{"ConfigMap app"}
		}, 20 * time.Second, v1alpha1.ReasonConfigMissing, "ConfigMap app does not exist"},
		"a Secret that KEDA misses too": {func(pool *Pool, since time.Time) {
			pool.Since.Unscaled, pool.Diagnosis = since, Diagnosis{Taken: true, Missing: []string{"Secret key"}}
		}, 20 * time.Second, v1alpha1.ReasonConfigMissing, "Secret key"},
		"an image that has gone": {withPod(Pod{CannotStart: true, Problem: "ImagePullBackOff"}), 20 * time.Second, v1alpha1.ReasonPodsCannotStart, "ImagePullBackOff"},
		"a crash loop":           {withPod(Pod{Restarts: 2, Crash: "code 1"}), 20 * time.Second, v1alpha1.ReasonPodsCrashing, "code 1"},
		"no node":                {withPod(Pod{Unschedulable: true, Problem: "0/3 nodes"}), 2 * time.Minute, v1alpha1.ReasonInsufficientCapacity, "0/3 nodes"},
		"a slow start":           {withPod(Pod{Name: "slow"}), 5 * time.Minute, v1alpha1.ReasonPodsNotReady, "Pod slow"},
		"a pause": {func(pool *Pool, since time.Time) {
			pool.Since.Unscaled, pool.NoGrowth = since, "paused-replicas"
		}, 20 * time.Second, v1alpha1.ReasonScalingPaused, "paused-replicas"},
		"no KEDA": {unscaled, 40 * time.Second, v1alpha1.ReasonKEDANotScaling, "KEDA's operator"},
		"no HPA": {func(pool *Pool, since time.Time) {
			pool.Replicas, pool.ReadyPods, pool.Since.Unscaled, pool.KEDAError = 1, 1, since, "no metrics"
		}, time.Minute, v1alpha1.ReasonHPANotScaling, "no metrics"},
	} {
		t.Run(name, func(t *testing.T) {
			w := atRest(t)
			for _, id := range []string{"v1", "v2"} {
				pool := &w.build(id).Pools[0]
				c.state(pool, w.now.Add(-c.after+time.Second))
				waitingFor(pool, 3, c.after-time.Second)
				require.Zero(t, w.look().Versions[0].Degraded, "an ordinary wake takes so long")
				require.LessOrEqual(t, w.plan.Recheck, 20*time.Second)

				c.state(pool, w.now.Add(-c.after))
				waitingFor(pool, 3, c.after)
				report := w.look()
				require.Equal(t, c.reason, report.Degraded.Reason)
				require.Contains(t, report.Degraded.Message, "Build "+id)
				require.Contains(t, report.Degraded.Message, c.message)
				if id == "v1" {
					w.requireReport(Ready, v1alpha1.ReasonLive)
				} else {
					require.Equal(t, report.Degraded, report.Cause)
					require.Equal(t, Progressing, report.State)
				}
			}
		})
	}
}

func TestPoolThatLacksPodsIsNotDegradedUnlessWorkWaits(t *testing.T) {
	w := atRest(t)
	pool := &w.build("v2").Pools[0]
	pool.Replicas, pool.LivePods, pool.ReadyPods, pool.CreateError = 3, 1, 1, "exceeded quota"
	pool.Since.Unready, pool.Diagnosis = epoch, Diagnosis{Taken: true, Pods: []Pod{{ReadySince: epoch}}}
	waitingFor(pool, 3, 0)
	require.Zero(t, w.look().Degraded)
	waitingFor(pool, 3, time.Minute)
	require.Equal(t, v1alpha1.ReasonPodsRefused, w.look().Degraded.Reason)

	*pool = Pool{Pool: pool.Pool, HasDeployment: true, Ceiling: 20, NoGrowth: "paused", Scale: Read(Scale{}, nil)}
	require.Zero(t, w.look().Degraded, "nothing needs the paused pool")
}

func TestCurrentThatNothingCanWakeIsDegraded(t *testing.T) {
	w := atRest(t)
	pool := &w.build("v2").Pools[0]
	pool.Scale, pool.Since.Blind = Read(Scale{Blind: "too many triggers"}, errDown), w.now.Add(-time.Minute)
	w.look()
	w.requireReport(Progressing, v1alpha1.ReasonScalerFailing)
}

func TestReadyPodsThatDoNotPollAreDegraded(t *testing.T) {
	w := atRest(t)
	pool, waiting := &w.build("v2").Pools[0], temporal.Stats{Backlog: 1, BacklogAge: 2 * time.Minute}
	pool.Replicas, pool.ReadyPods = 20, 20
	pool.Scale = Read(Scale{Pods: 20, BacklogAge: waiting.BacklogAge, Queues: []Queue{{mail, waiting, true}}}, nil)
	require.Zero(t, w.look().Degraded, "full slots stop the polls for activities")
	pool.Scale = Read(Scale{Pods: 20, BacklogAge: waiting.BacklogAge, Queues: []Queue{{jobs, waiting, true}}}, nil)
	require.Equal(t, v1alpha1.ReasonWorkersNotPolling, w.look().Degraded.Reason)
}

func TestForeignVersionIsDegradedOnlyWithWorkAndNoWorkers(t *testing.T) {
	stuck := temporal.Stats{Backlog: 1, BacklogAge: time.Minute}
	for name, c := range map[string]struct {
		pinned   int64
		queue    Queue
		hasWaker bool
		want     bool
	}{
		"no workers":             {1, Queue{jobs, temporal.Stats{}, true}, false, true},
		"no workflows":           {0, Queue{jobs, temporal.Stats{}, true}, false, false},
		"workers elsewhere":      {1, Queue{mail, stuck, false}, false, false},
		"it sleeps":              {1, Queue{jobs, temporal.Stats{}, true}, true, false},
		"it does not wake":       {1, Queue{mail, stuck, true}, true, true},
		"its workers just ended": {1, Queue{jobs, stuck, false}, false, true},
	} {
		w := atRest(t)
		w.Foreign = []ForeignVersion{{"v0", temporal.Draining, Read(c.pinned, nil), []Queue{c.queue}, c.hasWaker}}
		report := w.look()
		require.Equal(t, c.want, report.Degraded.Reason == v1alpha1.ReasonNoWorkers, name)
		require.Equal(t, c.want, len(report.Versions) == 3, name)
		w.requireReport(Ready, v1alpha1.ReasonLive)
	}
}

func TestWorkOnAQueueThatAPromotionDroppedIsDegraded(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.IgnoredTaskQueues = []string{"ma*"} })
	w.polled = []temporal.QueueID{jobs}
	w.deploy("v2")
	require.Equal(t, []temporal.QueueID{mail}, IgnoredQueues(&w.spec, w.Snapshot))
	hung := temporal.Queue{Sum: temporal.Stats{Backlog: 2, BacklogAge: time.Minute}}
	w.Ignored = []IgnoredQueue{{ID: mail, Queue: hung}}
	w.look()
	w.requireReport(Progressing, v1alpha1.ReasonTaskQueueUnserved)

	for name, serve := range map[string]func(*IgnoredQueue){
		"a sleeping fleet":   func(q *IgnoredQueue) { q.HasWaker = true },
		"another deployment": func(q *IgnoredQueue) { q.Owner = "shop/mail" },
		"a worker":           func(q *IgnoredQueue) { q.Pollers = []temporal.Poller{{LastAccess: w.now}} },
		"the old build": func(*IgnoredQueue) {
			w.build("v1").Pools[0].Scale = Read(Scale{Queues: []Queue{{mail, hung.Sum, false}}}, nil)
		},
	} {
		w.Ignored = []IgnoredQueue{{ID: mail, Queue: hung}}
		serve(&w.Ignored[0])
		require.Zero(t, w.look().Degraded, name)
		w.build("v1").Pools[0].Scale = Read(Scale{}, nil)
	}

	w.polled, w.Ignored = []temporal.QueueID{jobs, mail}, nil
	w.deploy("v3")
	require.Empty(t, IgnoredQueues(&w.spec, w.Snapshot))
}

func TestAdviceComesOnlyOnceAWaitIsUnusual(t *testing.T) {
	w := newWorld(t)
	w.polled = []temporal.QueueID{jobs}
	w.deploy("v2")
	require.Equal(t, `Build v2 has no live poller on task queue "mail"`, w.plan.Report.Cause.Message)
	w.run(10 * time.Second)
	require.Contains(t, w.plan.Report.Cause.Message, "ignoredTaskQueues")
}

func TestWorkerUnderAWrongNameIsNamed(t *testing.T) {
	const pod = "orders-v2-5d8f7c9b6-x2k4p"
	w := newWorld(t)
	w.polled, w.editPod = nil, func(p *Pod) { p.Name = pod }
	w.Strangers = []temporal.Poller{{Identity: "1@other-5d8f7c9b6-zzzzz", BuildID: "other"}, {Identity: "1@" + pod, DeploymentName: "shop/orders", BuildID: "dev"}}
	w.deploy("v2")
	w.run(10 * time.Second)
	require.Contains(t, w.plan.Report.Cause.Message, pod+` polls as build "dev" of worker deployment "shop/orders"`)
	w.Strangers = []temporal.Poller{{Identity: "1@" + pod}}
	require.Contains(t, w.look().Cause.Message, "polls as an unversioned worker")
}
