package ledger

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// world plays a worker and a server, and knows which tasks really run.
type world struct {
	*pod
	open    []*openCall
	running map[string]*realTask
	serial  int
	// ended counts the tasks whose end the ledger must have noticed.
	ended, failed int64
	// exact is false once the ledger has been given cause to count too many.
	exact bool
	// restarted is set once it has lost its count.
	restarted bool
}

type openCall struct {
	*Call
	queue string
	kinds []Kind
	// completes is the token of the workflow task that the call ends.
	completes string
}

type realTask struct {
	Task
	queue         string
	ends, silence time.Time
}

var queues = []string{"jobs", "mail"}

func (w *world) pick(t *rapid.T, kind Kind) *realTask {
	tokens := slices.DeleteFunc(slices.Sorted(maps.Keys(w.running)), func(token string) bool { return w.running[token].Kind != kind })
	if len(tokens) == 0 {
		t.Skip()
	}
	return w.running[rapid.SampledFrom(tokens).Draw(t, "task")]
}

func (w *world) end(token string, outcome Outcome) {
	if w.running[token] != nil {
		w.ended++
		if outcome == Failed {
			w.failed++
		}
	}
	delete(w.running, token)
	w.End(w.now, token, outcome)
}

func (w *world) poll(t *rapid.T) {
	poll := on(rapid.SampledFrom(queues).Draw(t, "queue"))
	poll.Kind = Kind(rapid.IntRange(0, int(kinds)-1).Draw(t, "kind"))
	call := w.OpenPoll(w.now, w.conn, poll)
	require.Equal(t, w.Draining(), call == nil)
	if call != nil {
		w.open = append(w.open, &openCall{Call: call, queue: poll.TaskQueue, kinds: []Kind{poll.Kind}})
	}
}

func (w *world) startEagerly(t *rapid.T) {
	w.pod.poll(on("jobs")) // Only a worker that polls can start a workflow eagerly.
	call := w.OpenEagerStart(w.conn, "shop", "jobs")
	require.Equal(t, w.Draining(), call == nil)
	if call != nil {
		w.open = append(w.open, &openCall{Call: call, queue: "jobs", kinds: []Kind{Workflow}})
	}
}

func (w *world) completeWorkflowTask(t *rapid.T) {
	task := w.pick(t, Workflow)
	w.open = append(w.open, &openCall{Call: w.OpenCompletion(w.conn, task.Token), queue: task.queue, kinds: []Kind{Workflow, Activity, Activity}, completes: task.Token})
}

func (w *world) answer(t *rapid.T) {
	if len(w.open) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(w.open)-1).Draw(t, "call")
	call := w.open[i]
	w.open = slices.Delete(w.open, i, i+1)
	w.end(call.completes, Completed)
	var tasks []Task
	for _, kind := range call.kinds {
		if rapid.IntRange(0, 3).Draw(t, "empty") == 0 {
			continue
		}
		w.serial++
		task := &realTask{Task: Task{Token: strconv.Itoa(w.serial), Kind: kind}, queue: call.queue}
		task.Timeout = rapid.SampledFrom([]time.Duration{10 * time.Second, 50 * time.Minute}).Draw(t, "timeout")
		task.ends, task.silence = w.now.Add(task.Timeout), w.now.Add(task.Timeout)
		if kind == Activity && rapid.Bool().Draw(t, "heartbeats") {
			task.HeartbeatTimeout, task.silence = time.Minute, w.now.Add(time.Minute)
		}
		w.running[task.Token], tasks = task, append(tasks, task.Task)
	}
	w.Close(w.now, call.Call, tasks...)
}

func (w *world) reply(t *rapid.T) {
	task := w.pick(t, Kind(rapid.IntRange(0, int(kinds)-1).Draw(t, "kind")))
	outcome := rapid.SampledFrom([]Outcome{Completed, Failed}).Draw(t, "outcome")
	for range rapid.IntRange(1, 2).Draw(t, "tries") {
		w.end(task.Token, outcome)
	}
}

