package scaler

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

const interval = 5 * time.Second

var (
	jobs    = temporal.QueueID{Name: "jobs", Type: temporal.Activity}
	errDown = errors.New("the server is down")
)

// world is a Scaler, and a fake Temporal with one deployment on one queue, in which v1 is Current.
type world struct {
	t      *testing.T
	scaler *Scaler
	budget *budget.Budget

	mu          sync.Mutex // guards the fields below
	status      map[string]temporal.Status
	stats       map[string]temporal.Stats
	routedAt    time.Time
	everCurrent []string
	heartbeats  func() []temporal.Heartbeat
	pollers     []string // the identities that poll for v1
	pinned      int64
	activities  []temporal.RunningActivity
	// pagesBefore is how many pages of other workflows come before those with the activities.
	pagesBefore int
	release     string // of the server

	hangs                 bool
	err, visibilityErr    error
	calls                 map[string]int
	versionReadsAt, wakes []time.Duration
	dialed                map[string]bool
	changes               []Report
	start                 time.Time
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, budget: budget.New(budget.DefaultLimits()), start: time.Now(),
			status: map[string]temporal.Status{"v1": temporal.Current}, stats: map[string]temporal.Stats{},
			calls: map[string]int{}, dialed: map[string]bool{},
		}
		// One namespace can have 100 of these 125 triggers.
		w.scaler = New(Options{
			Interval: interval, MaxTriggers: 125, Log: slog.New(slog.DiscardHandler),
			Dial: func(_ context.Context, kubeNamespace string, _ temporal.Source) (Temporal, error) {
				w.set(func() { w.dialed[kubeNamespace] = true })
				return w, nil
			},
			OnChange: func(r Report) { w.set(func() { w.changes = append(w.changes, r) }) },
			OnWake:   func(waited time.Duration) { w.set(func() { w.wakes = append(w.wakes, waited) }) },
		})
		defer w.scaler.Close()
		test(t, w)
	})
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// takeCalls returns the calls since it was last called.
func (w *world) takeCalls() (calls map[string]int) {
	w.set(func() { calls, w.calls = w.calls, map[string]int{} })
	return calls
}

func request(buildID string) Request {
	t := trigger.Default()
	t.Endpoint, t.DeploymentName, t.BuildID, t.RolloutTarget = "temporal.example.com:7233", "orders", buildID, policy.TargetNever
	return Request{Ref{"shop", "orders-" + buildID}, t}
}

func (w *world) pods(buildID string) int32 {
	report := w.scaler.Decide(w.t.Context(), request(buildID))
	require.NoError(w.t, report.Err)
	return report.Decision.Pods
}

// poll asks about every version each second, and returns the answers about v1.
func (w *world) poll(span time.Duration) (answers []Report) {
	for range span / time.Second {
		time.Sleep(time.Second)
		synctest.Wait()
		for _, buildID := range slices.Sorted(maps.Keys(w.status)) {
			if report := w.scaler.Peek(request(buildID)); buildID == "v1" {
				answers = append(answers, report)
			}
		}
	}
	return answers
}

// worker gives v1 an activity worker that is too full to poll, and sends a heartbeat each minute.
func (w *world) worker(skew time.Duration, busyFor time.Duration) {
	started := time.Now().Add(-90 * time.Second)
	idleAt := time.Now().Add(busyFor)
	w.set(func() {
		w.heartbeats = func() []temporal.Heartbeat {
			at := started.Add(time.Since(started).Truncate(time.Minute))
			worker := temporal.Heartbeat{
				Key: "w", Origin: temporal.Origin{Identity: "1@host", Host: "host"}, BuildID: "v1", TaskQueue: jobs.Name,
				StartedAt: started.Add(skew), SentAt: at.Add(skew), Interval: time.Minute,
			}
			if at.Before(idleAt) {
				worker.Activity.Used = 1
			}
			return []temporal.Heartbeat{worker}
		}
	})
}

func requireNeverZero(t *testing.T, answers []Report) {
	t.Helper()
	for i, a := range answers {
		require.True(t, a.Err != nil || a.Decision.Pods > 0, "asleep after %d s", i+1)
	}
}

