package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// addOldBuilds reads what a sunset needs. A control's answer does not wait for that.
func (o Observer) addOldBuilds(ctx context.Context, w *World, reader temporalReader, hurry bool) {
	s := &w.Snapshot
	if len(s.Requests) > 0 {
		return
	}
	indexOf := make(map[string]int, len(s.Builds))
	for i, b := range s.Builds {
		indexOf[b.ID] = i
	}
	doubted := plan.NeedsVersion(*s)
	o.Memory.VersionReads.Spend(ctx, hurry, len(doubted), func(ctx context.Context, i int) {
		s.Builds[indexOf[doubted[i]]].OwnVersion = plan.Read(reader.version(ctx, doubted[i]))
	})
	due := plan.NeedsWork(time.Now(), &o.Rollout.Spec, *s)
	o.Memory.WorkReads.Spend(ctx, hurry, len(due), func(ctx context.Context, i int) {
		// The pods come first, since a task that one of them finishes can leave more work in Temporal.
		stopping, podsErr := countStoppingPods(ctx, o.Reader, w.Builds[due[i]].Pools)
		work, err := reader.work(ctx, due[i], w.Link.Deployment.Summary(due[i]))
		work.StoppingPods = stopping
		s.Builds[indexOf[due[i]]].Work = plan.Read(work, cmp.Or(err, podsErr))
	})
}

// countLife is how long a count of pinned workflows stands in the status.
const countLife = 30 * time.Second

type pinnedCount struct {
	workflows int64
	at        time.Time
}

// addPinnedCounts renews those that are due, as far as a second and the budget allow, and adds all that are known.
func (o Observer) addPinnedCounts(ctx context.Context, w *World, reader temporalReader) {
	s, counts := &w.Snapshot, o.Memory.pinned
	add := func() {
		for i, b := range s.Builds {
			if count, known := counts[b.ID]; known {
				s.Builds[i].Pinned = plan.Read(count.workflows, nil)
			}
		}
	}
	maps.DeleteFunc(counts, func(id string, _ pinnedCount) bool { return w.Builds[id].Revision == nil || s.Routing.Routes(id) })
	add()
	due := slices.DeleteFunc(plan.NeedsPinned(*s), func(id string) bool { return len(s.Requests) > 0 || time.Since(counts[id].at) < countLife })
	o.Memory.PinnedReads.Spend(budget.WithPriority(ctx, budget.Bulk), true, len(due), func(ctx context.Context, i int) {
		if count, err := reader.client.CountPinnedWorkflows(ctx, reader.deploymentName, due[i]); err == nil {
			counts[due[i]] = pinnedCount{count, time.Now()}
		}
	})
	add()
}
