// Package observe reads Kubernetes and Temporal, and makes the snapshot for package plan. It changes nothing.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/config"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/revision"
	"github.com/neaptide-dev/neaptide/rollout/workload"
	"github.com/neaptide-dev/neaptide/scaler"
)

// Sizer gives the scaler's present answer for a trigger.
type Sizer interface {
	Peek(request scaler.Request) scaler.Report
}

// Checker runs the user's checks for a build, and returns their results by name.
type Checker interface {
	Run(ctx context.Context, kubeNamespace string, checks []v1alpha1.Check, buildID string) map[string]plan.CheckResult
}

// Observer looks at one rollout.
type Observer struct {
	// Cache may lag. Reader does not, and reads all that holds state, and the objects of a rollout that is under way, leaves at once or shares a total.
	Cache, Reader client.Reader
	Dial          connection.Dial
	Sizer         Sizer
	Checker       Checker
	Scaler        render.Scaler
	SidecarImage  render.SidecarImage
	// CheckKEDA, if set, says why the cluster cannot take ScaledObjects.
	CheckKEDA func() error

	Rollout *stored.WorkerRollout
	Memory  *Memory
}

// World is a snapshot, with the things behind its facts.
type World struct {
	Snapshot plan.Snapshot
	Link     connection.Link
	History  revision.History
	// Misnamed are as in revision.Found.
	Misnamed []*appsv1.ControllerRevision
	// Builds are by build ID.
	Builds map[string]Build
}

// Build is what exists of one build.
type Build struct {
	Revision *revision.Revision
	Objects  workload.Objects
	// Pools lack only a decision. There are none without a connection.
	Pools []render.Pool
}

// Observe fails only if the revisions or the namespace cannot be read. Any other failure is a fact in the snapshot,
// so that it cannot hold up a rollback. Reads about old builds end when spare does.
func (o Observer) Observe(ctx, spare context.Context) (*World, error) {
	w := &World{Snapshot: plan.Snapshot{Requests: plan.Requests(o.Rollout.Annotations), DepartureFailingSince: o.Memory.DepartureFailingSince}}
	s := &w.Snapshot
	s.DeploymentName, s.ChangeCause = o.Rollout.DeploymentName(), o.Rollout.Annotations[v1alpha1.ChangeCauseAnnotation]
	history, err := o.history(ctx, w)
	if err != nil {
		return nil, err
	}
	if s.Identity, err = o.identity(ctx); err != nil {
		return nil, err
	}
	underWay := s.Target != "" && (history[0].Chosen || history[0].Progress.Attempt.UnderWay() || history[0].Progress.Manager.Return != plan.Return{})
	urgent := ctx
	if underWay || len(s.Requests) > 0 {
		urgent = budget.WithPriority(ctx, budget.Urgent)
	}
	// A rollout that may not begin has nothing to ask Temporal.
	if s.Unread = s.Obstacle.Cause; len(history) > 0 || s.Deletion != "" {
		o.connect(urgent, w, history)
	}
	if o.CheckKEDA != nil && !s.Obstacle.IsSet() && s.Deletion == "" {
		s.Obstacle.Cause = kedaTrouble(o.CheckKEDA())
	}
	if err := o.addBuilds(ctx, w, history, underWay); err != nil && s.Deletion != "" {
		return nil, err
	} else if err != nil {
		noteObjectsUnread(s, err)
	}
	if !s.Unread.IsSet() {
		reader := temporalReader{w.Link.Temporal, o.Rollout.DeploymentName()}
		o.addTarget(urgent, spare, w, reader)
		hurry := plan.InAHurry(time.Now(), &o.Rollout.Spec, *s)
		o.addOldBuilds(spare, w, reader, hurry)
		o.addPinnedCounts(spare, w, reader)
		o.addDiagnoses(spare, w, reader, hurry)
		o.addMoves(spare, w, reader, hurry)
		s.CutShort = errors.Is(spare.Err(), context.Canceled)
		if question, asked := plan.NeedsLookup(*s); asked {
			s.Lookup = plan.Read(o.lookUp(urgent, reader, question))
		}
	}
	return w, nil
}

