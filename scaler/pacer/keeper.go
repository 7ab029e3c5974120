package pacer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

const (
	// passTimeout bounds all calls of a pass. One that is cut short keeps the marks that it has set.
	passTimeout = 10 * time.Second
	// sweepInterval is how often holds are looked for that no question of KEDA's would lead to.
	sweepInterval = 5 * time.Minute
)

// Scaler is what the Keeper needs of a scaler.Scaler.
type Scaler interface {
	ReportsOf(ref scaler.Ref) []scaler.Report
	SetPool(ref scaler.Ref, pool evidence.Pool)
}

// Keeper keeps the busy pods of each ScaledObject that its Scaler is asked about. It runs in
// every replica, so that the one that answers KEDA is the one that marks. Set its exported fields first.
type Keeper struct {
	// Client has no cache.
	Client client.Client
	Scaler Scaler
	// Namespaces are those that may be read. None means all.
	Namespaces []string
	Log        *slog.Logger

	gate fair.Gate
	// pools holds a *kept for each pool that is to have another pass, by client.ObjectKey. Passes of one pool never overlap.
	pools sync.Map
	// refusals is shared by all pools, since a right that is missing is missing for thousands.
	refusals rate.Sometimes
}

// Setup makes Notice work. The function that it returns makes the passes, until ctx ends.
func (k *Keeper) Setup(ctx context.Context) (run func() error, err error) {
	backOff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, whileAwake)
	queue := workqueue.NewTypedRateLimitingQueue(backOff)
	k.gate.Reconciler, k.gate.Lanes, k.refusals.Interval = k, namespaceLane, time.Hour
	passes, err := controller.NewUnmanaged("keeper", controller.Options{
		Reconciler: &k.gate, MaxConcurrentReconciles: 32, Logger: logr.FromSlogHandler(k.Log.Handler()), SkipNameValidation: new(true),
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return queue
		},
	})
	// The gate gets its queue now, so that it loses no request that comes before the controller has started.
	if err := errors.Join(err, k.gate.Start(ctx, queue)); err != nil {
		return nil, fmt.Errorf("build the keeper: %w", err)
	}
	return func() error {
		go wait.UntilWithContext(ctx, k.sweep, sweepInterval)
		return passes.Start(ctx)
	}, nil
}

// Notice asks for a pass, and does not block. It is the scaler's OnPool.
func (k *Keeper) Notice(ref scaler.Ref) {
	k.gate.Add(reconcile.Request{NamespacedName: client.ObjectKey(ref)})
}

// sweep finds the holds that were left when a trigger was edited out while Neaptide was down.
func (k *Keeper) sweep(ctx context.Context) {
	held, err := k.Held(ctx)
	for _, request := range held {
		k.gate.Add(request)
	}
	if apierrors.IsForbidden(err) {
		k.logRefusal(err)
	} else if err != nil && !meta.IsNoMatchError(err) && ctx.Err() == nil {
		k.Log.Warn("Cannot list the ScaledObjects whose cooldown is held", "error", err)
	}
}

// Held returns the ScaledObjects that have HoldLabel. With an error, it returns those that it has found.
func (k *Keeper) Held(ctx context.Context) (held []reconcile.Request, err error) {
	ctx, cancel := context.WithTimeout(ctx, sweepInterval)
	defer cancel()
	namespaces := k.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		for next, more := "", true; more; more = next != "" {
			var page stored.ScaledObjectList
			err = errors.Join(err, k.Client.List(ctx, &page, client.InNamespace(namespace), client.HasLabels{HoldLabel}, client.Limit(pageSize), client.Continue(next)))
			for i := range page.Items {
				held = append(held, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&page.Items[i])})
			}
			next = page.Continue
		}
	}
	return held, err
}

// Reconcile makes one pass over a ScaledObject. Whatever fails, the scaler hears of its pool.
func (k *Keeper) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if !scaler.Ref(key).IsIn(k.Namespaces) {
		k.Scaler.SetPool(scaler.Ref(key), evidence.Pool{State: evidence.PoolUnreadable})
		return reconcile.Result{}, nil
	}
	value, _ := k.pools.LoadOrStore(key, &kept{client: k.Client, scaler: k.Scaler, ref: scaler.Ref(key), marks: marks{}})
	p, _ := value.(*kept)
	bounded, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	recheck, err := p.pass(bounded)
	switch {
	case ctx.Err() != nil:
		return reconcile.Result{}, nil
	case apierrors.IsConflict(err):
		recheck = soon
	case apierrors.IsForbidden(err), errors.Is(err, errUnsupported):
		k.logRefusal(fmt.Errorf("ScaledObject %s: %w", key, err))
	case mayPass(err):
		return reconcile.Result{}, err
	}
	if recheck == 0 {
		k.pools.Delete(key)
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

func (k *Keeper) logRefusal(err error) {
	k.refusals.Do(func() {
		k.Log.Warn("Cannot mark busy pods or hold a cooldown, so some pools shrink only when no pod is busy. docs/security.md lists the rights that this needs", "error", err)
	})
}
