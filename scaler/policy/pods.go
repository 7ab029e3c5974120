package policy

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// pod is the live workers of one pod.
type pod []evidence.Worker

func (p pod) busy() bool { return slices.ContainsFunc(p, evidence.Worker.Busy) }

func (p pod) hasSidecar() bool {
	return !slices.ContainsFunc(p, func(w evidence.Worker) bool { return !w.SDK.IsSidecar() })
}

// used counts its tasks.
func (p pod) used() (tasks int64) {
	for _, w := range p {
		tasks += w.Workflow.Used + w.Activity.Used + w.Nexus.Used
	}
	return tasks
}

// unheardSince reports whether the pod may have taken a task at t that its heartbeats do not show yet.
func (p pod) unheardSince(t time.Time) bool {
	return slices.ContainsFunc(p, func(w evidence.Worker) bool { return !w.HeardAfter(t) })
}

// justStarted reports whether the pod has sent only the heartbeat that precedes its first task.
func (p pod) justStarted() bool {
	return slices.ContainsFunc(p, func(w evidence.Worker) bool { return w.Interval == 0 })
}

// livePods returns the pods that serve a selected queue. It keeps all of their
// workers: work on any other queue dies with the pod too.
func livePods(workers []evidence.Worker, settings Settings) []pod {
	var pods []pod
	index := map[string]int{}
	for _, w := range workers {
		key := w.PodKey()
		i, ok := index[key]
		if !ok {
			i, index[key] = len(pods), len(pods)
			pods = append(pods, nil)
		}
		pods[i] = append(pods[i], w)
	}
	return slices.DeleteFunc(pods, func(p pod) bool {
		return !slices.ContainsFunc(p, func(w evidence.Worker) bool { return settings.selectsName(w.TaskQueue) })
	})
}

// pollingPods counts the pods that have polled since a time.
func pollingPods(since time.Time, pollers []evidence.Poller) int64 {
	keys := map[string]bool{}
	for _, p := range pollers {
		if p.LastAccess.After(since) {
			keys[p.Origin().PodKey()] = true
		}
	}
	return int64(len(keys))
}
