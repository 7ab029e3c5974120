package doctor

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

type fakeTemporal struct {
	version                 temporal.Version
	queues                  map[temporal.QueueID]temporal.Queue
	heartbeats              []temporal.Heartbeat
	probeErr, heartbeatsErr error
}

func (f *fakeTemporal) Probe(context.Context) (temporal.Server, error) {
	return temporal.Server{}, f.probeErr
}

func (f *fakeTemporal) DescribeVersion(context.Context, string, string, temporal.Detail) (temporal.Version, error) {
	return f.version, nil
}

func (f *fakeTemporal) DescribeQueue(_ context.Context, id temporal.QueueID, detail temporal.Detail) (temporal.Queue, error) {
	queue := f.queues[id]
	if detail == temporal.WithoutStats {
		queue.Sum = temporal.Stats{}
	}
	return queue, nil
}

func (f *fakeTemporal) ListHeartbeats(context.Context, string) ([]temporal.Heartbeat, error) {
	return f.heartbeats, f.heartbeatsErr
}

var jobs = temporal.QueueID{Name: "jobs", Type: temporal.Activity}

func (f *fakeTemporal) poll(id temporal.QueueID, poller temporal.Poller) {
	queue := f.queues[id]
	if poller.LastAccess.IsZero() {
		poller.LastAccess = time.Now()
	}
	queue.Pollers = append(queue.Pollers, poller)
	f.queues[id] = queue
}

// run adds an unversioned worker of the queue jobs.
func (f *fakeTemporal) run(sdk, version string) *temporal.Heartbeat {
	f.poll(jobs, temporal.Poller{Identity: "1@pod"})
	f.heartbeats = append(f.heartbeats, temporal.Heartbeat{
		Origin: temporal.Origin{Identity: "1@pod"}, TaskQueue: jobs.Name, SDK: temporal.SDK{Name: sdk, Version: version}, Activity: temporal.Slots{Total: 100},
		Interval: time.Minute,
	})
	return &f.heartbeats[len(f.heartbeats)-1]
}

func examineWorkers(t *testing.T, change func(*fakeTemporal)) []Finding {
	return examine(t, func(p *installation) { p.unversioned(); change(&p.temporal) })
}

func TestEachSDKIsNamedOnceWithWhatItCannotDo(t *testing.T) {
	for _, c := range []struct {
		sdk, version, subject, option string
		falseSlots                    bool
	}{
		{"temporal-go", "1.49.0", "Go SDK 1.49.0", "WorkerStopTimeout", false},
		{"temporal-java", "1.35.0", "Java SDK 1.35.0", "awaitTermination", false},
		{"temporal-typescript", "1.20.3", "TypeScript SDK 1.20.3", "shutdownGraceTime", true},
		{"temporal-typescript", "1.28.0", "TypeScript SDK 1.28.0", "shutdownGraceTime", false},
		{"temporal-python", "1.30.1", "Python SDK 1.30.1", "graceful_shutdown_timeout", true},
		{"temporal-dotnet", "1.16.0.0", ".NET SDK 1.16.0.0", "GracefulShutdownTimeout", true},
		{"temporal-ruby", "1.10.0", "Ruby SDK 1.10.0", "graceful_shutdown_period", false},
		{"\x1b[2J", "new", `SDK "\x1b[2J" "new"`, "SIGTERM", false},
	} {
		findings := examineWorkers(t, func(f *fakeTemporal) { f.run(c.sdk, c.version); f.run(c.sdk, c.version) })
		requireOne(t, findings, Note, c.option)
		require.Equal(t, c.subject, findings[0].Subject)
		require.Contains(t, findings[0].Message, "ScaledObject shop/orders")
		if c.falseSlots {
			require.Contains(t, findings[0].Message, "Neaptide corrects")
		} else {
			require.NotContains(t, findings[0].Message, "Neaptide corrects")
		}
	}
}