func (w *world) heartbeat(t *rapid.T) {
	task := w.pick(t, Activity)
	if task.HeartbeatTimeout > 0 {
		task.silence = w.now.Add(task.HeartbeatTimeout)
	}
	w.Heartbeat(w.now, w.conn, task.Token, "shop", jobs.Identity)
}

func (w *world) sdkHeartbeat(t *rapid.T) {
	heartbeat := SDKHeartbeat{Worker: on(rapid.SampledFrom(queues).Draw(t, "queue")).Worker, Instance: "one", Overcounts: true}
	for kind := range kinds {
		used := 0
		for _, task := range w.running {
			if task.Kind == kind && task.queue == heartbeat.TaskQueue {
				used++
			}
		}
		heartbeat.Slots[kind] = SDKSlots{Supplier: FixedSupplier, Used: max(used, rapid.IntRange(0, 1).Draw(t, "false slot")), Available: 1000 - used}
	}
	w.Observe(w.now, w.conn, heartbeat)
}

func (w *world) passTime(t *rapid.T) {
	w.wait(rapid.SampledFrom([]time.Duration{time.Second, 6 * time.Second, 45 * time.Second}).Draw(t, "pause"))
	for token, task := range w.running {
		if w.now.After(task.ends) || w.now.After(task.silence) {
			delete(w.running, token)
			w.exact = false
		}
	}
}

// restart loses the ledger and the open calls. The worker then polls again.
func (w *world) restart(*rapid.T) {
	w.Ledger, w.conn, w.open = New(w.now, "pod-a", time.Hour), new(Conn), nil
	w.exact, w.restarted = false, true
	for _, queue := range queues {
		w.pod.poll(on(queue))
	}
}

func (w *world) check(t *rapid.T) {
	progress := w.Progress(w.now)
	require.Equal(t, len(w.open), progress.Calls)
	if progress.Drained() {
		require.Empty(t, w.running, "the drain ended under a task")
	}
	var actual [kinds]int
	for _, task := range w.running {
		actual[task.Kind]++
	}
	for kind := range kinds {
		require.True(t, w.restarted || progress.Tasks[kind] >= actual[kind], "a task is not counted")
	}
	if !w.exact {
		return
	}
	require.Equal(t, actual, progress.Tasks)
	require.Equal(t, w.Draining() && len(w.running)+len(w.open) == 0, progress.Drained())
	if w.now.Sub(w.startedAt) >= forgetAfter {
		return // A silent worker's totals go with it.
	}
	var used [kinds]int
	var processed, failed int64
	for _, report := range w.Reports(w.now) {
		for kind, slots := range report.Slots {
			used[kind], processed, failed = used[kind]+slots.Used, processed+slots.Processed, failed+slots.Failed
		}
	}
	require.Equal(t, actual, used)
	require.Equal(t, []int64{w.ended, w.failed}, []int64{processed, failed})
}

func TestTheCountNeverMissesATaskAndEveryDrainEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{pod: newPod(), running: map[string]*realTask{}, exact: true}
		rarely := func(action func(*rapid.T)) func(*rapid.T) {
			return func(t *rapid.T) {
				if rapid.IntRange(0, 4).Draw(t, "chance") != 3 {
					t.Skip()
				}
				action(t)
			}
		}
		for range 3 {
			t.Repeat(map[string]func(*rapid.T){
				"": w.check, "poll": w.poll, "start": w.startEagerly, "complete": w.completeWorkflowTask, "answer": w.answer, "answer too": w.answer,
				"reply": w.reply, "heartbeat": w.heartbeat, "SDK heartbeat": w.sdkHeartbeat, "time": w.passTime,
				"drain": rarely(func(*rapid.T) { w.BeginDrain(w.now) }), "restart": rarely(w.restart),
			})
		}

		// The worker falls silent, with whatever it holds.
		w.BeginDrain(w.now)
		for len(w.open) > 0 {
			w.answer(t)
		}
		w.wait(time.Hour)
		require.True(t, w.drained(), "it waits for %v", w.Progress(w.now))
	})
}
