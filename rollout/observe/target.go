package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// lookLife is how long a look of a watch, or a run of the user's checks, serves further passes.
const lookLife = 5 * time.Second

// addTarget adds the reads that the plan asks for, each of which may lead it to ask for more.
// Those that a control need not wait for end when spare does.
func (o Observer) addTarget(ctx, spare context.Context, w *World, reader temporalReader) {
	s, spec := &w.Snapshot, &o.Rollout.Spec
	if current := plan.NeedsWayBack(*s); current != "" {
		s.WayBack = plan.Read(o.wayBack(ctx, reader, current))
	}
	needs := plan.TargetNeeds(time.Now(), spec, *s)
	if needs.PodsOf != "" {
		o.addPods(ctx, w, needs.PodsOf)
		needs = plan.TargetNeeds(time.Now(), spec, *s)
	}
	if needs.Service {
		service, err := reader.service(ctx, s.Routing.Current, s.Target)
		if needs.Unversioned && err == nil {
			err = o.addSleepers(ctx, reader, &service)
		}
		s.Service = plan.Read(service, err)
	}
	if needs.Strangers && len(s.Requests) == 0 {
		s.Strangers = o.Memory.strangers.get(s.Target, func() []temporal.Poller { return reader.strangers(spare, needs.StrangersOn) })
	}
	s.Gates = plan.Read(reader.gates(ctx, plan.GateRuns(time.Now(), spec, *s)))
	switch service, err := s.Service.Get(); {
	case needs.Comparison == nil:
	case needs.Comparison.SideBySide && err == nil:
		s.Health = plan.Read(reader.health(ctx, *needs.Comparison, service.TargetQueues))
	case !needs.Comparison.SideBySide && len(s.Requests) == 0:
		s.Health = o.Memory.look.get(fmt.Sprint(needs.Comparison.Subject), func() plan.Reading[plan.Health] {
			// A hundred rollouts may be watched at once, and the scaler's reads come first.
			ctx := budget.WithPriority(spare, budget.Bulk)
			queues, err := reader.queues(ctx, needs.Comparison.Subject.BuildID)
			if err != nil {
				return plan.Read(plan.Health{}, err)
			}
			return plan.Read(reader.health(ctx, *needs.Comparison, queues))
		})
	}
	if checks := spec.Rollout.Analysis.Checks; needs.ChecksOf != "" && len(checks) > 0 && len(s.Requests) == 0 {
		s.Checks = o.Memory.checks.get(fmt.Sprint(needs.ChecksOf, " ", o.Rollout.Generation), func() map[string]plan.CheckResult {
			return o.Checker.Run(spare, o.Rollout.Namespace, checks, needs.ChecksOf)
		})
	}
}

func (o Observer) addPods(ctx context.Context, w *World, buildID string) {
	s := &w.Snapshot
	pools := s.Builds[slices.IndexFunc(s.Builds, func(b plan.Build) bool { return b.ID == buildID })].Pools
	for i := range pools {
		var err error
		if pools[i].Pods, err = readPods(ctx, o.Reader, workload.Find[*appsv1.Deployment](w.Builds[buildID].Objects, pools[i].Name)); err != nil {
			noteObjectsUnread(s, err)
		}
	}
}

// recent holds one value for lookLife.
type recent[T any] struct {
	key   string
	at    time.Time
	value T
}

func (r *recent[T]) get(key string, read func() T) T {
	if key != r.key || time.Since(r.at) >= lookLife {
		r.value = read()
		r.key, r.at = key, time.Now()
	}
	return r.value
}
