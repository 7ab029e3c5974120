package policy

import (
	"slices"
	"strings"
	"time"
)

// livePollerAge is the most that a live poller's time lags: one long poll, and slack.
const livePollerAge = 90 * time.Second

// silentPollers returns the pollers of q that no heartbeat speaks for.
func (s Sample) silentPollers(q Queue) []Poller {
	var silent []Poller
	for _, p := range q.Pollers {
		if !slices.ContainsFunc(s.Workers, func(w Worker) bool {
			return w.Identity == p.Identity && w.TaskQueue == q.Name && w.explains(p, s.WorkersRead.At)
		}) {
			silent = append(silent, p)
		}
	}
	return silent
}

// explains reports whether a poll says nothing that the worker's heartbeats do not.
// A worker that has died last polled before its next heartbeat was due. A later poll means that heartbeats were lost.
func (w Worker) explains(p Poller, now time.Time) bool {
	if w.Alive(now) {
		return p.LastAccess.Before(w.presumedDeadAt())
	}
	return p.LastAccess.Before(w.HeartbeatAt.Add(w.interval() + heartbeatSlack))
}

// pollingPods counts the pods that have polled since a time. SDKs' identities begin with pid@host.
func pollingPods(since time.Time, pollers []Poller) int64 {
	keys := map[string]bool{}
	for _, p := range pollers {
		if p.LastAccess.After(since) {
			process, rest, _ := strings.Cut(p.Identity, "@")
			host, _, _ := strings.Cut(rest, "@")
			keys[podKey(host, process)] = true
		}
	}
	return int64(len(keys))
}

// WithForgotten adds to a new list of q's pollers those that it lacks, but that may hold work.
//
// A restart of Temporal empties the list while work goes on, and nothing else speaks for a
// worker without heartbeats. So each counts as having polled now, once, which gives it time to return.
func (s Sample) WithForgotten(now time.Time, q Queue, listed []Poller) []Poller {
	mayWork := s.OpenWorkflows > 0 || now.Sub(q.LastDispatch) < maxHeartbeatInterval+heartbeatSlack
	for _, p := range s.silentPollers(q) {
		switch {
		case slices.ContainsFunc(listed, func(other Poller) bool { return other.Identity == p.Identity }):
		case p.unlisted && now.Sub(p.LastAccess) < livePollerAge:
			listed = append(listed, p)
		case !p.unlisted && mayWork && s.PollersRead.At.Sub(p.LastAccess) < livePollerAge:
			listed = append(listed, Poller{Identity: p.Identity, LastAccess: now, unlisted: true})
		}
	}
	return listed
}
