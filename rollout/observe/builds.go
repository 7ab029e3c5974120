package observe

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/revision"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// addBuilds adds every build of the history, with its objects if those can be read, and then the builds that have only objects.
func (o Observer) addBuilds(ctx context.Context, w *World, history revision.History, underWay bool) error {
	finder := workload.Finder{Lister: o.Cache, Reader: o.Reader, Rollout: &o.Rollout.WorkerRollout}
	live := o.Rollout.Spec.ResolvedPools()
	if o.Rollout.Unreadable != nil && len(history) > 0 {
		live = history[0].Pools
	}
	hasTotal := func(pool v1alpha1.Pool) bool { return pool.Scaling.MaxTotalReplicas > 0 }
	leavesAtOnce := w.Snapshot.Deletion == v1alpha1.DeletionOrphan || w.Snapshot.Deletion == v1alpha1.DeletionForce
	if underWay || leavesAtOnce || (len(history) > 1 && slices.ContainsFunc(live, hasTotal)) {
		// A cache that has missed an edit or a delete would show a returning target with a floor that it no longer
		// has, room as free that another version has been given, or an object to let go that is gone already.
		finder.Lister = o.Reader
	}
	inventories := make(map[string][]workload.Entry, len(history))
	for _, r := range history {
		inventories[r.BuildID] = r.Inventory
	}
	found, err := finder.Find(ctx, inventories)
	for _, buildID := range slices.Sorted(maps.Keys(found)) {
		if _, known := inventories[buildID]; !known {
			history = append(history, revision.Restore(finder.Rollout, o.revisionOf(buildID, found[buildID])))
		}
	}

	w.History, w.Builds = history, make(map[string]Build, len(history))
	for _, r := range history {
		b, pools := Build{Revision: r, Objects: found[r.BuildID]}, r.Pools
		if r.Damage.Whole {
			pools = o.revisionOf(r.BuildID, b.Objects).Pools
		}
		facts := plan.Build{
			ID: r.BuildID, Progress: r.Progress, HasSidecar: r.Sidecar != nil, HasObjects: len(b.Objects) > 0,
			Chosen: r.Chosen, Changed: r.Changed, Lost: r.Lost, Damage: r.Damage, Version: w.Link.Deployment.Summary(r.BuildID),
		}
		for _, spec := range plan.WithImpliedPacking(plan.WithLiveSettings(pools, live), r.Progress) {
			renderer := o.renderer(b, spec, w.Link.Connection)
			renderer.Shared = len(pools) > 1
			facts.Pools = append(facts.Pools, o.pool(ctx, b.Objects, renderer, r.Progress.IsCurrent))
			if renderer.Connection != nil {
				b.Pools = append(b.Pools, renderer)
			}
		}
		w.Builds[r.BuildID], w.Snapshot.Builds = b, append(w.Snapshot.Builds, facts)
	}
	o.Memory.forgetOtherPools(w.Snapshot.Builds)
	return err
}

// revisionOf makes a build's pools, sidecar and config from its Deployments.
func (o Observer) revisionOf(buildID string, objects workload.Objects) revision.Revision {
	r := revision.Revision{BuildID: buildID}
	for _, object := range objects {
		if d, ok := object.Object.(*appsv1.Deployment); ok {
			pool := o.Rollout.Spec.PoolNamed(object.Pool)
			pool.Template, r.Config = render.SplitConfig(d)
			pool.Template, r.Sidecar = render.SplitSidecar(render.WithoutInjection(pool.Template))
			r.Pools = append(r.Pools, pool)
		}
	}
	return r
}

func (o Observer) renderer(b Build, spec v1alpha1.Pool, connection *v1alpha1.WorkerConnection) render.Pool {
	r := render.Pool{Rollout: &o.Rollout.WorkerRollout, Connection: connection, Scaler: o.Scaler, Revision: b.Revision.Object, BuildID: b.Revision.BuildID, Spec: spec}
	r.Sidecar, r.Config = b.Revision.Sidecar, b.Revision.Config
	if d := workload.Find[*appsv1.Deployment](b.Objects, spec.Name); d != nil {
		r.Name, r.Selector = d.Name, d.Spec.Selector
	} else {
		r.Name = render.ObjectName(o.Rollout.Name, r.BuildID, spec.Name)
	}
	return r
}
