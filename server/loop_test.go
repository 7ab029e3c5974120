package server

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

func TestControllerStopsWhilePassesAreQueued(t *testing.T) {
	const workers, requests = 64, 8
	for range 300 {
		ctx, stop := context.WithCancel(t.Context())
		var queue workqueue.TypedRateLimitingInterface[reconcile.Request]
		options := controller.Options{
			MaxConcurrentReconciles: workers, SkipNameValidation: new(true), Logger: logr.Discard(),
			Reconciler: reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
				stop()
				queue.Add(request)
				return reconcile.Result{}, nil
			}),
		}
		options.DefaultFromConfig(controllerDefaults())
		c, err := controller.NewUnmanaged("stops", options)
		require.NoError(t, err)
		require.NoError(t, c.Watch(source.Func(func(_ context.Context, q workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue = q
			for i := range requests {
				q.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: strconv.Itoa(i)}})
			}
			return nil
		})))
		stopped := make(chan error, 1)
		go func() { stopped <- c.Start(ctx) }()
		select {
		case err := <-stopped:
			require.NoError(t, err)
		case <-time.After(time.Minute):
			t.Fatal("the controller hangs at its stop")
		}
	}
}
