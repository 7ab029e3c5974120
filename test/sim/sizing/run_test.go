package sizing

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

const (
	queueName = "jobs"
	tick      = 500 * time.Millisecond
	hpaPeriod = 15 * time.Second
	// cooldown outlasts the longest job, or under KEDA that would never end.
	cooldown = 45 * time.Second
	maxPods  = 12
)

// mode is one way to run the workers.
type mode struct {
	name string
	// drains means that a pod which is told to stop finishes its tasks.
	drains, sidecar bool
	// keda sizes by the backlog alone, as KEDA's own scaler does with polls every 5 s and a window of 15 s.
	keda bool
}

var (
	byDefault   = mode{name: "default"}
	withPacking = mode{name: "allowPacking", drains: true}
	withSidecar = mode{name: "sidecar", drains: true, sidecar: true}
	tunedKEDA   = mode{name: "KEDA, tuned", keda: true}
)

// result covers the measured part of a workload.
type result struct {
	podSeconds, need float64
	p95Wait          time.Duration
	retried          int
	// sizes holds the replicas at each second.
	sizes []int
}

func (r result) cost() float64 { return r.podSeconds / r.need }

// run plays a workload.
func run(t *testing.T, w workload, m mode, seed uint64) (r result) {
	synctest.Test(t, func(*testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		jobs := w.jobs(random)
		c := newCluster(&plant{mode: m, slots: w.slots, random: random})
		defer c.scaler.Close()
		// This puts the scaler's reads and the HPA's at any point of the load.
		for range 160 + random.IntN(60) {
			c.step()
		}
		start, next := time.Now(), 0
		for now := time.Duration(0); now <= w.length || c.hasWork(); now = time.Since(start) {
			c.mu.Lock()
			for ; next < len(jobs) && jobs[next].at <= now; next++ {
				c.workflows.add(jobs[next])
			}
			if now >= w.leadIn {
				r.podSeconds += float64(len(c.pods)) * tick.Seconds()
				for _, pod := range c.pods {
					r.need += float64(len(pod.running)) / float64(w.slots) * tick.Seconds()
				}
			}
			if now%time.Second == 0 {
				r.sizes = append(r.sizes, len(c.serving()))
			}
			c.mu.Unlock()
			c.step()
		}
		var waits []time.Duration
		for _, j := range jobs {
			r.retried += min(j.attempts-1, 1)
			if j.at >= w.leadIn {
				waits = append(waits, j.startedAt.Sub(start.Add(j.at)))
			}
		}
		slices.Sort(waits)
		r.p95Wait = waits[len(waits)*95/100]
	})
	return r
}

// cluster puts a plant under the scaler, and plays Temporal, KEDA, the HPA and the pacer.
type cluster struct {
	scaler.Temporal
	scaler  *scaler.Scaler
	request scaler.Request

	mu sync.Mutex // guards plant
	*plant

	syncedAt, activeAt time.Time
	// wishes are the HPA's within its window.
	wishes []int
	shown  []evidence.Pod
}

func newCluster(p *plant) *cluster {
	c := &cluster{plant: p, request: scaler.Request{Trigger: trigger.Default()}}
	c.request.Trigger.TaskQueues, c.request.Trigger.AllowPacking = []string{queueName}, p.drains && !p.sidecar
	c.scaler = scaler.New(scaler.Options{
		Interval: 5 * time.Second, Log: slog.New(slog.DiscardHandler),
		Dial: func(context.Context, string, temporal.Source) (scaler.Temporal, error) { return c, nil },
	})
	return c
}

func (c *cluster) step() {
	time.Sleep(tick)
	synctest.Wait()
	wanted, load, known := c.ask()
	c.mu.Lock()
	defer c.mu.Unlock()
	if replicas := len(c.serving()); known {
		c.resize(c.replicasFor(replicas, min(wanted, maxPods), min(load, maxPods)))
	}
	c.plant.step()
}

func (c *cluster) replicasFor(replicas, wanted, load int) int {
	if wanted > 0 {
		c.activeAt = time.Now()
	}
	switch {
	case time.Since(c.activeAt) > cooldown:
		return 0
	case time.Since(c.syncedAt) >= hpaPeriod:
		c.syncedAt, c.wishes = time.Now(), append(c.wishes[max(len(c.wishes)-1, 0):], wanted)
		if c.drains {
			return max(wanted, 1)
		}
		return max(wanted, min(slices.Max(c.wishes), replicas), 1)
	}
	return max(replicas, load, 1)
}

// ask returns the pods wanted, and those that come without waiting for the HPA.
func (c *cluster) ask() (wanted, load int, known bool) {
	if c.keda {
		return int(c.workflows.stats().Backlog+c.activities.stats().Backlog+4) / 5, 0, true
	}
	report := c.scaler.Peek(c.request)
	pool := evidence.Pool{State: evidence.PoolRead, Ordered: true}
	c.mu.Lock()
	for _, pod := range c.serving() {
		if pod.cost = 0; slices.ContainsFunc(report.Decision.Keep, func(o temporal.Origin) bool { return o.RunsIn(pod.name) }) {
			pod.cost = 1
		}
		pool.Replicas, pool.Pods = pool.Replicas+1, append(pool.Pods, evidence.Pod{Name: pod.name, Ready: time.Now().After(pod.upAt), Cost: pod.cost})
	}
	c.mu.Unlock()
	if !slices.Equal(pool.Pods, c.shown) {
		c.shown = pool.Pods
		c.scaler.SetPool(c.request.Ref, pool)
		report = c.scaler.Peek(c.request)
	}
	return int(report.Decision.Pods), int(report.Decision.Load), report.Err == nil
}

func (c *cluster) hasWork() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.workflows.waiting)+len(c.activities.waiting) > 0 || slices.ContainsFunc(c.pods, func(p *pod) bool { return len(p.running) > 0 })
}

func (c *cluster) DescribeQueue(_ context.Context, id temporal.QueueID, _ temporal.Detail) (read temporal.Queue, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := map[temporal.QueueID]*queue{{Name: queueName, Type: temporal.Workflow}: &c.workflows, {Name: queueName, Type: temporal.Activity}: &c.activities}[id]
	if q == nil {
		return read, nil
	}
	read.Sum = q.stats()
	for _, pod := range c.polling(id.Type == temporal.Activity) {
		read.Pollers = append(read.Pollers, temporal.Poller{Identity: "1@" + pod.name, LastAccess: time.Now()})
	}
	return read, nil
}

func (c *cluster) ListHeartbeats(context.Context, string) ([]temporal.Heartbeat, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.listed), nil
}

func (c *cluster) CountOpenWorkflows(context.Context, temporal.Subject) (int64, error) { return 0, nil }

// ListRunningActivities never comes to an end, as in a namespace with very many workflows.
func (c *cluster) ListRunningActivities(context.Context, []byte) (temporal.ActivityPage, error) {
	return temporal.ActivityPage{Next: []byte("more")}, nil
}
