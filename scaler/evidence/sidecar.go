package evidence

import (
	"slices"

	"github.com/neaptide-dev/neaptide/internal/temporal"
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
	type reported struct {
		origin    temporal.Origin
		taskQueue string
	}
	of := func(w Worker) reported {
		return reported{temporal.Origin{Identity: w.Identity, Host: w.Pod()}, w.TaskQueue}
	}
	sidecars := map[reported]bool{}
	for _, w := range workers {
		if w.SDK.IsSidecar() {
			sidecars[of(w)] = true
		}
	}
	if len(sidecars) == 0 {
		return workers
	}
	return slices.DeleteFunc(workers, func(w Worker) bool { return !w.SDK.IsSidecar() && sidecars[of(w)] })
}
