package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Service is the evidence on whether the target can take over Current's queues.
type Service struct {
	CurrentQueues, TargetQueues []temporal.QueueID
	// Pollers are on TargetQueues, and are the target's or unversioned.
	Pollers []Poller
	// Heartbeats are the target's. A server that keeps none leaves only the pollers to go by.
	Heartbeats            []temporal.Heartbeat
	HeartbeatsUnsupported bool
	// Owners has those of TargetQueues that another worker deployment serves.
	Owners map[temporal.QueueID]string
	// ServedBefore names the queues on which unversioned workers have completed workflows. It and Wakers are read only if Needs asks.
	ServedBefore []string
	Wakers       Wakers
}

// Poller is a poller on a queue.
type Poller struct {
	temporal.Poller
	Queue temporal.QueueID
}

// awaitService says what keeps the target from serving, if anything. Temporal's
// own guard passes idle queues and dead workers.
func (p *planner) awaitService(t *Build) (verdict, bool) {
	if p.ObjectsUnread != nil {
		return readFailed(p.ObjectsUnread), true
	}
	if v, waiting := p.awaitPods(t, nil); waiting {
		return withSidecarHint(t, v), true
	}
	if t.Version.Status == temporal.NotRegistered {
		return withSidecarHint(t, awaitPollers("Build %s has ready pods, but no worker has registered it. Check that the worker reads "+
			"TEMPORAL_DEPLOYMENT_NAME and TEMPORAL_WORKER_BUILD_ID, and that Temporal's limit on versions has room", t.ID)), true
	}
	service, err := p.Service.Get()
	if err != nil {
		return readFailed(err), true
	}
	if missing := p.unpolledQueues(t, service); len(missing) > 0 {
		return awaitPollers("Build %s has no live poller on %s. If a queue is retired, list it in spec.ignoredTaskQueues",
			t.ID, nameQueues(missing)), true
	}
	if !slices.ContainsFunc(service.TargetQueues, func(q temporal.QueueID) bool { return p.polls(t, service, q) }) {
		return awaitPollers("Build %s has no live poller on any task queue", t.ID), true
	}
	if v, waiting := p.awaitSidecar(t, service); waiting {
		return v, true
	}
	if stray := p.unassignedQueues(t, service); len(stray) > 0 {
		return verdict{Because(v1alpha1.ReasonUnassignedTaskQueue,
			"Build %s polls %s, which no pool lists, so its work would wake no pod. Add it to a pool's taskQueues, or to spec.ignoredTaskQueues",
			t.ID, nameQueues(stray)), v1alpha1.ReasonUnassignedTaskQueue}, true
	}
	for _, pool := range t.Pools {
		if wait := awaitKEDA(pool); wait.IsSet() && t.ID != p.Routing.Ramping {
			p.recheckIn(afterAWait)
			return verdict{Cause: wait}, true
		}
	}
	return verdict{}, false
}

func awaitPollers(format string, args ...any) verdict {
	return verdict{Because(v1alpha1.ReasonWaitingForPollers, format, args...), v1alpha1.ReasonNoPollers}
}

func awaitKEDA(pool Pool) Cause {
	switch {
	case pool.AwaitingKEDASince.IsZero():
		return Cause{}
	case pool.KEDAError != "":
		return Because(v1alpha1.ReasonWaitingForKEDA, "KEDA cannot scale ScaledObject %s: %s. Check that KEDA can reach Neaptide's --advertise address",
			pool.DeploymentName, pool.KEDAError)
	default:
		return Because(v1alpha1.ReasonWaitingForKEDA, "KEDA has not taken up ScaledObject %s. Check that its operator runs and watches this namespace",
			pool.DeploymentName)
	}
}

// unpolledQueues returns the queues, of Current or declared, on which the target has no live poller.
func (p *planner) unpolledQueues(t *Build, service Service) []string {
	var missing []string
	for _, q := range service.CurrentQueues {
		if !p.ignores(q.Name) && !p.polls(t, service, q) {
			missing = append(missing, q.Name)
		}
	}
	for _, pool := range t.Pools {
		for _, name := range pool.TaskQueues {
			if !slices.ContainsFunc(service.TargetQueues, func(q temporal.QueueID) bool { return q.Name == name && p.polls(t, service, q) }) {
				missing = append(missing, name)
			}
		}
	}
	return missing
}

func (p *planner) unassignedQueues(t *Build, service Service) []string {
	var stray []string
	for _, q := range service.TargetQueues {
		if len(t.Pools) > 1 && !p.ignores(q.Name) && !slices.ContainsFunc(t.Pools, func(pool Pool) bool { return pool.lists(q.Name) }) {
			stray = append(stray, q.Name)
		}
	}
	return stray
}

func (p Pool) lists(taskQueue string) bool { return slices.Contains(p.TaskQueues, taskQueue) }

// takenQueue names a queue that traffic for the target would take from another worker deployment, if there is one.
func (p *planner) takenQueue(t *Build) Cause {
	service, _ := p.Service.Get()
	for _, q := range service.TargetQueues {
		if owner := service.Owners[q]; owner != "" && !matchesAny(p.spec.TakeOverTaskQueues, q.Name) {
			return Because(v1alpha1.ReasonTaskQueueTaken, "Build %s polls task queue %q, which worker deployment %q serves, and so gets no traffic. "+
				"Use another queue or Temporal namespace, or list the queue in spec.takeOverTaskQueues", t.ID, q.Name, owner)
		}
	}
	return Cause{}
}

var globToRegexp = strings.NewReplacer(`\*`, `.*`, `\?`, `.`)

func (p *planner) ignores(taskQueue string) bool {
	return matchesAny(p.spec.IgnoredTaskQueues, taskQueue)
}

// matchesAny takes globs in which, unlike in a path, * crosses a slash.
func matchesAny(globs []string, taskQueue string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, err := regexp.MatchString("^"+globToRegexp.Replace(regexp.QuoteMeta(glob))+"$", taskQueue)
		return matched && err == nil
	})
}

func nameQueues(names []string) string {
	const most = 5
	slices.Sort(names)
	names = slices.Compact(names)
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%q", name))
	}
	switch list := strings.Join(quoted, ", "); {
	case len(names) == 1:
		return "task queue " + list
	case len(names) > most:
		return fmt.Sprintf("task queues %s and %d more", list, len(names)-most)
	default:
		return "task queues " + list
	}
}

// WorkflowQueues returns the names of the target's queues of workflow tasks.
func (s Service) WorkflowQueues() []string {
	return temporal.NamesOf(s.TargetQueues, temporal.Workflow)
}
