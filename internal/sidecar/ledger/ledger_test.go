package ledger

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var jobs = Worker{Namespace: "shop", TaskQueue: "jobs", Identity: "1@pod-a"}

// pod is a ledger with a clock and one connection.
type pod struct {
	*Ledger
	now  time.Time
	conn *Conn
}

// restartedPod has a worker that was running before the sidecar.
func restartedPod() *pod {
	now := time.Unix(1e9, 0)
	return &pod{Ledger: New(now, "pod-a", time.Hour), now: now, conn: new(Conn)}
}

func newPod() *pod {
	p := restartedPod()
	p.Greet(p.conn)
	return p
}

func (p *pod) wait(d time.Duration) { p.now = p.now.Add(d) }
func (p *pod) drained() bool        { return p.Progress(p.now).Drained() }
func (p *pod) activities() Slots    { return p.Reports(p.now)[0].Slots[Activity] }

func on(taskQueue string) Poll {
	poll := Poll{Worker: jobs, Kind: Activity, Instance: "one"}
	poll.TaskQueue = taskQueue
	return poll
}

// poll reports whether the poll was let through.
func (p *pod) poll(poll Poll, tasks ...Task) bool {
	call := p.OpenPoll(p.now, p.conn, poll)
	if call != nil {
		p.Close(p.now, call, tasks...)
	}
	return call != nil
}

func activity(token string) Task {
	return Task{Token: token, Kind: Activity, Timeout: 24 * time.Hour, ID: ActivityID{"shop", "order", "run", token}}
}

func (p *pod) says(used, available int, overcounts bool) {
	heartbeat := SDKHeartbeat{Worker: jobs, Instance: "one", Overcounts: overcounts}
	heartbeat.Slots[Activity] = SDKSlots{Supplier: FixedSupplier, Used: used, Available: available}
	p.Observe(p.now, p.conn, heartbeat)
}

func TestADrainWaitsForAnOpenPollAndWhatItBrings(t *testing.T) {
	p := newPod()
	assert.False(t, p.drained(), "it has not begun")
	call := p.OpenPoll(p.now, p.conn, on("jobs"))
	p.BeginDrain(p.now)
	assert.False(t, p.poll(on("jobs")))
	assert.Nil(t, p.OpenEagerStart(p.conn, "shop", "jobs"))
	assert.Equal(t, "1 open poll", p.Progress(p.now).String())
	p.Close(p.now, call, activity("a"))
	assert.Equal(t, "1 activity", p.Progress(p.now).String())
	p.End(p.now, "a", Completed)
	assert.True(t, p.drained())
}

func TestATaskStopsCountingWhenItCanNoLongerEnd(t *testing.T) {
	for name, c := range map[string]struct {
		task  Task
		then  func(*pod)
		lasts time.Duration
	}{
		"timeout":           {Task{Timeout: time.Minute}, func(*pod) {}, time.Minute + lateness},
		"heartbeat timeout": {Task{Timeout: time.Hour, HeartbeatTimeout: time.Minute}, func(*pod) {}, time.Minute + lateness},
		"after a heartbeat": {Task{Timeout: time.Hour, HeartbeatTimeout: time.Minute}, func(p *pod) {
			p.wait(50 * time.Second)
			p.Heartbeat(p.now, p.conn, "a", "shop", jobs.Identity)
		}, time.Minute + lateness},
		"undelivered result": {Task{Timeout: time.Hour}, func(p *pod) { p.Undelivered(p.now, "a") }, replyRetryTime},
		"lost worker":        {Task{Timeout: time.Hour}, func(p *pod) { p.Disconnect(p.now, p.conn) }, reconnectTime},
		"worker that reconnects": {Task{Timeout: time.Minute}, func(p *pod) {
			p.Disconnect(p.now, p.conn)
			p.conn = new(Conn)
			p.poll(on("jobs"))
		}, time.Minute + lateness},
		"worker that is replaced under the same identity": {Task{Timeout: time.Hour}, func(p *pod) {
			p.Disconnect(p.now, p.conn)
			p.conn = new(Conn)
			p.Greet(p.conn)
			p.poll(Poll{Worker: jobs, Kind: Activity, Instance: "two"})
		}, reconnectTime},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPod()
			c.task.Token, c.task.Kind = "a", Activity
			p.poll(on("jobs"), c.task)
			p.BeginDrain(p.now)
			c.then(p)
			p.wait(c.lasts - time.Millisecond)
			assert.False(t, p.drained())
			p.wait(time.Millisecond)
			assert.True(t, p.drained())
		})
	}
}

