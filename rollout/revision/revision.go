// Package revision stores each build of a rollout, and its progress, in a ControllerRevision.
package revision

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// The annotations of a ControllerRevision. They hold a plan.Progress and a list of workload.Entry.
const (
	progressAnnotation  = "neaptide.dev/progress"
	inventoryAnnotation = "neaptide.dev/inventory"
)

// format is the version of data. A later one is not read.
const format = 1

// data is the content of a ControllerRevision. Add fields, but never rename or reuse one.
type data struct {
	Format            int             `json:"format"`
	TemporalNamespace string          `json:"temporalNamespace"`
	DeploymentName    string          `json:"deploymentName"`
	BuildID           string          `json:"buildID"`
	Pools             []v1alpha1.Pool `json:"pools"`
	Sidecar           *render.Sidecar `json:"sidecar,omitempty"`
	Config            *render.Config  `json:"config,omitempty"`
}

// Revision is the record of one build.
type Revision struct {
	// Object has no UID until it has been stored.
	Object *appsv1.ControllerRevision
	// Number orders the builds. The highest is the target's.
	Number int64
	// Replaced are older revisions of this build, which an edit has left.
	Replaced []*appsv1.ControllerRevision

	BuildID string
	Pools   []v1alpha1.Pool
	// Sidecar is nil if the build has none.
	Sidecar   *render.Sidecar
	Config    *render.Config
	Progress  plan.Progress
	Inventory []workload.Entry

	// These are as in plan.Build.
	Chosen, Changed, Lost bool
	Damage                plan.Damage
}

// New returns the ControllerRevision of a build with no sidecar and no copies.
func New(r *v1alpha1.WorkerRollout, buildID string, pools []v1alpha1.Pool, number int64, progress plan.Progress) *appsv1.ControllerRevision {
	return (&Revision{Number: number, BuildID: buildID, Pools: pools, Progress: progress}).encode(r)
}

func (r *Revision) encode(rollout *v1alpha1.WorkerRollout) *appsv1.ControllerRevision {
	raw, _ := json.Marshal(data{format, rollout.Spec.Temporal.Namespace, rollout.DeploymentName(), r.BuildID, r.Pools, r.Sidecar, r.Config}) // API types always encode.
	meta := render.BuildMeta(rollout, r.BuildID, render.RevisionName(rollout.Name, raw))
	meta.Annotations[progressAnnotation] = r.Progress.Encode()
	return &appsv1.ControllerRevision{ObjectMeta: meta, Revision: r.Number, Data: runtime.RawExtension{Raw: raw}}
}

// Restore returns a revision, not yet stored, for a build that has lost its own. It takes the ID, pools, sidecar and config.
func Restore(r *v1alpha1.WorkerRollout, restored Revision) *Revision {
	restored.Object, restored.Lost = restored.encode(r), true
	return &restored
}

// decode reads as much as it can. It also returns the data, which says whose the revision is.
func decode(o *appsv1.ControllerRevision) (*Revision, data) {
	var content data
	dataErr := stored.Decode(o.Data.Raw, &content)
	r := &Revision{Object: o, Number: o.Revision, BuildID: cmp.Or(content.BuildID, o.Annotations[v1alpha1.BuildIDAnnotation], o.Name)}
	// Without an inventory the objects are found by their labels.
	_ = json.Unmarshal([]byte(o.Annotations[inventoryAnnotation]), &r.Inventory)

	damage := func(whole bool, text string, args ...any) plan.Damage {
		return plan.Damage{Cause: plan.Because(v1alpha1.ReasonRevisionUnreadable, "ControllerRevision %s %s", o.Name, fmt.Sprintf(text, args...)), Whole: whole}
	}
	incomplete := func(pool v1alpha1.Pool) bool { return pool.Scaling == nil || pool.PodReplacement == nil }
	progress, progressErr := plan.DecodeProgress(o.Annotations[progressAnnotation])
	r.Progress.Manager = progress.Manager // It concerns the whole rollout, and so outlives damage to the data.
	switch {
	case content.Format > format:
		r.Damage = damage(true, "has format %d, which this version of Neaptide cannot read. Upgrade Neaptide", content.Format)
	case dataErr != nil || content.Format != format || len(content.Pools) == 0 || slices.ContainsFunc(content.Pools, incomplete):
		r.Damage = damage(true, "is damaged: %v. Delete it, and it is made again from its Deployments", cmp.Or(dataErr, errors.New("its data is incomplete")))
	case progressErr != nil:
		r.Pools, r.Sidecar, r.Config, r.Damage = content.Pools, content.Sidecar, content.Config, damage(false, "is damaged: %v. Undo the edit to its annotation %s, or remove that", progressErr, progressAnnotation)
	default:
		r.Pools, r.Sidecar, r.Config, r.Progress = content.Pools, content.Sidecar, content.Config, progress
	}
	return r, content
}

// IsStored reports whether the revision exists in the cluster.
func (r *Revision) IsStored() bool { return r.Object.UID != "" }

// Save stores the revision with some progress and inventory, if anything is new. It fails if the revision has changed since it was read.
func (r *Revision) Save(ctx context.Context, cluster client.Writer, progress plan.Progress, inventory []workload.Entry) (err error) {
	text := progress.Encode()
	if r.IsStored() && r.Number == r.Object.Revision && text == r.Progress.Encode() && slices.Equal(inventory, r.Inventory) {
		return nil
	}
	o := r.Object.DeepCopy()
	entries, _ := json.Marshal(inventory) // Strings always encode.
	o.Revision = r.Number
	metav1.SetMetaDataAnnotation(&o.ObjectMeta, progressAnnotation, text)
	metav1.SetMetaDataAnnotation(&o.ObjectMeta, inventoryAnnotation, string(entries))
	if r.IsStored() {
		err = cluster.Patch(ctx, o, client.MergeFromWithOptions(r.Object, client.MergeFromWithOptimisticLock{}))
	} else if err = cluster.Create(ctx, o); apierrors.IsAlreadyExists(err) {
		err = fmt.Errorf("%w: if this lasts, restore the labels of the revision", err)
	}
	if err != nil {
		return fmt.Errorf("store the revision of build %s: %w", r.BuildID, err)
	}
	*r.Object, r.Progress, r.Inventory = *o, progress, inventory
	return nil
}
