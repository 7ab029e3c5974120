package connection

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

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/status"
)

// How often a connection is tried.
const (
	whileWorking = 30 * time.Second
	whileFailing = 5 * time.Second
)

// UsersIndex is the index of WorkerRollouts by the connection that they name.
const UsersIndex = "connection"

// Users returns the rollouts that name a connection.
func Users(ctx context.Context, cache client.Reader, connection client.Object) ([]stored.WorkerRollout, error) {
	var list stored.WorkerRolloutList
	err := cache.List(ctx, &list, client.InNamespace(connection.GetNamespace()), client.MatchingFields{UsersIndex: connection.GetName()})
	return list.Items, err
}

// Reconciler reports whether each WorkerConnection works. It also keeps
// one that is in use from being deleted, since its rollouts need it to wind down.
type Reconciler struct {
	Client client.Client
	// Probe tries a connection. temporalNamespace is one that a rollout uses it for, or empty.
	Probe func(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (temporal.Server, error)
}

// Setup adds the reconciler to a manager whose cache has UsersIndex.
func (r *Reconciler) Setup(mgr ctrl.Manager) error {
	// A probe of a server that hangs takes seconds, which other namespaces must not wait for.
	gate := &fair.Gate{Reconciler: r, Lanes: func(_ context.Context, request reconcile.Request) []fair.Lane {
		return []fair.Lane{{Name: request.Namespace, Width: 4}}
	}}
	changed := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		For(&stored.WorkerConnection{}, changed).
		Watches(&stored.WorkerRollout{}, handler.EnqueueRequestsFromMapFunc(namedBy), changed).
		WatchesRawSource(gate).
		WithOptions(controller.Options{MaxConcurrentReconciles: 128}).
		Complete(gate)
}

func namedBy(_ context.Context, o client.Object) []reconcile.Request {
	rollout, ok := o.(*stored.WorkerRollout)
	if !ok {
		return nil
	}
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: rollout.Namespace, Name: rollout.Spec.Temporal.Connection}}}
}

// Reconcile checks one connection.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	connection := &stored.WorkerConnection{}
	if err := r.Client.Get(ctx, request.NamespacedName, connection); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	users, err := Users(ctx, r.Client, connection)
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

	before := connection.DeepCopy()
	cause := r.check(ctx, connection, users)
	works := cause.Reason == v1alpha1.ReasonConnected
	connection.Status.ObservedGeneration = connection.Generation
	status.Conditions{List: &connection.Status.Conditions, Generation: connection.Generation}.SetReady(works, cause)
	if !equality.Semantic.DeepEqual(before.Status, connection.Status) {
		if err := r.Client.Status().Patch(ctx, connection, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, fmt.Errorf("write status: %w", err)
		}
		ctrl.LoggerFrom(ctx).Info(cause.Message, "reason", cause.Reason)
	}
	if !works {
		return reconcile.Result{RequeueAfter: whileFailing}, nil
	}
	return reconcile.Result{RequeueAfter: whileWorking}, nil
}

// check tries a connection, and notes in its status what the server says of itself.
func (r *Reconciler) check(ctx context.Context, connection *stored.WorkerConnection, users []stored.WorkerRollout) plan.Cause {
	if connection.Unreadable != nil {
		return plan.Because(v1alpha1.ReasonInvalidSpec, "%v", connection.Unreadable)
	}
	var temporalNamespace string
	for _, user := range users {
		temporalNamespace = max(temporalNamespace, user.Spec.Temporal.Namespace)
	}
	server, err := r.Probe(ctx, &connection.WorkerConnection, temporalNamespace)
	if server.Version != "" {
		connection.Status.Server = v1alpha1.ServerStatus(server)
	}
	if err != nil {
		return status.CauseOf(err)
	}
	return plan.Because(v1alpha1.ReasonConnected, "Temporal answers at %s", connection.Spec.Address)
}

func (r *Reconciler) hold(ctx context.Context, connection *stored.WorkerConnection, used bool) error {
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