func TestAnActivityEndsByItsID(t *testing.T) {
	p := newPod()
	p.poll(on("jobs"), activity("a"), activity("b"))
	p.EndActivity(p.now, ActivityID{"shop", "order", "another run", "a"})
	assert.Equal(t, 2, p.activities().Used)
	p.EndActivity(p.now, ActivityID{"shop", "order", "", "a"})
	assert.Equal(t, 1, p.activities().Used)
}

func TestAnActivityThatTheWorkerHasLetGoOfEndsAfterTwoIdleHeartbeats(t *testing.T) {
	p := newPod()
	p.poll(on("jobs"), activity("async"), activity("running"))
	p.wait(time.Minute)
	p.says(1, 9, false)
	assert.Equal(t, 1, p.activities().Used)
	assert.Len(t, p.Doubtful(p.now, 10), 2)
	assert.Empty(t, p.Doubtful(p.now, 10), "they have just been asked about")

	p.BeginDrain(p.now)
	p.End(p.now, "running", Completed)
	p.wait(time.Minute)
	p.says(0, 10, false)
	assert.False(t, p.drained())
	p.wait(time.Minute)
	p.says(0, 10, false)
	assert.True(t, p.drained())
}

func TestTheServerIsNotAskedAboutActivitiesThatTheWorkerHolds(t *testing.T) {
	p := newPod()
	p.poll(on("jobs"), activity("a"))
	p.wait(time.Minute)
	p.says(1, 9, false)
	assert.Empty(t, p.Doubtful(p.now, 10))
	p.BeginDrain(p.now)
	assert.Len(t, p.Doubtful(p.now, 10), 1)
}

func TestAnIdleHeartbeatProvesNothingOfAnotherWorker(t *testing.T) {
	for name, setUp := range map[string]func(*pod){
		"sessions": func(p *pod) {
			p.poll(Poll{Worker: jobs, Kind: Activity, Instance: "one", StartsSessions: true})
			p.poll(on("jobs"), activity("a"))
		},
		"a second worker on the queue": func(p *pod) {
			p.poll(on("jobs"))
			p.poll(Poll{Worker: jobs, Kind: Activity, Instance: "two"}, activity("a"))
		},
		"two whose polls name no instance": func(p *pod) {
			p.poll(Poll{Worker: jobs, Kind: Activity}, activity("a"))
			p.Observe(p.now, p.conn, SDKHeartbeat{Worker: jobs, Instance: "two"})
		},
	} {
		p := newPod()
		setUp(p)
		for range 3 {
			p.wait(time.Minute)
			p.says(0, 10, false)
		}
		assert.Equal(t, 1, p.activities().Used, name)
	}
}

func TestARestartedSidecarWaitsUntilTheWorkerIsShownIdle(t *testing.T) {
	p := restartedPod()
	p.BeginDrain(p.now)
	assert.True(t, p.Progress(p.now).Unheard)
	p.poll(on("jobs"))
	p.wait(10 * time.Minute)
	assert.False(t, p.drained())
	p.says(1, 99, true)
	assert.False(t, p.drained())
	assert.Equal(t, 1, p.activities().Used)
	p.says(1, 100, true)
	assert.True(t, p.drained(), "the capacity is 100, so that slot is false")
}

func TestARestartedSidecarWithNoWordFromTheWorkerWaitsAsLongAsADrainWould(t *testing.T) {
	p := restartedPod()
	p.poll(on("jobs"))
	p.wait(50 * time.Minute)
	p.BeginDrain(p.now)
	p.says(1, 100, true)
	assert.False(t, p.drained(), "it may have 101 slots")
	p.wait(10 * time.Minute)
	assert.True(t, p.drained())
}

func TestOnlyARestartedSidecarAdoptsAnActivityByItsHeartbeat(t *testing.T) {
	for p, want := range map[*pod]int{newPod(): 0, restartedPod(): 1} {
		for range 3 {
			p.Heartbeat(p.now, p.conn, "unknown", "shop", jobs.Identity)
			p.wait(heartbeatGap - time.Second)
		}
		assert.Equal(t, want, p.Progress(p.now).Tasks[Activity])
	}
}

