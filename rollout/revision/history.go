package revision

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// History is the builds of a rollout, newest first.
type History []*Revision

// Found is a rollout's revisions.
type Found struct {
	History  History
	Obstacle plan.Obstacle
	// Misnamed were stored under names in spec.temporal that have since been corrected. They have no objects.
	Misnamed []*appsv1.ControllerRevision
}

// Load reads a rollout's revisions. A damaged one is among them, and says so.
// Those of another worker deployment are not. They give an obstacle, unless their rollout never reached Temporal: then they are Misnamed.
func Load(ctx context.Context, cluster client.Reader, r *v1alpha1.WorkerRollout) (found Found, err error) {
	var list appsv1.ControllerRevisionList
	if err := cluster.List(ctx, &list, client.InNamespace(r.Namespace), client.MatchingLabels(render.RolloutLabels(r.Name))); err != nil {
		return found, fmt.Errorf("list ControllerRevisions: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(b.Revision, a.Revision), cmp.Compare(a.Name, b.Name))
	})
	byBuild := map[string]*Revision{}
	for i := range list.Items {
		revision, content := decode(&list.Items[i])
		misnamed := !revision.Damage.Whole && (content.TemporalNamespace != r.Spec.Temporal.Namespace || content.DeploymentName != r.DeploymentName())
		switch newer := byBuild[revision.BuildID]; {
		case misnamed && !revision.Damage.IsSet() && revision.Progress.NeverReachedTemporal() && len(revision.Inventory) == 0:
			found.Misnamed = append(found.Misnamed, revision.Object)
		case misnamed:
			found.Obstacle = plan.Obstacle{Stalls: true, Cause: plan.Because(v1alpha1.ReasonInvalidSpec,
				"An earlier WorkerRollout of this name left workers of Temporal deployment %q in namespace %q. "+
					"Use those names in spec.temporal, or delete the workers by deleting ControllerRevision %s",
				content.DeploymentName, content.TemporalNamespace, revision.Object.Name)}
		case newer != nil:
			newer.Replaced = append(newer.Replaced, revision.Object)
		default:
			found.History, byBuild[revision.BuildID] = append(found.History, revision), revision
		}
	}
	return found, nil
}

// WithTarget returns the history with the spec's build as the newest. It stores nothing.
// Templates and config that a revision holds keep its build ID, so no change to the hash can restart a worker.
// A new build gets its sidecar from image. After an obstacle the history is as it was.
func (h History) WithTarget(r *v1alpha1.WorkerRollout, image render.SidecarImage, originals Originals) (History, plan.Obstacle) {
	pools := r.Spec.ResolvedPools()
	known := h.find(func(other *Revision) bool { return other.describedBy(&r.Spec, pools) && originals.fit(&r.Spec, other) })
	id := r.Spec.UnsafeBuildID
	switch {
	case known != nil:
		id = known.BuildID
	case id != "":
	case len(h) > 0 && h[0].Damage.Whole:
		return h, plan.Obstacle{} // Nothing shows whether the spec is still this build.
	case r.Spec.HasSidecar():
		id = render.SidecarBuildID(pools, originals.Copies...)
	default:
		id = render.BuildID(pools, originals.Copies...)
	}
	old := h.find(func(other *Revision) bool { return other.BuildID == id })
	if old != nil && len(old.Pools) == 1 && len(pools) == 1 {
		pools[0].Name = old.Pools[0].Name // Naming a lone pool replaces no Deployment.
	}
	wasTarget := old != nil && old == h[0]
	if wasTarget && old.Damage.IsSet() {
		return h, plan.Obstacle{}
	}
	sidecar, obstacle := sidecarFor(&r.Spec, pools, old, image)
	if obstacle.IsSet() || (wasTarget && known != nil && same(old.Pools, pools) && same(old.Sidecar, sidecar)) {
		return h, obstacle
	}

	target := &Revision{Number: 1, BuildID: id, Pools: pools, Sidecar: sidecar, Chosen: !wasTarget || known == nil, Changed: known == nil}
	if known != nil {
		target.Config = known.Config
	} else if target.Config, obstacle = h.configFor(originals); obstacle.IsSet() {
		return h, obstacle
	}
	if old != nil {
		target.Progress, target.Inventory, target.Replaced = old.Progress, old.Inventory, append(slices.Clone(old.Replaced), old.Object)
	}
	if len(h) > 0 {
		target.Number, target.Progress.Manager = h[0].Number+1, h[0].Progress.Manager
	}
	target.Object = target.encode(r)
	if i := slices.IndexFunc(target.Replaced, func(o *appsv1.ControllerRevision) bool { return o.Name == target.Object.Name }); i >= 0 {
		target.Object = target.Replaced[i]
		target.Replaced = slices.Delete(target.Replaced, i, i+1)
	}
	return append(History{target}, slices.DeleteFunc(slices.Clone(h), func(other *Revision) bool { return other == old })...), plan.Obstacle{}
}

// sidecarFor returns the target's sidecar, or nil. old is the revision that its build ID has, if any.
func sidecarFor(spec *v1alpha1.WorkerRolloutSpec, pools []v1alpha1.Pool, old *Revision, image render.SidecarImage) (*render.Sidecar, plan.Obstacle) {
	known := old != nil && !old.Damage.Whole
	if known && (old.Sidecar != nil) != spec.HasSidecar() {
		return nil, plan.Obstacle{Stalls: true, Cause: plan.Because(v1alpha1.ReasonInvalidSpec,
			"Turning spec.sidecar on or off needs a new build, and build %s exists already. Give spec.unsafeBuildID a new value, or remove it", old.BuildID)}
	}
	if known && old.Sidecar != nil {
		// A new image restarts no worker if the pods are replaced anyway, or failed before they had traffic, perhaps for that image.
		failedUnused := old.Progress.Attempt.Phase == plan.Failed && !old.Progress.Served
		if image.Name == "" || (sameTemplates(old.Pools, pools) && !failedUnused) {
			image = old.Sidecar.Image
		}
	}
	if spec.HasSidecar() && image.Name == "" {
		return nil, plan.Obstacle{Stalls: true, Cause: plan.Because(v1alpha1.ReasonNoSidecarImage,
			"spec.sidecar is enabled, but Neaptide has no image for it. Run neaptide serve with --sidecar-image, as the chart does")}
	}
	return render.NewSidecar(spec, image), plan.Obstacle{}
}

// describedBy reports whether a spec, whose pools are given, describes this build, its config aside.
func (r *Revision) describedBy(spec *v1alpha1.WorkerRolloutSpec, pools []v1alpha1.Pool) bool {
	return cmp.Or(spec.UnsafeBuildID, r.BuildID) == r.BuildID && (r.Sidecar != nil) == spec.HasSidecar() && sameTemplates(r.Pools, pools)
}

func (h History) find(match func(*Revision) bool) *Revision {
	if i := slices.IndexFunc(h, match); i >= 0 {
		return h[i]
	}
	return nil
}

func sameTemplates(a, b []v1alpha1.Pool) bool {
	return slices.EqualFunc(a, b, func(x, y v1alpha1.Pool) bool {
		return (len(a) == 1 || x.Name == y.Name) && same(&x.Template, &y.Template)
	})
}

// same tries the plain comparison first. At rest that settles it, in a fraction of the time.
func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }
