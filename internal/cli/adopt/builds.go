package adopt

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/revision"
)

// The controller's labels. Its way of making build IDs has changed over time, so they are only ever read from here.
const (
	workerLabel  = "temporal.io/deployment-name"
	buildIDLabel = "temporal.io/build-id"
	groupLabel   = "temporal.io/worker-group"
)

type build struct {
	id string
	// deployments matches pools, which are in order of name.
	deployments []*appsv1.Deployment
	pools       []v1alpha1.Pool
	// revision has no UID until it exists.
	revision *appsv1.ControllerRevision
}

func (a *adoption) readBuilds(ctx context.Context) error {
	var deployments appsv1.DeploymentList
	var revisions appsv1.ControllerRevisionList
	inNamespace := client.InNamespace(a.Worker.Namespace)
	if err := cmp.Or(a.cluster.List(ctx, &deployments, inNamespace, client.HasLabels{buildIDLabel}),
		a.cluster.List(ctx, &revisions, inNamespace, client.MatchingLabels(render.RolloutLabels(a.Worker.Name)))); err != nil {
		return fmt.Errorf("list the builds: %w", err)
	}
	a.groupByBuild(deployments.Items)
	if a.newRollout == nil {
		return nil // Every build was handed over before the rollout was created, and may have gone since.
	}
	if err := a.checkTarget(); err != nil {
		return err
	}
	for i, b := range a.builds {
		b.pools = a.poolsOf(b)
		b.revision = revision.New(&a.rollout.WorkerRollout, b.id, b.pools, int64(i+1), a.progressOf(i))
		if j := slices.IndexFunc(revisions.Items, func(r appsv1.ControllerRevision) bool {
			return r.Annotations[v1alpha1.BuildIDAnnotation] == b.id
		}); j >= 0 && revisions.Items[j].Name != b.revision.Name {
			return fmt.Errorf("ControllerRevision %s holds build %s with other settings than %s has now. Delete it with --cascade=orphan, and run this again",
				revisions.Items[j].Name, b.id, document(a.worker))
		} else if j >= 0 {
			b.revision = &revisions.Items[j]
		}
	}
	return nil
}

func (a *adoption) groupByBuild(deployments []appsv1.Deployment) {
	slices.SortFunc(deployments, func(x, y appsv1.Deployment) int {
		return cmp.Or(x.CreationTimestamp.Compare(y.CreationTimestamp.Time), cmp.Compare(x.Name, y.Name))
	})
	for i := range deployments {
		d := &deployments[i]
		if d.DeletionTimestamp != nil || (!metav1.IsControlledBy(d, a.worker) && d.Annotations[v1alpha1.RolloutAnnotation] != a.Worker.Name) {
			continue
		}
		j := slices.IndexFunc(a.builds, func(b *build) bool { return b.id == d.Labels[buildIDLabel] })
		if j < 0 {
			j, a.builds = len(a.builds), append(a.builds, &build{id: d.Labels[buildIDLabel]})
		}
		a.builds[j].deployments = append(a.builds[j].deployments, d)
	}
	for _, b := range a.builds {
		slices.SortFunc(b.deployments, func(x, y *appsv1.Deployment) int { return cmp.Compare(groupOf(x), groupOf(y)) })
	}
	for _, b := range slices.Backward(a.builds) {
		// A restore from a backup loses the status.
		if a.status.Target.BuildID == "" && a.runsSpec(b) {
			a.status.Target.BuildID = b.id
		}
	}
	if i := slices.IndexFunc(a.builds, a.isTarget); i >= 0 {
		a.builds = slices.Concat(a.builds[:i], a.builds[i+1:], a.builds[i:i+1])
	}
}

func groupOf(d *appsv1.Deployment) string { return cmp.Or(d.Labels[groupLabel], v1alpha1.DefaultPool) }

func (a *adoption) isTarget(b *build) bool { return b.id == a.status.Target.BuildID }

// checkTarget makes sure that the target's pods run the spec. If not, its build ID would come to stand for other code.
func (a *adoption) checkTarget() error {
	if i := slices.IndexFunc(a.builds, a.isTarget); i < 0 || !a.runsSpec(a.builds[i]) {
		return fmt.Errorf("the Deployments of target %q do not run the spec of %s. Undo the last edit, or let temporal-worker-controller act on it",
			a.status.Target.BuildID, document(a.worker))
	}
	return nil
}

func (a *adoption) runsSpec(b *build) bool {
	return cmp.Or(a.rollout.Spec.UnsafeBuildID, b.id) == b.id &&
		slices.EqualFunc(b.deployments, a.rollout.Spec.ResolvedPools(), func(d *appsv1.Deployment, pool v1alpha1.Pool) bool {
			return groupOf(d) == pool.Name && render.Carries(d.Spec.Template, pool.Template)
		})
}

func (a *adoption) poolsOf(b *build) []v1alpha1.Pool {
	if a.isTarget(b) {
		return a.rollout.Spec.ResolvedPools()
	}
	pools := make([]v1alpha1.Pool, len(b.deployments))
	for i, d := range b.deployments {
		pools[i] = a.rollout.Spec.PoolNamed(groupOf(d))
		pools[i].Template = originalTemplate(d, pools[i].Template)
	}
	return pools
}

// progressOf returns what the loop would have noted about a build, had it run it.
func (a *adoption) progressOf(i int) plan.Progress {
	b := a.builds[i]
	progress := plan.Progress{IsCurrent: b.id == a.status.Current.BuildID}
	if status := temporal.Status(a.statusOf(b)); !a.isTarget(b) && (status == temporal.Draining || status == temporal.Drained) {
		// It was replaced no sooner than its successor was created.
		progress.Served, progress.ReplacedAt = true, a.builds[i+1].deployments[0].CreationTimestamp.UTC()
	}
	if !a.isTarget(b) {
		return progress
	}
	progress.Attempt.StartedAt = b.deployments[0].CreationTimestamp.UTC().Truncate(time.Second)
	if percent := int32(math.Round(float64(a.status.Target.RampPercentage))); percent > 0 {
		progress.Attempt.PassedPercent, progress.Attempt.GatedPercent = percent-1, percent
	}
	progress.Manager.Adopted = true
	return progress
}

func (a *adoption) statusOf(b *build) string {
	if v, listed := a.status.Find(b.id); listed {
		return v.Status
	}
	return string(temporal.NotRegistered)
}

func (a *adoption) planBuilds() {
	if a.newRollout == nil {
		return
	}
	for _, b := range a.builds {
		if b.revision.UID == "" {
			a.addStep(a.create(b.revision), "Record build %s (%s) in a ControllerRevision", b.id, a.statusOf(b))
		}
		for i, d := range b.deployments {
			if metav1.IsControlledBy(d, a.worker) || b.revision.UID == "" {
				a.addStep(func(ctx context.Context) error { return a.takeOver(ctx, b, i) }, "Take over Deployment %s, changing only its metadata", d.Name)
			}
		}
	}
}

func (a *adoption) takeOver(ctx context.Context, b *build, pool int) error {
	d := b.deployments[pool]
	before := d.DeepCopy()
	render.Pool{Rollout: &a.rollout.WorkerRollout, Connection: &a.connection.WorkerConnection, Revision: b.revision, BuildID: b.id, Spec: b.pools[pool]}.Adopt(d)
	return a.cluster.Patch(ctx, d, client.MergeFrom(before))
}
