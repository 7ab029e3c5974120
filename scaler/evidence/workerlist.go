package evidence

import "github.com/neaptide-dev/neaptide/internal/temporal"

// WorkerList is the heartbeats of a whole Temporal namespace, in which many sets of queues look for theirs.
type WorkerList struct {
	byQueue, byPod map[string][]*temporal.Heartbeat
}

// NewWorkerList indexes the heartbeats.
func NewWorkerList(heartbeats []temporal.Heartbeat) WorkerList {
	l := WorkerList{byQueue: map[string][]*temporal.Heartbeat{}, byPod: map[string][]*temporal.Heartbeat{}}
	for i := range heartbeats {
		h := &heartbeats[i]
		pod := h.PodKey()
		l.byQueue[h.TaskQueue], l.byPod[pod] = append(l.byQueue[h.TaskQueue], h), append(l.byPod[pod], h)
	}
	return l
}

// Of returns the workers of a set of queues, and all others in their pods: work on any queue dies with the pod.
func (l WorkerList) Of(subject temporal.Subject) []temporal.Heartbeat {
	var found []temporal.Heartbeat
	taken := map[string]bool{}
	for _, name := range subject.TaskQueues {
		for _, h := range l.byQueue[name] {
			if pod := h.PodKey(); !taken[pod] && subject.Includes(h.DeploymentName, h.BuildID) {
				taken[pod] = true
				for _, neighbour := range l.byPod[pod] {
					found = append(found, *neighbour)
				}
			}
		}
	}
	return found
}
