// Package rollout is the controller for WorkerRollout. Each pass observes
// Kubernetes and Temporal, asks package plan what to do, does it, and reports.
package rollout

import (
	"context"
	"fmt"
	"sync"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
)

// Indexes of WorkerRollouts in the cache.
const (
	byConnection = "connection"
	byDeployment = "temporalDeployment"
)

// ConcurrentPasses is how many rollouts are reconciled at once. A pass mostly waits for Temporal.
const ConcurrentPasses = 16

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// CacheOptions keeps only Neaptide's own objects in memory. No namespaces means all.
func CacheOptions(namespaces []string) (cache.Options, error) {
	ours, err := labels.Parse(v1alpha1.RolloutLabel)
	options := cache.Options{
		DefaultLabelSelector: ours,
		DefaultTransform:     cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.WorkerRollout{}:    {Label: labels.Everything()},
			&v1alpha1.WorkerConnection{}: {Label: labels.Everything()},
		},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options, err
}

// Indexes returns the indexes of WorkerRollouts that a Reconciler's client must have.
func Indexes() map[string]client.IndexerFunc {
	index := func(key func(*v1alpha1.WorkerRollout) string) client.IndexerFunc {
		return func(o client.Object) []string {
			if rollout, ok := o.(*v1alpha1.WorkerRollout); ok {
				return []string{key(rollout)}
			}
			return nil
		}
	}
	return map[string]client.IndexerFunc{
		byConnection: index(func(r *v1alpha1.WorkerRollout) string { return r.Spec.Temporal.Connection }),
		byDeployment: index(deploymentKey),
	}
}

// Setup adds the reconciler to a manager.
func (r *Reconciler) Setup(ctx context.Context, mgr ctrl.Manager) error {
	for name, index := range Indexes() {
		if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.WorkerRollout{}, name, index); err != nil {
			return fmt.Errorf("index WorkerRollouts: %w", err)
		}
	}
	toRollout := handler.EnqueueRequestsFromMapFunc(rolloutOf)
	built, err := ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.WorkerRollout{}, builder.WithPredicates(predicate.Or[client.Object](
			r.noticeOrphaning(), predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&v1alpha1.WorkerConnection{}, handler.EnqueueRequestsFromMapFunc(r.usersOf)).
		Watches(&appsv1.Deployment{}, toRollout).
		Watches(&policyv1.PodDisruptionBudget{}, toRollout, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error { r.queue.Store(&q); return nil })).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: ConcurrentPasses,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, 30*time.Second),
		}).
		Build(r)
	if err != nil {
		return fmt.Errorf("build the WorkerRollout controller: %w", err)
	}
	// A watch on a kind that does not exist would keep the controller from starting.
	r.onKEDA = sync.OnceValue(func() error {
		return built.Watch(source.Kind[client.Object](mgr.GetCache(), &kedav1alpha1.ScaledObject{}, toRollout,
			predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, hpaChanged())))
	})
	return nil
}

// ScaleChanged starts a pass for the rollout, if any, that owns the report's ScaledObject. It does not block.
func (r *Reconciler) ScaleChanged(report scaler.Report) {
	q := r.queue.Load()
	if q == nil {
		return
	}
	if rollout, ok := r.memories.ownerOf(report.Ref); ok {
		(*q).Add(reconcile.Request{NamespacedName: rollout})
	}
}

func rolloutOf(_ context.Context, o client.Object) []reconcile.Request {
	name := o.GetAnnotations()[v1alpha1.RolloutAnnotation]
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: o.GetNamespace(), Name: name}}}
}

func (r *Reconciler) usersOf(ctx context.Context, connection client.Object) []reconcile.Request {
	users, err := rolloutsUsing(ctx, r.Client, connection)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the users of a WorkerConnection")
	}
	requests := make([]reconcile.Request, len(users))
	for i := range users {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&users[i])
	}
	return requests
}

func rolloutsUsing(ctx context.Context, cached client.Reader, connection client.Object) ([]v1alpha1.WorkerRollout, error) {
	var list v1alpha1.WorkerRolloutList
	err := cached.List(ctx, &list, client.InNamespace(connection.GetNamespace()), client.MatchingFields{byConnection: connection.GetName()})
	return list.Items, err
}

// hpaChanged lets through the one part of a ScaledObject's status that matters. KEDA writes the rest at every poll.
func hpaChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, ok1 := e.ObjectOld.(*kedav1alpha1.ScaledObject)
		after, ok2 := e.ObjectNew.(*kedav1alpha1.ScaledObject)
		return ok1 && ok2 && before.Status.HpaName != after.Status.HpaName
	}}
}

// noticeOrphaning remembers a deletion with --cascade=orphan. The garbage
// collector removes its only sign, a finalizer, sooner than a pass can read it.
func (r *Reconciler) noticeOrphaning() predicate.Predicate {
	return predicate.NewPredicateFuncs(func(o client.Object) bool {
		if rollout, ok := o.(*v1alpha1.WorkerRollout); ok && o.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(o, metav1.FinalizerOrphanDependents) {
			r.memories.of(rollout).orphaned.Store(true)
		}
		return false
	})
}
