package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// ensureTarget makes the spec's build the newest revision. Templates that a
// revision holds keep its build ID, so no change to the hash can restart a worker.
func (p *pass) ensureTarget(ctx context.Context) error {
	pools := p.rollout.Spec.ResolvedPools()
	id := p.rollout.Spec.UnsafeBuildID
	if id == "" {
		if seen := p.findBuild(func(b *build) bool { return sameTemplates(b.pools, pools) }); seen != nil {
			id = seen.id
		} else {
			id = render.BuildID(pools)
		}
	}
	old := p.findBuild(func(b *build) bool { return b.id == id })
	if old != nil && len(old.pools) == 1 && len(pools) == 1 {
		pools[0].Name = old.pools[0].Name // Naming a lone pool replaces no Deployment.
	}
	if old == nil || old != p.builds[0] || !same(old.pools, pools) {
		target, err := p.writeTarget(ctx, old, &build{id: id, pools: pools})
		if err != nil {
			return fmt.Errorf("store the revision of build %s: %w", id, err)
		}
		p.builds = append([]*build{target}, slices.DeleteFunc(p.builds, func(b *build) bool { return b == old })...)
	}
	return nil
}

func sameTemplates(a, b []v1alpha1.Pool) bool {
	return slices.EqualFunc(a, b, func(x, y v1alpha1.Pool) bool {
		return (len(a) == 1 || x.Name == y.Name) && same(&x.Template, &y.Template)
	})
}

// writeTarget stores target above all other revisions. old is its build so far, or nil.
func (p *pass) writeTarget(ctx context.Context, old, target *build) (*build, error) {
	number, custody := int64(1), plan.Custody{}
	if len(p.builds) > 0 {
		number, custody = p.builds[0].revision.Revision+1, p.builds[0].progress.Custody
	}
	if old != nil {
		target.progress, target.replaced = old.progress, append(slices.Clone(old.replaced), old.revision)
	}
	fresh := old == nil || old != p.builds[0] || !sameTemplates(old.pools, target.pools)
	if fresh {
		target.progress = target.progress.Retarget(time.Now(), p.rollout.Spec.Rollout, custody)
	}

	target.revision = NewRevision(p.rollout, target.id, target.pools, number, target.progress)
	if i := slices.IndexFunc(target.replaced, func(r *appsv1.ControllerRevision) bool { return r.Name == target.revision.Name }); i >= 0 {
		target.revision = target.replaced[i]
		target.replaced = slices.Delete(target.replaced, i, i+1)
	}
	if err := p.writeRevision(ctx, target.revision, number, target.progress); err != nil {
		return nil, err
	}
	if fresh {
		p.tell(ctx, target, normal("NewTarget", "Build %s is the target", target.id))
	}
	return target, nil
}
