package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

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
		return p.awaitRegistration(t), true
	}
	service, err := p.Service.Get()
	if err != nil {
		return readFailed(err), true
	}
	if missing := p.unpolledQueues(t, service); len(missing) > 0 {
		v := awaitPollers("Build %s has no live poller on %s", t.ID, nameQueues(missing))
		if p.pollersAreLate(t) {
			v.Message += ". If a queue is retired, list it in spec.ignoredTaskQueues"
		}
		return v, true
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
		if wait := p.awaitKEDA(pool); wait.IsSet() && t.ID != p.Routing.Ramping {
			p.recheckIn(afterAWait)
			return verdict{Cause: wait}, true
		}
	}
	return verdict{}, false
}

func awaitPollers(format string, args ...any) verdict {
	return verdict{Because(v1alpha1.ReasonWaitingForPollers, format, args...), v1alpha1.ReasonNoPollers}
}

// usualPollDelay is how long a healthy worker takes from being ready to polling every queue.
const usualPollDelay = 20 * time.Second

// pollersAreLate reports whether the wait for pollers is unusual, and so deserves advice.
func (p *planner) pollersAreLate(t *Build) bool {
	delay := min(usualPollDelay, p.spec.Rollout.ProgressDeadline.Value()/4)
	return slices.ContainsFunc(t.Pools, func(pool Pool) bool {
		return slices.ContainsFunc(pool.Pods, func(pod Pod) bool { return !pod.ReadySince.IsZero() && p.now.Sub(pod.ReadySince) >= delay })
	})
}

// awaitRegistration is for a target whose pods are ready, and that Temporal does not know.
func (p *planner) awaitRegistration(t *Build) verdict {
	v := awaitPollers("Build %s has ready pods, but no worker has registered it", t.ID)
	if !p.pollersAreLate(t) {
		return v
	}
	const fix = "reads TEMPORAL_DEPLOYMENT_NAME and TEMPORAL_WORKER_BUILD_ID"
	for _, poller := range p.Strangers {
		pod, found := t.podOf(poller.Origin())
		switch {
		case !found || (poller.DeploymentName == p.DeploymentName && poller.BuildID == t.ID):
		case poller.BuildID == "":
			return awaitPollers("%s. Pod %s polls as an unversioned worker. Check that it turns versioning on, and %s", v.Message, pod, fix)
		default:
			return awaitPollers("%s. Pod %s polls as build %.130q of worker deployment %.330q. Check that it %s", v.Message, pod, poller.BuildID, poller.DeploymentName, fix)
		}
	}
	v.Message += ". Check that the worker " + fix + ", and that Temporal's limit on versions has room"
	return withSidecarHint(t, v)
}

func (b Build) podOf(worker temporal.Origin) (name string, found bool) {
	for _, pool := range b.Pools {
		if i := slices.IndexFunc(pool.Pods, func(pod Pod) bool { return worker.RunsIn(pod.Name) }); i >= 0 {
			return pool.Pods[i].Name, true
		}
	}
	return "", false
}

func (p *planner) awaitKEDA(pool Pool) Cause {
	switch {
	case pool.AwaitingKEDASince.IsZero():
		return Cause{}
	case p.now.Sub(pool.AwaitingKEDASince) <= kedaGrace:
		return Because(v1alpha1.ReasonWaitingForKEDA, "KEDA has yet to take up ScaledObject %s", pool.DeploymentName)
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
		if !p.ignores(q) && !p.polls(t, service, q) {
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
		if !p.ignores(q) && !t.hasPoolFor(q.Name) {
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
		if owner := service.Owners[q]; owner != "" && !matchesAny(p.spec.TakeOverTaskQueues, q) {
			return Because(v1alpha1.ReasonTaskQueueTaken, "Build %s polls task queue %q, which worker deployment %q serves, and so gets no traffic. "+
				"Use another queue or Temporal namespace, or list the queue in spec.takeOverTaskQueues", t.ID, q.Name, owner)
		}
	}
	return Cause{}
}

var globToRegexp = strings.NewReplacer(`\*`, `.*`, `\?`, `.`)

func (p *planner) ignores(q temporal.QueueID) bool { return matchesAny(p.spec.IgnoredTaskQueues, q) }

// matchesAny takes globs in which, unlike in a path, * crosses a slash. A queue's name also covers its sessions.
func matchesAny(globs []string, q temporal.QueueID) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		pattern, err := regexp.Compile("^" + globToRegexp.Replace(regexp.QuoteMeta(glob)) + "$")
		return err == nil && (pattern.MatchString(q.Name) || pattern.MatchString(q.WorkerQueue()))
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