// history reads the revisions, and names the target or the deletion policy.
func (o Observer) history(ctx context.Context, w *World) (history revision.History, err error) {
	s, rollout := &w.Snapshot, &o.Rollout.WorkerRollout
	found, err := revision.Load(ctx, o.Reader, rollout)
	if err != nil {
		return nil, err
	}
	history, s.Obstacle, w.Misnamed = found.History, found.Obstacle, found.Misnamed
	if rollout.DeletionTimestamp != nil {
		orphaned, err := workload.Orphaned(ctx, o.Reader, rollout)
		if s.Deletion = cmp.Or(rollout.Spec.DeletionPolicy, v1alpha1.DeletionDrain); orphaned || o.Memory.Orphaned.Load() {
			s.Deletion = v1alpha1.DeletionOrphan
		}
		return history, err
	}
	if !s.Obstacle.IsSet() {
		s.Obstacle = plan.CheckSpec(&rollout.Spec, o.Rollout.Unreadable)
	}
	if !s.Obstacle.IsSet() && len(history) == 0 {
		if s.Obstacle, err = findRival(ctx, o.Cache, rollout); err != nil {
			return nil, err
		}
	}
	if !s.Obstacle.IsSet() {
		history, s.Obstacle = o.withTarget(ctx, history)
	}
	if len(history) > 0 {
		s.Target = history[0].BuildID
	}
	return history, nil
}

func (o Observer) withTarget(ctx context.Context, history revision.History) (revision.History, plan.Obstacle) {
	rollout := &o.Rollout.WorkerRollout
	var originals revision.Originals
	var err error
	if !history.SharesConfig(&rollout.Spec) {
		originals, err = config.ReadOriginals(ctx, o.Reader, rollout, history)
	}
	if errors.Is(err, config.ErrTooMany) {
		return history, plan.Obstacle{Cause: plan.Because(v1alpha1.ReasonInvalidSpec, "%v", err), Stalls: true}
	} else if err != nil {
		return history, plan.Obstacle{Cause: plan.Because(v1alpha1.ReasonReconcileFailed, "%v", err)}
	}
	originals.Unchanged = time.Since(o.Memory.release.since(time.Now(), fmt.Sprintf("%d %#v", rollout.Generation, originals.Copies)))
	return history.WithTarget(rollout, o.SidecarImage, originals)
}

// identity names the rollout to Temporal. The UID of its Kubernetes namespace
// differs between clusters, and outlives both Neaptide and the rollout.
func (o Observer) identity(ctx context.Context) (string, error) {
	if o.Memory.identity == "" {
		var namespace corev1.Namespace
		if err := o.Reader.Get(ctx, client.ObjectKey{Name: o.Rollout.Namespace}, &namespace); err != nil {
			return "", fmt.Errorf("read namespace %s: %w", o.Rollout.Namespace, err)
		}
		o.Memory.identity = fmt.Sprintf("neaptide/%s/%s/%s", o.Rollout.Namespace, o.Rollout.Name, namespace.UID)
	}
	return o.Memory.identity, nil
}

func (o Observer) connect(ctx context.Context, w *World, history revision.History) {
	var last *plan.Connection
	if len(history) > 0 {
		last = history[0].Progress.Manager.Connection
	}
	w.Link = connection.Open(ctx, o.Cache, o.Dial, &o.Rollout.WorkerRollout, last)
	s, link := &w.Snapshot, w.Link
	if !s.Obstacle.IsSet() {
		s.Obstacle.Cause = link.Obstacle
	}
	if s.Unread = link.Unread; s.Unread.IsSet() {
		return
	}
	o.Memory.noteLook(time.Now(), link.Deployment)
	s.Connection = &plan.Connection{Name: link.Connection.Name, Spec: link.Connection.Spec}
	s.ObservingSince, s.AbsentSince = o.Memory.observingSince, o.Memory.absentSince
	s.Routing, s.Records = link.Deployment.Routing, len(link.Deployment.Versions)
}

func kedaTrouble(err error) plan.Cause {
	if meta.IsNoMatchError(err) {
		return plan.Because(v1alpha1.ReasonKEDANotInstalled, "The cluster has no ScaledObject resource. Install KEDA, and the rollout goes on by itself")
	} else if err != nil {
		return plan.Because(v1alpha1.ReasonReconcileFailed, "Cannot look for KEDA: %v", err)
	}
	return plan.Cause{}
}

func noteObjectsUnread(s *plan.Snapshot, err error) {
	if s.ObjectsUnread = err; !s.Obstacle.IsSet() {
		s.Obstacle.Cause = plan.Because(v1alpha1.ReasonReconcileFailed, "%v", err)
	}
}