func (w *world) call(ctx context.Context, name string, class budget.Class, answer func()) error {
	if err := w.budget.Wait(ctx, class); err != nil {
		return err
	}
	time.Sleep(20 * time.Millisecond)
	w.mu.Lock()
	w.calls[name]++
	hangs, err := w.hangs, w.err
	if err == nil && class == budget.Visibility {
		err = w.visibilityErr
	}
	if err == nil && !hangs {
		answer()
	}
	w.mu.Unlock()
	if hangs {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (w *world) DescribeVersion(ctx context.Context, _, buildID string, _ temporal.Detail) (r temporal.Version, err error) {
	err = w.call(ctx, "version", budget.DeploymentRead, func() {
		w.versionReadsAt = append(w.versionReadsAt, time.Since(w.start))
		if r.Status = w.status[buildID]; r.Status != temporal.NotRegistered {
			r.CreatedAt, r.Queues = w.start.Add(-20*time.Minute), map[temporal.QueueID]temporal.Stats{jobs: w.stats[buildID]}
		}
	})
	return r, err
}

func (w *world) DescribeQueue(ctx context.Context, id temporal.QueueID, _ temporal.Detail) (r temporal.Queue, err error) {
	err = w.call(ctx, "queue", budget.QueueRead, func() {
		r.RoutedAt = w.routedAt
		if id != jobs {
			return
		}
		for _, identity := range w.pollers {
			r.Pollers = append(r.Pollers, temporal.Poller{Identity: identity, LastAccess: time.Now(), DeploymentName: "orders", BuildID: "v1"})
		}
		for _, s := range w.stats {
			r.Sum = temporal.Stats{
				Backlog: r.Sum.Backlog + s.Backlog, BacklogAge: max(r.Sum.BacklogAge, s.BacklogAge),
				AddRate: r.Sum.AddRate + s.AddRate, DispatchRate: r.Sum.DispatchRate + s.DispatchRate,
			}
		}
	})
	return r, err
}

func (w *world) ListHeartbeats(ctx context.Context, _ string) (list []temporal.Heartbeat, err error) {
	err = w.call(ctx, "heartbeats", budget.Visibility, func() {
		if w.heartbeats != nil {
			list = w.heartbeats()
		}
	})
	return list, err
}

func (w *world) DescribeDeployment(ctx context.Context, _ string) (d temporal.Deployment, err error) {
	err = w.call(ctx, "deployment", budget.DeploymentRead, func() {
		d.Routing.Current, d.Versions = "v1", map[string]temporal.Version{}
		for buildID := range w.status {
			d.Versions[buildID] = temporal.Version{CreatedAt: w.start.Add(-time.Hour), WasCurrent: slices.Contains(w.everCurrent, buildID)}
		}
	})
	return d, err
}

func (w *world) Capabilities(context.Context) (temporal.Capabilities, error) {
	return temporal.CapabilitiesOf(w.release), nil
}

func (w *world) ReadUnversionedStats(ctx context.Context, _ temporal.QueueID) (stats temporal.Stats, err error) {
	err = w.call(ctx, "unversioned", budget.QueueRead, func() { stats = w.stats[""] })
	return stats, err
}

func (w *world) CountOpenWorkflows(ctx context.Context, subject temporal.Subject) (int64, error) {
	return w.CountPinnedWorkflows(ctx, subject.DeploymentName, subject.BuildID)
}

func (w *world) ListRunningActivities(ctx context.Context, page []byte) (found temporal.ActivityPage, err error) {
	err = w.call(ctx, "activities", budget.Visibility, func() {
		if len(page) < w.pagesBefore {
			found.Next = make([]byte, len(page)+1)
		} else {
			found.Running = w.activities
		}
	})
	return found, err
}

func (w *world) CountPinnedWorkflows(ctx context.Context, _, _ string) (n int64, err error) {
	err = w.call(ctx, "count", budget.Visibility, func() { n = w.pinned })
	return n, err
}
