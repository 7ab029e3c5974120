package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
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

// NewRevision returns the ControllerRevision of a build. The one with the highest number is the target.
func NewRevision(r *v1alpha1.WorkerRollout, buildID string, pools []v1alpha1.Pool, number int64, progress plan.Progress) *appsv1.ControllerRevision {
	data, _ := json.Marshal(revisionData{revisionFormat, r.Spec.Temporal.Namespace, r.DeploymentName(), buildID, pools}) // API types always encode.
	meta := render.BuildMeta(r, buildID, render.RevisionName(r.Name, data))
	meta.Annotations[progressAnnotation] = encodeProgress(progress)
	return &appsv1.ControllerRevision{ObjectMeta: meta, Revision: number, Data: runtime.RawExtension{Raw: data}}
}

func encodeProgress(progress plan.Progress) string {
	text, _ := json.Marshal(progress) // Only a time past the year 9999 would not encode.
	return string(text)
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
	// newPods is set once this pass has changed a pod template. The pods that it saw are then about to go.
	newPods bool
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

// writeRevision creates a revision, or patches it unless it has changed since it was read.
func (p *pass) writeRevision(ctx context.Context, revision *appsv1.ControllerRevision, number int64, progress plan.Progress) error {
	before := revision.DeepCopy()
	revision.Revision = number
	metav1.SetMetaDataAnnotation(&revision.ObjectMeta, progressAnnotation, encodeProgress(progress))
	if revision.ResourceVersion != "" {
		return p.Client.Patch(ctx, revision, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	err := p.Client.Create(ctx, revision)
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("%w: if this lasts, restore the labels of the revision", err)
	}
	return err
}

// saveProgress stores progress if it has changed, and then tells the events.
func (p *pass) saveProgress(ctx context.Context, b *build, progress plan.Progress, events []plan.Event) error {
	if encodeProgress(b.progress) != encodeProgress(progress) {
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
