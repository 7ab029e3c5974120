package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// clockMargin allows for Temporal's clock being ahead of ours.
const clockMargin = time.Minute

// movesInAHurry is the time for the reads of moves while the target waits. It is more than other
// reads about old builds get, since a person has asked for the move, or a rollback depends on it.
const movesInAHurry = 5 * time.Second

// addMoves reads what a move of workflows needs, while it is under way and afterwards.
func (o Observer) addMoves(ctx context.Context, w *World, reader temporalReader, hurry bool) {
	s, needs := &w.Snapshot, plan.NeedsOfMove(w.Snapshot)
	limit := atRest
	if hurry {
		limit = movesInAHurry
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if needs.Move.From != "" {
		s.ToMove = plan.Read(reader.toMove(ctx, needs.Move.From, needs.Move.To))
	}
	if i := slices.IndexFunc(s.Foreign, func(v plan.ForeignVersion) bool { return v.ID == needs.Count }); i >= 0 {
		s.Foreign[i].Pinned = plan.Read(reader.client.CountPinnedWorkflows(ctx, reader.deploymentName, needs.Count))
	}
	maps.DeleteFunc(o.Memory.scans, func(id string, _ scan) bool { return w.Builds[id].Revision == nil })
	for i := range s.Builds {
		b := &s.Builds[i]
		if b.ID == needs.Count {
			count, err := reader.client.CountPinnedWorkflows(ctx, reader.deploymentName, b.ID)
			if b.Pinned = plan.Read(count, err); err == nil {
				o.Memory.pinned[b.ID] = pinnedCount{count, time.Now()}
			}
		}
		if len(b.Progress.MovedIn.From) > 0 && len(s.Requests) == 0 {
			b.Overridden = plan.Read(o.scanMoved(ctx, reader, b.ID, b.Progress.MovedIn))
		}
	}
}

// toMove leaves out the workflows whose queue the other build does not poll.
func (r temporalReader) toMove(ctx context.Context, from, to string) ([]temporal.Run, error) {
	queues, err := r.queues(ctx, to)
	names := temporal.NamesOf(queues, temporal.Workflow)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	return r.client.ListPinned(ctx, temporal.Cohort{DeploymentName: r.deploymentName, BuildID: from, TaskQueues: names})
}

// scan is one way through the workflows that were moved to a build, a page in each pass.
type scan struct {
	began time.Time
	next  []byte
	found bool
}

func (o Observer) scanMoved(ctx context.Context, reader temporalReader, buildID string, in plan.MovedIn) (plan.Overridden, error) {
	s := o.Memory.scans[buildID]
	delete(o.Memory.scans, buildID)
	s.began = cmp.Or(s.began, time.Now())
	moved := temporal.Moved{DeploymentName: reader.deploymentName, BuildID: buildID, From: in.From, StartedBefore: in.At.Add(clockMargin)}
	page, err := reader.client.ListMoved(ctx, moved, s.next)
	overridden := plan.Overridden{Arrived: page.Arrived}
	switch s.next, s.found = page.Next, s.found || page.Waiting > 0 || len(page.Arrived) > 0; {
	case len(s.next) > 0:
		o.Memory.scans[buildID] = s
	case !s.found && err == nil:
		overridden.NoneSince = s.began
	}
	return overridden, err
}
