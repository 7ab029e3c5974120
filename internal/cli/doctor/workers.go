package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Temporal reads one Temporal namespace.
type Temporal interface {
	Probe(ctx context.Context) (temporal.Server, error)
	DescribeVersion(ctx context.Context, deploymentName, buildID string, detail temporal.Detail) (temporal.Version, error)
	DescribeQueue(ctx context.Context, id temporal.QueueID, detail temporal.Detail) (temporal.Queue, error)
	ListHeartbeats(ctx context.Context, deploymentName string) ([]temporal.Heartbeat, error)
}

// survey reads the workers behind one source, and each queue once.
type survey struct {
	*examination
	temporal Temporal
	// heartbeats is empty, and keepsHeartbeats false, on a server that keeps none.
	heartbeats      []temporal.Heartbeat
	keepsHeartbeats bool
	queues          map[temporal.QueueID]temporal.Queue
}

// checkWorkers asks Temporal about the workers of each trigger. After one failure it leaves a source alone, so that a dead server costs one wait.
func (e *examination) checkWorkers(ctx context.Context) {
	seen := sdksSeen{}
	sources, uses := e.usesBySource()
	for _, source := range sources {
		if err := e.surveySource(ctx, source, uses[source], seen); err != nil {
			e.report(Skipped, fmt.Sprintf("Workers of Temporal namespace %q", source.Namespace),
				fmt.Sprintf("They cannot be read from here: %v", err), "Run this from inside the cluster's network")
		}
	}
	e.findings = append(e.findings, seen.findings()...)
}

