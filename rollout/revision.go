package rollout

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// progressAnnotation holds a plan.Progress on a ControllerRevision.
const progressAnnotation = "neaptide.dev/progress"

// revisionFormat is the version of revisionData. A later one is not read.
const revisionFormat = 1

// revisionData is the content of a ControllerRevision. Add fields, but never rename or reuse one.
type revisionData struct {
	Format            int             `json:"format"`
	TemporalNamespace string          `json:"temporalNamespace"`
	DeploymentName    string          `json:"deploymentName"`
	BuildID           string          `json:"buildID"`
	Pools             []v1alpha1.Pool `json:"pools"`
}

// build is a build ID for which the rollout holds a revision.
type build struct {
	id       string
	revision *appsv1.ControllerRevision
	// replaced are older revisions of this build, which an interrupted edit has left.
	replaced []*appsv1.ControllerRevision
	pools    []v1alpha1.Pool
	progress plan.Progress
	objects  map[string]*objects // by pool
}

// loadBuilds reads the revisions, newest first.
func (p *pass) loadBuilds(ctx context.Context) error {
	var list appsv1.ControllerRevisionList
	if err := p.Reader.List(ctx, &list, p.ownObjects()...); err != nil {
		return fmt.Errorf("list ControllerRevisions: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(b.Revision, a.Revision), cmp.Compare(a.Name, b.Name))
	})
	for i := range list.Items {
		revision := &list.Items[i]
		b, err := p.decodeBuild(revision)
		if err != nil && p.deleting() && p.deletionPolicy() != v1alpha1.DeletionDrain {
			continue
		} else if err != nil {
			return err
		}
		if newer := p.findBuild(func(other *build) bool { return other.id == b.id }); newer != nil {
			newer.replaced = append(newer.replaced, revision)
		} else {
			p.builds = append(p.builds, b)
		}
	}
	return nil
}

func (p *pass) ownObjects() []client.ListOption {
	return []client.ListOption{client.InNamespace(p.rollout.Namespace), client.MatchingLabels(render.RolloutLabels(p.rollout.Name))}
}

func (p *pass) findBuild(match func(*build) bool) *build {
	if i := slices.IndexFunc(p.builds, match); i >= 0 {
		return p.builds[i]
	}
	return nil
}

func (p *pass) decodeBuild(revision *appsv1.ControllerRevision) (*build, error) {
	var data revisionData
	b := &build{revision: revision}
	err := json.Unmarshal(revision.Data.Raw, &data)
	if text := revision.Annotations[progressAnnotation]; err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &b.progress)
	}
	incomplete := func(pool v1alpha1.Pool) bool { return pool.Scaling == nil || pool.PodReplacement == nil }
	switch {
	case err != nil:
		return nil, invalid("RevisionUnreadable", "ControllerRevision %s is damaged: %v. Undo the edit to it", revision.Name, err)
	case data.Format != revisionFormat || len(data.Pools) == 0 || slices.ContainsFunc(data.Pools, incomplete):
		return nil, invalid("RevisionUnreadable", "ControllerRevision %s has format %d, which this version of Neaptide cannot read. Upgrade Neaptide",
			revision.Name, data.Format)
	case data.TemporalNamespace != p.rollout.Spec.Temporal.Namespace || data.DeploymentName != p.rollout.DeploymentName():
		return nil, invalid(reasonInvalidSpec,
			"An earlier WorkerRollout of this name left workers of Temporal deployment %q in namespace %q. "+
				"Use those names in spec.temporal, or delete the workers by deleting ControllerRevision %s",
			data.DeploymentName, data.TemporalNamespace, revision.Name)
	}
	b.id, b.pools = data.BuildID, data.Pools
	return b, nil
}

// ensureTarget makes the spec's build the newest revision. Templates that a
// revision holds keep its build ID, so no change to the hash can restart a worker.
func (p *pass) ensureTarget(ctx context.Context) error {
	pools := p.rollout.Spec.ResolvedPools()
	id := p.rollout.Spec.UnsafeBuildID
	if id == "" {
		id = render.BuildID(pools)
		if seen := p.findBuild(func(b *build) bool { return sameTemplates(b.pools, pools) }); seen != nil {
			id = seen.id
		}
	}
	old := p.findBuild(func(b *build) bool { return b.id == id })
	if old != nil && len(old.pools) == 1 && len(pools) == 1 {
		pools[0].Name = old.pools[0].Name // Naming a lone pool replaces no Deployment.
	}
	if old == nil || old != p.builds[0] || !equality.Semantic.DeepEqual(old.pools, pools) {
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
		return (len(a) == 1 || x.Name == y.Name) && equality.Semantic.DeepEqual(x.Template, y.Template)
	})
}

// writeTarget stores target above all other revisions. old is its build so far, or nil.
func (p *pass) writeTarget(ctx context.Context, old, target *build) (*build, error) {
	number, custody := int64(1), plan.Custody{}
	if len(p.builds) > 0 {
		number, custody = p.builds[0].revision.Revision+1, p.builds[0].progress.Custody
	}
	if old != nil {
		target.progress, target.replaced = old.progress, append(old.replaced, old.revision)
	}
	fresh := old == nil || old != p.builds[0] || !sameTemplates(old.pools, target.pools)
	if fresh {
		target.progress = target.progress.Retarget(time.Now(), p.rollout.Spec.Rollout, custody)
	}

	data, err := json.Marshal(revisionData{revisionFormat, p.rollout.Spec.Temporal.Namespace, p.rollout.DeploymentName(), target.id, target.pools})
	if err != nil {
		return nil, err
	}
	name := render.RevisionName(p.rollout.Name, data)
	target.revision = &appsv1.ControllerRevision{ObjectMeta: render.BuildMeta(p.rollout, target.id, name), Data: runtime.RawExtension{Raw: data}}
	if i := slices.IndexFunc(target.replaced, func(r *appsv1.ControllerRevision) bool { return r.Name == name }); i >= 0 {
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

// writeRevision creates a revision, or patches it unless it has changed since it was read.
func (p *pass) writeRevision(ctx context.Context, revision *appsv1.ControllerRevision, number int64, progress plan.Progress) error {
	text, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	before := revision.DeepCopy()
	revision.Revision = number
	metav1.SetMetaDataAnnotation(&revision.ObjectMeta, progressAnnotation, string(text))
	if revision.ResourceVersion != "" {
		return p.Client.Patch(ctx, revision, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if err = p.Client.Create(ctx, revision); apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("%w: if this lasts, restore the labels of the revision", err)
	}
	return err
}

// saveProgress stores progress if it has changed, and then tells the events.
func (p *pass) saveProgress(ctx context.Context, b *build, progress plan.Progress, events []plan.Event) error {
	before, _ := json.Marshal(b.progress) // These types always encode.
	if after, _ := json.Marshal(progress); !bytes.Equal(before, after) {
		if err := p.writeRevision(ctx, b.revision, b.revision.Revision, progress); err != nil {
			return fmt.Errorf("store the progress of build %s: %w", b.id, err)
		}
		if failed := progress.Attempt.Failure.Reason != ""; failed && b.progress.Attempt.Failure.Reason == "" {
			p.finished(b, false)
		}
		b.progress = progress
	}
	for _, event := range events {
		p.tell(ctx, b, event)
	}
	return nil
}

func (p *pass) finished(b *build, succeeded bool) {
	if p.OnFinished != nil {
		p.OnFinished(succeeded, time.Since(b.progress.Attempt.StartedAt))
	}
}
