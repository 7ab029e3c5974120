package rollout

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// ConnectionReconciler reports whether each WorkerConnection works. It also keeps
// one that is in use from being deleted, since its rollouts need it to wind down.
type ConnectionReconciler struct {
	Client client.Client
	// Probe tries a connection. temporalNamespace is one that a rollout uses it for, or empty.
	Probe func(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (v1alpha1.ServerStatus, error)
}

// Setup adds the reconciler to a manager, after Reconciler.Setup has added the indexes.
func (r *ConnectionReconciler) Setup(mgr ctrl.Manager) error {
	changed := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.WorkerConnection{}, changed).
		Watches(&v1alpha1.WorkerRollout{}, handler.EnqueueRequestsFromMapFunc(connectionNamedBy), changed).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		Complete(r)
}

func connectionNamedBy(_ context.Context, o client.Object) []reconcile.Request {
	rollout, ok := o.(*v1alpha1.WorkerRollout)
	if !ok {
		return nil
	}
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: rollout.Namespace, Name: rollout.Spec.Temporal.Connection}}}
}

// Reconcile checks one connection.
func (r *ConnectionReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	connection := &v1alpha1.WorkerConnection{}
	if err := r.Client.Get(ctx, request.NamespacedName, connection); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	users, err := rolloutsUsing(ctx, r.Client, connection)
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("list WorkerRollouts: %w", err)
	}
	if err := r.hold(ctx, connection, len(users) > 0); err != nil {
		// Most likely the cache is behind, and a change of metadata alone starts no pass.
		ctrl.LoggerFrom(ctx).V(1).Info("Cannot update finalizers", "error", err)
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if connection.DeletionTimestamp != nil && len(users) == 0 {
		return reconcile.Result{}, nil
	}

	var temporalNamespace string
	for _, user := range users {
		temporalNamespace = max(temporalNamespace, user.Spec.Temporal.Namespace)
	}
	next := resync
	cause := plan.Cause{Reason: "Connected", Message: "Temporal answers at " + connection.Spec.Address}
	server, probeErr := r.Probe(ctx, connection, temporalNamespace)
	if probeErr != nil {
		_, cause = failureOf(probeErr)
		next = retryObstacle
	}
	before := connection.DeepCopy()
	connection.Status.ObservedGeneration = connection.Generation
	if server.Version != "" {
		connection.Status.Server = server
	}
	conditions{&connection.Status.Conditions, connection.Generation}.setReady(probeErr == nil, cause)
	if !equality.Semantic.DeepEqual(before.Status, connection.Status) {
		if err := r.Client.Status().Patch(ctx, connection, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, fmt.Errorf("write status: %w", err)
		}
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

func (r *ConnectionReconciler) hold(ctx context.Context, connection *v1alpha1.WorkerConnection, used bool) error {
	before := connection.DeepCopy()
	var changed bool
	if !used {
		changed = controllerutil.RemoveFinalizer(connection, v1alpha1.Finalizer)
	} else if connection.DeletionTimestamp == nil {
		changed = controllerutil.AddFinalizer(connection, v1alpha1.Finalizer)
	}
	if !changed {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Patch(ctx, connection, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}