func TestASessionQueueIsServedWhileASessionIsOpen(t *testing.T) {
	p := newPod()
	creation, own := on("jobs"), on("resource@elsewhere")
	creation.StartsSessions = true
	p.poll(Poll{Worker: jobs, Kind: Workflow, Instance: "one", StickyQueue: "sticky"})
	p.poll(creation, activity("session"))
	p.BeginDrain(p.now)
	p.wait(time.Minute)
	assert.False(t, p.poll(creation))
	assert.True(t, p.poll(own, activity("a")))
	require.Len(t, p.Reports(p.now), 1)
	assert.Equal(t, 2, p.activities().Used)
	assert.Equal(t, []Farewell{{Worker: jobs, StickyQueue: "sticky"}}, p.Farewells())

	p.End(p.now, "a", Completed)
	p.End(p.now, "session", Completed)
	assert.False(t, p.poll(own))
	assert.True(t, p.drained())
}

func TestAHostQueueIsServedUntilThePodIsQuiet(t *testing.T) {
	for _, name := range []string{"files-pod-a", "7d9f2c1e-51b0-4f0a-9c3d-0a1b2c3d4e5f"} {
		p := newPod()
		p.poll(on(name))
		p.poll(on("jobs"), activity("a"))
		p.BeginDrain(p.now)
		p.End(p.now, "a", Completed)
		p.wait(hostQueueLinger - time.Second)
		assert.False(t, p.drained())
		assert.True(t, p.poll(on(name), activity("b")))
		assert.Equal(t, 1, p.activities().Used)
		p.End(p.now, "b", Completed)
		p.wait(hostQueueLinger)
		assert.False(t, p.poll(on(name)))
		assert.True(t, p.drained())
	}
}

func TestAQueueThatOnlyLooksLikeTheHostsIsDrained(t *testing.T) {
	tenant := on("tenant-7d9f2c1e-51b0-4f0a-9c3d-0a1b2c3d4e5f")
	p := newPod()
	p.poll(tenant, activity("a"))
	p.BeginDrain(p.now)
	assert.False(t, p.poll(tenant), "it is the only queue")
	p.poll(on("jobs"))
	require.Equal(t, []Worker{tenant.Worker}, p.HostQueues())
	p.Shared(tenant.Worker)
	assert.False(t, p.poll(tenant))
	assert.Len(t, p.Reports(p.now), 2)
}

func TestCapacity(t *testing.T) {
	p := newPod()
	p.poll(on("jobs"), activity("a"), activity("b"))
	assert.Zero(t, p.activities().Capacity)
	p.wait(fullAfter)
	assert.Equal(t, 2, p.activities().Capacity, "it has stopped polling")
	call := p.OpenPoll(p.now, p.conn, on("jobs"))
	assert.Zero(t, p.activities().Capacity, "it had room after all")
	p.Close(p.now, call)

	p.End(p.now, "a", Completed)
	p.End(p.now, "b", Failed)
	p.wait(time.Minute)
	p.says(0, 0, true)
	p.says(1, 100, true)
	assert.Equal(t, Slots{Polled: true, Capacity: 100, Supplier: FixedSupplier, Processed: 2, Failed: 1}, p.activities())
}

func TestAWorkerThatHasGoneIsNoLongerReported(t *testing.T) {
	for name, leave := range map[string]func(*pod){
		"stopped":      func(p *pod) { p.Stop("shop", jobs.Identity, "one") },
		"disconnected": func(p *pod) { p.Disconnect(p.now, p.conn) },
		"silent":       func(p *pod) { p.wait(forgetAfter) },
	} {
		p := newPod()
		p.poll(on("jobs"), activity("a"))
		leave(p)
		assert.Len(t, p.Reports(p.now), 1, name)
		p.End(p.now, "a", Completed)
		assert.Empty(t, p.Reports(p.now), name)
	}
}

func TestOneWrongSumOfSlotsIsNotKept(t *testing.T) {
	for _, overcounts := range []bool{false, true} {
		p := newPod()
		p.says(0, 3, overcounts)
		p.poll(on("jobs"), activity("a"))
		p.says(0, 2, overcounts) // The SDK has updated one number, and not yet the other.
		for range 3 {
			p.wait(time.Minute)
			p.says(1, 2, overcounts)
		}
		assert.Equal(t, 3, p.activities().Capacity)
		assert.Equal(t, 1, p.activities().Used)
	}
}

func TestEagerTasksFromBeforeTheFirstPollAreReported(t *testing.T) {
	p := newPod()
	p.Close(p.now, p.OpenEagerStart(p.conn, "shop", "jobs"), Task{Token: "first", Timeout: time.Minute})
	completion := p.OpenCompletion(p.conn, "first")
	p.End(p.now, "first", Completed)
	p.Close(p.now, completion, activity("a"))
	p.poll(on("jobs"))
	assert.Equal(t, 1, p.activities().Used)
}
