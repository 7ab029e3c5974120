package evidence

import (
	"slices"
	"strings"
)

// DrainingWorkers returns the workers whose sidecar takes no more tasks, and waits for some to end.
func (s Sample) DrainingWorkers() (draining []Worker) {
	for _, w := range s.Workers {
		if w.SDK.IsSidecar() && w.Stopped && w.Busy() && s.Seen.Workers.Until.Before(w.presumedDeadAt()) {
			draining = append(draining, w)
		}
	}
	return draining
}

// withoutReportedFor drops a worker's own heartbeats where a sidecar reports for it.
func withoutReportedFor(workers []Worker) []Worker {
	type reported struct{ identity, taskQueue string }
	podsOf := map[reported][]string{}
	for _, w := range workers {
		if key := (reported{w.Identity, w.TaskQueue}); w.SDK.IsSidecar() {
			podsOf[key] = append(podsOf[key], w.Pod())
		}
	}
	return slices.DeleteFunc(workers, func(w Worker) bool {
		pods := podsOf[reported{w.Identity, w.TaskQueue}]
		if w.SDK.IsSidecar() || len(pods) == 0 {
			return false
		}
		// Pods can share an identity, unless it names the host, as the SDKs' own do.
		return slices.Contains(pods, w.Pod()) || (w.Host != "" && strings.Contains(w.Identity, "@"+w.Host))
	})
}
