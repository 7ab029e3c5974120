package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestExplainSaysWhatWorkWaitsFor(t *testing.T) {
	const ours = "shop/orders"
	running := func(buildID string, tasks ...temporal.PendingTask) temporal.WorkflowWork {
		return temporal.WorkflowWork{Status: "Running", Open: true, TaskQueue: jobs.Name, DeploymentName: ours, BuildID: buildID, Tasks: tasks}
	}
	type queues = map[temporal.QueueID]temporal.Queue
	workflow, queue := v1alpha1.Question{WorkflowID: "order-1"}, v1alpha1.Question{TaskQueue: "mail"}
	for name, c := range map[string]struct {
		question v1alpha1.Question
		found    Lookup
		want     string
	}{
		"no such workflow": {workflow, Lookup{}, "The rollout's Temporal namespace has no such workflow."},
		"it has ended":     {workflow, Lookup{Workflow: temporal.WorkflowWork{Status: "Failed"}}, "It has ended as Failed, and waits for no build."},
		"a signal":         {workflow, Lookup{Workflow: running("v1")}, "so waits for a timer, a signal or another workflow."},
		"a sleeping build": {workflow, Lookup{Workflow: running("v1", temporal.PendingTask{Queue: jobs})}, "waits for that build. Deployment v1-default is asleep, and wakes for a task."},
		"a retry":          {workflow, Lookup{Workflow: running("v1", temporal.PendingTask{Queue: mail, Attempt: 3, BackingOff: true})}, "waits for the time of attempt 3."},
		"another deployment's activity": {
			workflow, Lookup{Workflow: running("v1", temporal.PendingTask{Queue: mail, Activity: "Send"}), Queues: queues{mail: {Owner: "shop/mail"}}},
			`Its activity "Send" on task queue "mail" waits for another worker deployment, "shop/mail".`,
		},
		"Current's queue": {
			queue, Lookup{Queues: queues{mail: {Owner: ours, Sum: temporal.Stats{Backlog: 4}}}},
			"Waiting activity tasks: 4. New ones go to build v2, which is Current. Deployment v2-default is asleep, and wakes for a task.",
		},
		"a sleeping fleet": {queue, Lookup{Wakers: Wakers{{TaskQueues: []string{"mail"}}}}, "No task waits. One would wait for unversioned workers, which a ScaledObject wakes."},
		"nobody's queue":   {queue, Lookup{Queues: queues{mail: {Sum: temporal.Stats{Backlog: 1}}}}, "go to a worker that does not exist."},
	} {
		w := atRest(t)
		w.events, w.Lookup = nil, Read(c.found, nil)
		answer := w.control(v1alpha1.ControlExplain, c.question.String())
		require.True(t, answer.Accepted, name)
		require.Contains(t, answer.Message, c.want, name)
		require.Empty(t, w.events, name)
	}
}

func TestExplainRefusesWhatItCannotAnswer(t *testing.T) {
	w := atRest(t)
	require.Contains(t, w.control(v1alpha1.ControlExplain, "order-1").Message, "must be JSON")
	w.Lookup = Read(Lookup{}, errDown)
	require.Equal(t, "Refused to explain: the read failed", w.control(v1alpha1.ControlExplain, `{"queue": "jobs"}`).Message)
}
