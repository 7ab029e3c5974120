package revision

import (
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// settleTime is how long a new build with copies waits for the rest of its release. A sync applies
// a ConfigMap and the rollout one after the other, and the first alone must not become a build.
const settleTime = 15 * time.Second

// Originals is what a read has found of the objects of which a new build would get a copy.
type Originals struct {
	Copies []render.Copy
	// Missing are those that pods need, and that do not exist.
	Missing []render.ConfigName
	// Unchanged is for how long these and the spec have been seen to stay the same.
	Unchanged time.Duration
}

// fit reports whether a build with the spec's templates also has its config. An original that has gone is no change.
func (o Originals) fit(spec *v1alpha1.WorkerRolloutSpec, r *Revision) bool {
	if r.Config == nil {
		return len(spec.Config.FrozenSecrets) == 0
	}
	return slices.Equal(o.Copies, slices.DeleteFunc(slices.Clone(r.Config.Copies), func(c render.Copy) bool { return slices.Contains(o.Missing, c.ConfigName) }))
}

// SharesConfig reports whether the spec describes a build that has no copies and gets none, so that no original needs reading.
func (h History) SharesConfig(spec *v1alpha1.WorkerRolloutSpec) bool {
	if len(spec.Config.FrozenSecrets) > 0 || !slices.ContainsFunc(h, func(r *Revision) bool { return r.Config == nil }) {
		return false
	}
	pools := spec.ResolvedPools()
	r := h.find(func(r *Revision) bool { return r.describedBy(spec, pools) })
	return r != nil && r.Config == nil
}

// configFor returns the Config of a build that is new, or has new templates or config, or else why that must wait.
func (h History) configFor(originals Originals) (*render.Config, plan.Obstacle) {
	switch {
	case len(originals.Missing) > 0:
		return nil, plan.Obstacle{Cause: plan.Because(v1alpha1.ReasonConfigMissing,
			"The new build waits for %s, which does not exist. Create it, or mark the reference as optional", originals.Missing[0])}
	case len(originals.Copies) > 0 && len(h) > 0 && originals.Unchanged < settleTime:
		what := "The spec"
		if i := slices.IndexFunc(originals.Copies, func(c render.Copy) bool { return !h[0].Has(c) }); i >= 0 {
			what = originals.Copies[i].String()
		}
		return nil, plan.Obstacle{Ordinary: true, Cause: plan.Because(v1alpha1.ReasonConfigSettling,
			"%s is new or has changed. A build is made once the spec and its config have stood still for %s", what, settleTime)}
	}
	return &render.Config{Copies: originals.Copies}, plan.Obstacle{}
}

// Has reports whether the build has a copy of these very contents.
func (r *Revision) Has(c render.Copy) bool { return slices.Contains(r.Config.List(), c) }

// ReplacedCopies returns those that only its Replaced revisions have.
func (r *Revision) ReplacedCopies() (copies []render.Copy) {
	for _, o := range r.Replaced {
		replaced, _ := decode(o)
		copies = append(copies, slices.DeleteFunc(replaced.Config.List(), r.Has)...)
	}
	return copies
}