func (e *examination) surveySource(ctx context.Context, source triggerSource, uses []use, seen sdksSeen) (err error) {
	if e.failed[source] {
		return nil // It has been reported.
	}
	s := &survey{examination: e, queues: map[temporal.QueueID]temporal.Queue{}}
	if s.temporal, err = e.Dial(ctx, source.kubeNamespace, source.Source); err != nil {
		return err
	}
	s.heartbeats, err = s.temporal.ListHeartbeats(ctx, "")
	if s.keepsHeartbeats = err == nil; err != nil && !errors.Is(err, temporal.ErrUnsupported) {
		return err
	}
	for _, u := range uses {
		if err := s.checkUse(ctx, u, seen); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) checkUse(ctx context.Context, u use, seen sdksSeen) (err error) {
	var version temporal.Version
	if u.DeploymentName != "" {
		if version, err = s.temporal.DescribeVersion(ctx, u.DeploymentName, u.BuildID, temporal.WithoutStats); err != nil {
			return err
		}
	}
	queues, subject := queuesOf(u, version), nameOf("ScaledObject", u.owner)
	// A rollout's own status tells of a build that does not register.
	if version.Status == temporal.NotRegistered && u.owner.Labels[v1alpha1.RolloutLabel] == "" {
		return s.checkUnregistered(ctx, subject, u, queues)
	}
	heartbeats := slices.DeleteFunc(slices.Clone(s.heartbeats), func(h temporal.Heartbeat) bool {
		return !u.Subject().Includes(h.DeploymentName, h.BuildID) || !slices.ContainsFunc(queues, func(id temporal.QueueID) bool { return id.WorkerQueue() == h.TaskQueue })
	})
	// A sidecar counts and drains for its worker, so what the worker's SDK cannot do does not matter.
	bare := withoutSidecars(heartbeats)
	if len(bare) > 0 && s.hasSidecar(ctx, u) {
		// Temporal lists a worker for minutes after its sidecar has said goodbye.
		bare = nil
	}
	seen.add(subject, bare)
	s.checkHeldPods(subject, u, bare)

	silent := map[string]bool{}
	for _, id := range queues {
		pollers, err := s.livePollers(ctx, id, u)
		if err != nil {
			return err
		}
		for _, p := range pollers {
			if !slices.ContainsFunc(heartbeats, func(h temporal.Heartbeat) bool { return h.Identity == p.Identity }) {
				silent[p.Identity] = true
			}
		}
		if id.Type == temporal.Activity && !id.IsForSessions() && len(pollers) > 0 && (len(bare) > 0 || len(heartbeats) == 0) {
			if err := s.checkSessions(ctx, subject, id.Name, u); err != nil {
				return err
			}
		}
	}
	if s.keepsHeartbeats && len(silent) > 0 {
		s.report(Warning, subject, fmt.Sprintf("Workers poll and send no heartbeats (%d, such as %.100q), so Neaptide cannot see which of them are busy, and keeps their pods while there may be work",
			len(silent), slices.Min(slices.Collect(maps.Keys(silent)))), "Leave worker heartbeats on, with an SDK of at least "+leastSDKs()+". A new worker can take a minute to send its first")
	}
	if i := slices.IndexFunc(bare, hasNoFixedSlots); i >= 0 {
		s.report(Note, subject, fmt.Sprintf("Workers of queue %q have no fixed number of slots, as under a resource-based tuner. Their slots cannot be counted, so only the backlog adds pods", bare[i].TaskQueue),
			"Set targetQueueSize to about the tasks that one pod runs at once")
	}
	return nil
}

// hasNoFixedSlots passes over a first heartbeat, which can be sent before the worker has any slots.
func hasNoFixedSlots(h temporal.Heartbeat) bool {
	return !h.Stopped && h.Interval > 0 && h.Activity.Total == 0 && (h.Activity.Used > 0 || h.Workflow.Total+h.Nexus.Total == 0)
}

// queuesOf returns the queues that a trigger names, or else those that its version has polled.
func queuesOf(u use, version temporal.Version) []temporal.QueueID {
	ids := slices.Collect(maps.Keys(version.Queues))
	if len(u.TaskQueues) > 0 {
		ids = nil
	}
	for _, name := range slices.Concat(u.TaskQueues, u.AwaitTaskQueues) {
		for _, t := range []temporal.QueueType{temporal.Workflow, temporal.Activity, temporal.Nexus} {
			ids = append(ids, temporal.QueueID{Name: name, Type: t})
		}
	}
	ids = slices.DeleteFunc(ids, func(id temporal.QueueID) bool {
		return len(u.QueueTypes) > 0 && !slices.Contains(u.QueueTypes, id.Type)
	})
	return slices.Compact(slices.SortedFunc(slices.Values(ids), temporal.QueueID.Compare))
}

func (s *survey) isLive(p temporal.Poller) bool {
	return s.now.Sub(p.LastAccess) <= temporal.LivePollerAge
}

// livePollers returns those of a queue that are the trigger's.
func (s *survey) livePollers(ctx context.Context, id temporal.QueueID, u use) ([]temporal.Poller, error) {
	queue, ok := s.queues[id]
	if !ok {
		var err error
		if queue, err = s.temporal.DescribeQueue(ctx, id, temporal.WithoutStats); err != nil {
			return nil, err
		}
		s.queues[id] = queue
	}
	return slices.DeleteFunc(slices.Clone(queue.Pollers), func(p temporal.Poller) bool {
		return !s.isLive(p) || !u.Subject().Includes(p.DeploymentName, p.BuildID)
	}), nil
}

func (s *survey) checkSessions(ctx context.Context, subject, queue string, u use) error {
	pollers, err := s.livePollers(ctx, temporal.SessionQueueOf(queue), u)
	if len(pollers) > 0 {
		s.report(Note, subject, fmt.Sprintf("Workers of queue %q accept Go sessions, so their slots cannot be counted: sessions and activities overwrite one number in the heartbeat", queue),
			"Turn EnableSessionWorker off if no workflow uses sessions")
	}
	return err
}

// checkUnregistered looks for work that waits while Temporal has never heard of the trigger's version.
func (s *survey) checkUnregistered(ctx context.Context, subject string, u use, queues []temporal.QueueID) error {
	for _, id := range queues {
		queue, err := s.temporal.DescribeQueue(ctx, id, temporal.WithStats)
		if err != nil {
			return err
		} else if queue.Sum.Waiting() == 0 {
			continue
		}
		// Beside another version's workers it may be a new build, whose first pod is on its way.
		level := Problem
		if slices.ContainsFunc(queue.Pollers, func(p temporal.Poller) bool { return s.isLive(p) && p.DeploymentName == u.DeploymentName }) {
			level = Warning
		}
		s.report(level, subject, fmt.Sprintf("Queue %q has a backlog of %d, but no worker has ever registered build %q of deployment %q, so none of it counts",
			id.Name, queue.Sum.Waiting(), u.BuildID, u.DeploymentName),
			"Have the worker turn on versioning with those two names. If it is unversioned, remove both version keys from the trigger")
		return nil
	}
	return nil
}
