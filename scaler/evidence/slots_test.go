package evidence

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// The figures are those of TypeScript workers with 100 slots.
func TestFalseUsedSlotIsToldFromOneRealTask(t *testing.T) {
	old, fixed := temporal.SDK{Name: "temporal-typescript", Version: "1.20.3"}, temporal.SDK{Name: "temporal-typescript", Version: "1.28.0"}
	beat := func(second int, sdk temporal.SDK, used, free int64) read {
		h := sent(second)
		h.SDK, h.Activity = sdk, temporal.Slots{Used: used, Total: used + free}
		return list(second, h)
	}
	local := func(workflowSlots int64) read {
		h := sent(60)
		h.SDK, h.Workflow.Used, h.LocalActivity.Used = old, workflowSlots, 1
		return list(60, h)
	}
	workflow := func(second int, finished, localSlots int64) read {
		h := sent(second)
		h.SDK, h.Workflow, h.Tasks, h.LocalActivity.Used = old, temporal.Slots{Used: 1, Total: 41}, finished, localSlots
		return list(second, h)
	}
	running := temporal.RunningActivity{TaskQueue: jobs.Name, Identity: "1@host"}
	for name, c := range map[string]struct {
		reads []read
		busy  bool
	}{
		"one too many":                          {[]read{beat(0, old, 0, 100), beat(60, old, 1, 100)}, false},
		"one task":                              {[]read{beat(0, old, 0, 100), beat(60, old, 1, 99)}, true},
		"one task, and one too many":            {[]read{beat(0, old, 0, 100), beat(60, old, 2, 99)}, true},
		"after a local activity":                {[]read{local(0)}, false},
		"during one":                            {[]read{local(1)}, true},
		"never seen idle":                       {[]read{beat(60, old, 1, 100)}, true},
		"but no workflow has an activity":       {[]read{beat(60, old, 1, 100), activities(61)}, false},
		"and one has":                           {[]read{beat(60, old, 1, 99), activities(61, running)}, true},
		"and had one, which another may follow": {[]read{beat(60, old, 1, 99), activities(61, running), activities(75)}, true},
		"until the next heartbeat":              {[]read{beat(60, old, 1, 99), activities(61, running), activities(75), beat(120, old, 1, 100)}, false},
		"and too many are open to tell":         {[]read{beat(60, old, 1, 100), searchUnderWay(61)}, true},
		"and the look came before the task":     {[]read{activities(1), backlog(50, busy), beat(60, old, 1, 99)}, true},
		"a workflow slot, never seen idle":      {[]read{workflow(60, 2, 0)}, true},
		"which no task has ended since":         {[]read{workflow(60, 2, 0), workflow(120, 2, 0)}, false},
		"which tasks take in turn":              {[]read{workflow(60, 2, 0), workflow(120, 3, 0)}, true},
		"which a local activity may hold":       {[]read{workflow(60, 2, 1), workflow(120, 2, 1)}, true},
		"but not for over two minutes":          {[]read{workflow(60, 2, 1), workflow(120, 2, 1), workflow(181, 2, 1)}, false},
		"a later release is always believed":    {[]read{beat(60, fixed, 1, 99), activities(61)}, true},
		"and so is Go":                          {[]read{beat(0, temporal.SDK{Name: "temporal-go"}, 0, 99), beat(60, temporal.SDK{Name: "temporal-go"}, 1, 99)}, true},
	} {
		s := fold(append([]read{backlog(0, quiet)}, c.reads...)...)
		require.Equal(t, c.busy, s.LiveWorkers()[0].Busy(), name)
	}
}

// Each heartbeat shows the false slot anew. If it needed a search of its own, the answer would flap between the two.
func TestFalseUsedSlotStaysFalseBesideABusyWorker(t *testing.T) {
	beat := func(second int, finished int64) read {
		h := sent(second)
		h.SDK, h.Activity, h.Tasks = temporal.SDK{Name: "temporal-typescript", Version: "1.20.3"}, temporal.Slots{Used: 1, Total: 101}, finished
		return list(second, h)
	}
	mail := func(second int) read {
		queues := map[temporal.QueueID]temporal.Stats{jobs: quiet, {Name: "mail", Type: temporal.Activity}: busy}
		return record(second, VersionRead{Version: temporal.Version{Status: temporal.Current, Queues: queues}})
	}
	other, own := temporal.RunningActivity{TaskQueue: jobs.Name, Identity: "1@other"}, temporal.RunningActivity{TaskQueue: jobs.Name, Identity: "1@host"}
	for name, c := range map[string]struct {
		reads []read
		busy  bool
	}{
		"the next heartbeat":               {[]read{beat(70, 0)}, false},
		"with a new search under way":      {[]read{searchUnderWay(65), beat(70, 0)}, false},
		"after a task on another queue":    {[]read{mail(20), beat(70, 0)}, false},
		"after a task on its own":          {[]read{backlog(20, busy), beat(70, 0)}, true},
		"after one that it has finished":   {[]read{beat(70, 1)}, true},
		"after a search that has found it": {[]read{activities(65, own), beat(70, 0)}, true},
	} {
		s := fold(append([]read{backlog(0, quiet), beat(10, 0), activities(11, other)}, c.reads...)...)
		require.Equal(t, c.busy, s.LiveWorkers()[0].Busy(), name)
	}
}

// A set of queues holds every worker of its pods, as an activity from any queue dies with the pod.
func TestActivityFromAPodsOtherQueueIsNoFalseSlot(t *testing.T) {
	h := sent(10)
	h.SDK, h.Activity, h.TaskQueue = temporal.SDK{Name: "temporal-typescript", Version: "1.20.3"}, temporal.Slots{Used: 1, Total: 100}, "mail"
	s := fold(backlog(0, quiet), list(10, h), activities(11, temporal.RunningActivity{TaskQueue: "mail", Identity: h.Identity}))
	require.True(t, s.LiveWorkers()[0].Busy())

	s = fold(backlog(0, quiet), list(10, h), activities(11))
	require.False(t, s.LiveWorkers()[0].Busy())
	s.OtherQueues = []Queue{{QueueID: temporal.QueueID{Name: "mail", Type: temporal.Activity}, LastDispatch: at(20)}}
	h.SentAt = at(70)
	require.True(t, list(70, h)(s).LiveWorkers()[0].Busy(), "it has taken a task since the search")
}