func TestOnlyATriggersOwnWorkersAreNamed(t *testing.T) {
	require.Empty(t, examineWorkers(t, func(f *fakeTemporal) {
		f.run("temporal-go", "1.49.0").TaskQueue = "other"
		clear(f.queues)
	}))
	findings := examine(t, func(p *installation) {
		p.temporal.version.Queues = map[temporal.QueueID]temporal.Stats{jobs: {}}
		p.temporal.run("temporal-java", "1.35.0")
		own := p.temporal.run("temporal-go", "1.49.0")
		own.DeploymentName, own.BuildID = "shop/orders", "v1"
	})
	requireOne(t, findings, Note, "Go SDK")
}

func TestPollersWithNoHeartbeats(t *testing.T) {
	silent := func(f *fakeTemporal) { f.poll(jobs, temporal.Poller{Identity: "7@old"}) }
	findings := examineWorkers(t, silent)
	requireOne(t, findings, Warning, "Go 1.41, Java 1.35, TypeScript 1.14, Python 1.20, .NET 1.10 or Ruby 1.1")
	require.Contains(t, findings[0].Message, "7@old")

	require.Empty(t, examineWorkers(t, func(f *fakeTemporal) { silent(f); f.heartbeatsErr = temporal.ErrUnsupported }), "that is the server's doing")
	require.Empty(t, examineWorkers(t, func(f *fakeTemporal) {
		f.poll(jobs, temporal.Poller{Identity: "7@gone", LastAccess: time.Now().Add(-4 * time.Minute)})
	}))
}

func TestSlotsThatCannotBeCounted(t *testing.T) {
	for want, change := range map[string]func(*fakeTemporal){
		"resource-based tuner": func(f *fakeTemporal) { f.heartbeats[0].Activity.Total = 0 },
		"Go sessions":          func(f *fakeTemporal) { f.poll(temporal.SessionQueueOf(jobs.Name), temporal.Poller{Identity: "1@pod"}) },
	} {
		findings := examineWorkers(t, func(f *fakeTemporal) { f.run("temporal-go", "1.49.0"); change(f) })
		require.Len(t, findings, 2)
		requireOne(t, findings[:1], Note, want)
	}
}

func TestAWorkerWithNoSlotsForActivitiesHasNoTuner(t *testing.T) {
	for _, change := range []func(*temporal.Heartbeat){
		func(h *temporal.Heartbeat) { h.Activity, h.Interval = temporal.Slots{}, 0 },
		func(h *temporal.Heartbeat) { h.Activity, h.Workflow = temporal.Slots{}, temporal.Slots{Total: 40} },
	} {
		requireOne(t, examineWorkers(t, func(f *fakeTemporal) { change(f.run("temporal-go", "1.49.0")) }), Note, "Go SDK")
	}
}

func TestABacklogBesideAVersionThatWasNeverRegistered(t *testing.T) {
	with := func(backlog int64, poller temporal.Poller) []Finding {
		return examine(t, func(p *installation) {
			p.metadata()["taskQueue"], p.temporal.version.Status = jobs.Name, temporal.NotRegistered
			p.temporal.queues[jobs] = temporal.Queue{Sum: temporal.Stats{Backlog: backlog}}
			p.temporal.poll(jobs, poller)
		})
	}
	require.Empty(t, with(0, temporal.Poller{}))
	requireOne(t, with(12, temporal.Poller{}), Problem, `backlog of 12, but no worker has ever registered build "v1"`)
	requireOne(t, with(12, temporal.Poller{DeploymentName: "shop/orders", BuildID: "v0"}), Warning, "backlog of 12")
}

func TestATemporalThatCannotBeReadIsReportedOnce(t *testing.T) {
	requireOne(t, examineWorkers(t, func(f *fakeTemporal) { f.probeErr, f.heartbeatsErr = errDown, errDown }), Skipped, "Temporal at temporal:7233")
	requireOne(t, examineWorkers(t, func(f *fakeTemporal) { f.heartbeatsErr = errDown }), Skipped, "cannot be read from here")
}
