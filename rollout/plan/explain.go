package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// TasksInAnswer is how many of a workflow's tasks an answer tells of.
const TasksInAnswer = 2

// Lookup is what Temporal shows of the work that a Question names.
type Lookup struct {
	Workflow temporal.WorkflowWork
	// Queues are those of the workflow's first tasks, or else each type of the one that was asked about.
	Queues map[temporal.QueueID]temporal.Queue
	Wakers Wakers
}

// NeedsLookup returns the question that waits, if there is a valid one.
func NeedsLookup(snapshot Snapshot) (v1alpha1.Question, bool) {
	r, asked := snapshot.request(v1alpha1.ControlExplain)
	question, err := v1alpha1.ParseQuestion(r.Value)
	return question, asked && err == nil
}

// explain answers a question from the finished report. It changes nothing, so there is no event, and nothing to store.
func (p *planner) explain() {
	r, asked := p.request(v1alpha1.ControlExplain)
	if !asked {
		return
	}
	question, invalid := v1alpha1.ParseQuestion(r.Value)
	answer := Answer{Request: r, At: p.now}
	switch found, err := p.Lookup.Get(); {
	case invalid != nil:
		answer.Refusal = invalid.Error()
	case p.Unread.IsSet():
		answer.Refusal = p.Unread.Message
	case err != nil:
		answer.Refusal = err.Error()
	case question.WorkflowID != "":
		answer.Detail = strings.Join(p.explainWorkflow(found), "\n")
	default:
		answer.Detail = strings.Join(p.explainQueue(question.TaskQueue, found), "\n")
	}
	p.reply(answer, nil)
}

func (p *planner) explainWorkflow(found Lookup) (lines []string) {
	w := found.Workflow
	switch {
	case w.Status == "":
		return []string{"The rollout's Temporal namespace has no such workflow."}
	case !w.Open:
		return []string{fmt.Sprintf("It has ended as %s, and waits for no build.", w.Status)}
	case w.BuildID == "":
		lines = append(lines, fmt.Sprintf("It is %s, and is pinned to no build.", w.Status))
	case w.DeploymentName != p.DeploymentName:
		return []string{fmt.Sprintf("It is %s, and is pinned to build %.130q of another worker deployment, %.330q.", w.Status, w.BuildID, w.DeploymentName)}
	default:
		lines = append(lines, fmt.Sprintf("It is %s, and is pinned to build %s.", w.Status, w.BuildID))
	}
	if len(w.Tasks) == 0 {
		lines = append(lines, "It has no task for a worker, and so waits for a timer, a signal or another workflow.")
	}
	for _, task := range w.Tasks[:min(len(w.Tasks), TasksInAnswer)] {
		subject := fmt.Sprintf("Its workflow task on task queue %.100q", task.Queue.Name)
		if task.Queue.Type == temporal.Activity {
			subject = fmt.Sprintf("Its activity %.100q on task queue %.100q", task.Activity, task.Queue.Name)
		}
		switch {
		case task.Started:
			lines = append(lines, fmt.Sprintf("%s is running, in attempt %d.", subject, task.Attempt))
		case task.BackingOff:
			lines = append(lines, fmt.Sprintf("%s has failed, and waits for the time of attempt %d.", subject, task.Attempt))
		case p.followsPin(w, task.Queue):
			lines = append(lines, fmt.Sprintf("%s waits for that build. %s.", subject, p.stateOf(w.BuildID, task.Queue.Name)))
		default:
			lines = append(lines, fmt.Sprintf("%s waits for %s.", subject, p.destination(task.Queue, found)))
		}
	}
	if more := len(w.Tasks) - TasksInAnswer; more > 0 {
		lines = append(lines, fmt.Sprintf("Further activities: %d.", more))
	}
	return lines
}

// followsPin reports whether a task stays on its workflow's build. An activity does only on a queue that the build has polled.
func (p *planner) followsPin(w temporal.WorkflowWork, id temporal.QueueID) bool {
	queues := p.foreign(w.BuildID).Queues
	if b := p.build(w.BuildID); b != nil {
		queues = b.queues()
	}
	return w.BuildID != "" && (id.Name == w.TaskQueue || slices.ContainsFunc(queues, func(q Queue) bool { return q.QueueID == id }))
}

