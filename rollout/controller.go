package rollout

import (
	"context"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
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

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/observe"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/workload"
	"github.com/neaptide-dev/neaptide/scaler"
)

// How many passes run at once. A pass mostly waits for Temporal, so many cost little.
// Rollouts on a server that hangs fill only that server's lanes, and one tenant only its own.
const (
	passesInAll        = 512
	passesPerNamespace = 64
	// passesPerServer holds for each Temporal namespace, once for rollouts at rest and once for the others. More would only wait for its call budget.
	passesPerServer = 16
)

// CacheOptions keeps only Neaptide's own objects in memory. No namespaces means all.
func CacheOptions(namespaces []string) (cache.Options, error) {
	ours, err := labels.Parse(v1alpha1.RolloutLabel)
	whole := cache.ByObject{Label: labels.Everything(), Transform: cache.TransformStripManagedFields()}
	options := cache.Options{
		DefaultLabelSelector: ours,
		DefaultTransform: func(in any) (any, error) {
			if o, ok := in.(metav1.Object); ok {
				workload.TrimManagedFields(o)
			}
			return in, nil
		},
		ByObject: map[client.Object]cache.ByObject{&stored.WorkerRollout{}: whole, &stored.WorkerConnection{}: whole},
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
	index := func(key func(*stored.WorkerRollout) string) client.IndexerFunc {
		return func(o client.Object) []string {
			if rollout, ok := o.(*stored.WorkerRollout); ok {
				return []string{key(rollout)}
			}
			return nil
		}
	}
	return map[string]client.IndexerFunc{
		connection.UsersIndex: index(func(r *stored.WorkerRollout) string { return r.Spec.Temporal.Connection }),
		observe.DeploymentIndex: index(func(r *stored.WorkerRollout) string {
			return observe.DeploymentKey(r.Spec.Temporal.Namespace, r.DeploymentName())
		}),
	}
}

// Setup adds the reconciler to a manager. It returns the function that starts its watch on
// ScaledObjects, for when the cluster has those: before, the watch would keep the controller from starting.
func (r *Reconciler) Setup(ctx context.Context, mgr ctrl.Manager) (watchKEDA func() error, err error) {
	for name, index := range Indexes() {
		if err := mgr.GetFieldIndexer().IndexField(ctx, &stored.WorkerRollout{}, name, index); err != nil {
			return nil, fmt.Errorf("index WorkerRollouts: %w", err)
		}
	}
	r.gate.Reconciler, r.gate.Lanes = r, r.Lanes
	toRollout := handler.EnqueueRequestsFromMapFunc(rolloutOf)
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
	built, err := ctrl.NewControllerManagedBy(mgr).
		For(&stored.WorkerRollout{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: r.IsNews})).
		Watches(&stored.WorkerConnection{}, handler.EnqueueRequestsFromMapFunc(r.usersOf)).
		Watches(&appsv1.Deployment{}, toRollout).
		Watches(&policyv1.PodDisruptionBudget{}, toRollout, builder.WithPredicates(edited)).
		WatchesRawSource(&r.gate).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: passesInAll,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, 30*time.Second),
		}).
		Build(&r.gate)
	if err != nil {
		return nil, fmt.Errorf("build the WorkerRollout controller: %w", err)
	}
	return func() error {
		return built.Watch(source.Kind[client.Object](mgr.GetCache(), &stored.ScaledObject{}, toRollout, predicate.Or(edited, predicate.Funcs{UpdateFunc: KEDAChanged})))
	}, nil
}

// Lanes returns those of a rollout's pass. It reads the status only to order the work.
func (r *Reconciler) Lanes(ctx context.Context, request reconcile.Request) []fair.Lane {
	lanes := []fair.Lane{{Name: request.Namespace, Width: passesPerNamespace}}
	var rollout stored.WorkerRollout
	if r.Client.Get(ctx, request.NamespacedName, &rollout, client.UnsafeDisableDeepCopy) != nil {
		return lanes
	}
	named, _ := connection.Find(ctx, r.Client, &rollout.WorkerRollout)
	if named == nil {
		return lanes
	}
	atRest := rollout.Status.ObservedGeneration == rollout.Generation && len(plan.Requests(rollout.Annotations)) == 0 &&
		meta.IsStatusConditionTrue(rollout.Status.Conditions, v1alpha1.ConditionReady)
	return append(lanes, fair.Lane{Name: fmt.Sprintf("%q %q %t", named.Spec.Address, rollout.Spec.Temporal.Namespace, atRest), Width: passesPerServer})
}

// ScaleChanged starts a pass for the rollout, if any, that the report's ScaledObject belongs to. It does not block.
func (r *Reconciler) ScaleChanged(report scaler.Report) {
	if !r.gate.Started() {
		return
	}
	var rollouts stored.WorkerRolloutList
	key := observe.DeploymentKey(report.Trigger.Namespace, report.Trigger.DeploymentName)
	// Should the cache fail, the next resync does the same.
	_ = r.Client.List(context.Background(), &rollouts, client.InNamespace(report.Ref.Namespace), client.MatchingFields{observe.DeploymentIndex: key}, client.UnsafeDisableDeepCopy)
	for i := range rollouts.Items {
		r.gate.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&rollouts.Items[i])})
	}
}

// IsNews lets through a new spec or annotation, and cuts short what a pass in progress does for old builds.
func (r *Reconciler) IsNews(e event.UpdateEvent) bool {
	rollout, ok := e.ObjectNew.(*stored.WorkerRollout)
	if ok && rollout.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(rollout, metav1.FinalizerOrphanDependents) {
		r.memories.of(rollout).Orphaned.Store(true)
	}
	newSpec := e.ObjectNew.GetGeneration() != e.ObjectOld.GetGeneration()
	newAnnotations := !maps.Equal(e.ObjectNew.GetAnnotations(), e.ObjectOld.GetAnnotations())
	if newSpec || (newAnnotations && len(plan.Requests(e.ObjectNew.GetAnnotations())) > 0) {
		r.memories.interrupt(client.ObjectKeyFromObject(e.ObjectNew))
	}
	return newSpec || newAnnotations
}

func rolloutOf(_ context.Context, o client.Object) []reconcile.Request {
	name := o.GetAnnotations()[v1alpha1.RolloutAnnotation]
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: o.GetNamespace(), Name: name}}}
}

func (r *Reconciler) usersOf(ctx context.Context, named client.Object) []reconcile.Request {
	users, err := connection.Users(ctx, r.Client, named)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the users of a WorkerConnection")
	}
	requests := make([]reconcile.Request, len(users))
	for i := range users {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&users[i])
	}
	return requests
}

// KEDAChanged lets through the part of a ScaledObject's state that a plan reads. KEDA writes the rest at every poll.
func KEDAChanged(e event.UpdateEvent) bool {
	before, ok1 := e.ObjectOld.(*stored.ScaledObject)
	after, ok2 := e.ObjectNew.(*stored.ScaledObject)
	if !ok1 || !ok2 {
		return false
	}
	// In an outage the error changes for every pool at once.
	was, is := before.State(), after.State()
	was.Error = is.Error
	return was != is
}