func (p *planner) explainQueue(name string, found Lookup) (lines []string) {
	var ids []temporal.QueueID
	for _, t := range []temporal.QueueType{temporal.Workflow, temporal.Activity, temporal.Nexus} {
		id := temporal.QueueID{Name: name, Type: t}
		if q := found.Queues[id]; q.Owner != "" || q.Sum.Waiting() > 0 || len(q.Pollers) > 0 {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return []string{fmt.Sprintf("No task waits. One would wait for %s.", p.destination(temporal.QueueID{Name: name, Type: temporal.Workflow}, found))}
	}
	for i, id := range ids {
		to := p.destination(id, found)
		if i > 0 && to == p.destination(ids[i-1], found) {
			to = "the same"
		}
		lines = append(lines, fmt.Sprintf("Waiting %s tasks: %d. New ones go to %s.", id.Type, found.Queues[id].Sum.Waiting(), to))
	}
	for _, b := range p.Builds {
		if !p.Routing.Routes(b.ID) && slices.ContainsFunc(b.queues(), func(q Queue) bool { return q.Name == name && q.Waiting() > 0 }) {
			lines = append(lines, fmt.Sprintf("Some are pinned to build %s. %s.", b.ID, p.stateOf(b.ID, name)))
		}
	}
	return lines
}

// destination says who takes a task that is pinned to no build.
func (p *planner) destination(id temporal.QueueID, found Lookup) string {
	switch q, r := found.Queues[id], p.Routing; {
	case q.Owner == p.DeploymentName && r.Current == "":
		return fmt.Sprintf("unversioned workers, but %g%% for build %s. %s", r.Percent, r.Ramping, p.stateOf(r.Ramping, id.Name))
	case q.Owner == p.DeploymentName && r.Ramping != "":
		return fmt.Sprintf("build %s, but %g%% for build %s. %s. %s", r.Current, r.Percent, r.Ramping, p.stateOf(r.Current, id.Name), p.stateOf(r.Ramping, id.Name))
	case q.Owner == p.DeploymentName:
		return fmt.Sprintf("build %s, which is Current. %s", r.Current, p.stateOf(r.Current, id.Name))
	case q.Owner != "":
		return fmt.Sprintf("another worker deployment, %.330q", q.Owner)
	case p.unversionedPollers(q) > 0:
		return fmt.Sprintf("unversioned workers, of which the queue has %d", p.unversionedPollers(q))
	case found.Wakers.WakeUnversioned(id.Name):
		return "unversioned workers, which a ScaledObject wakes"
	}
	return "a worker that does not exist. No build that gets traffic has polled this queue, and no unversioned worker does. Check the queue's name, or deploy a build that polls it"
}

// stateOf says whether a build can take a queue's tasks.
func (p *planner) stateOf(buildID, taskQueue string) string {
	versions := p.plan.Report.Versions
	if i := slices.IndexFunc(versions, func(v v1alpha1.VersionStatus) bool { return v.BuildID == buildID && v.Degraded != nil }); i >= 0 {
		return versions[i].Degraded.Message
	}
	b := p.build(buildID)
	if b == nil {
		return "This rollout does not run build " + buildID
	}
	i := slices.IndexFunc(b.Pools, func(pool Pool) bool { return b.serves(pool, taskQueue) })
	if i < 0 {
		return "No pool of build " + buildID + " lists the queue, so its tasks wake no pod"
	}
	switch pool := b.Pools[i]; {
	case pool.NoGrowth != "":
		return fmt.Sprintf("ScaledObject %s is paused at %d pods", pool.DeploymentName, pool.Replicas)
	case pool.Replicas == 0:
		return fmt.Sprintf("Deployment %s is asleep, and wakes for a task", pool.DeploymentName)
	case pool.Replicas >= pool.Ceiling:
		return fmt.Sprintf("Deployment %s has %d of %d pods ready, and may have no more", pool.DeploymentName, pool.ReadyPods, pool.Replicas)
	default:
		return fmt.Sprintf("Deployment %s has %d of %d pods ready", pool.DeploymentName, pool.ReadyPods, pool.Replicas)
	}
}
