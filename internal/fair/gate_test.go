package fair

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// gated is a Gate whose passes last until they are ended. Each namespace has a lane of width 1, and all share one of width 2.
type gated struct {
	Gate
	t       *testing.T
	waiting workqueue.TypedRateLimitingInterface[reconcile.Request]
	ends    map[string]chan struct{} // by namespace
	// entered gets the name of each pass that begins.
	entered chan string
}

func newGated(t *testing.T) *gated {
	g := &gated{t: t, entered: make(chan string, 10), ends: map[string]chan struct{}{"a": make(chan struct{}), "b": make(chan struct{}), "c": make(chan struct{})}}
	g.Lanes = func(_ context.Context, r reconcile.Request) []Lane { return []Lane{{r.Namespace, 1}, {"shared", 2}} }
	g.Reconciler = reconcile.Func(func(ctx context.Context, r reconcile.Request) (reconcile.Result, error) {
		g.entered <- r.Name
		select {
		case <-g.ends[r.Namespace]:
		case <-ctx.Done():
		}
		return reconcile.Result{}, nil
	})
	g.waiting = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(g.waiting.ShutDown)
	require.NoError(t, g.Start(t.Context(), g.waiting))
	return g
}

// request takes a name such as "a1", whose first letter is its namespace.
func request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: name[:1], Name: name}}
}

func (g *gated) begin(name string) {
	g.t.Helper()
	go func() { _, _ = g.Reconcile(g.t.Context(), request(name)) }()
	synctest.Wait()
	require.Len(g.t, g.entered, 1, "%s has not begun", name)
	require.Equal(g.t, name, <-g.entered)
}

// park calls the gate directly, so a request that kept its worker would hang the test.
func (g *gated) park(name string) {
	g.t.Helper()
	result, err := g.Reconcile(g.t.Context(), request(name))
	require.NoError(g.t, err)
	require.Zero(g.t, result, "a timer would outlast the wait, and bring a second pass")
}

// end ends a namespace's pass, and returns the requests that this brings back.
func (g *gated) end(namespace string) []string {
	g.ends[namespace] <- struct{}{}
	synctest.Wait()
	return g.broughtBack()
}

func (g *gated) broughtBack() (names []string) {
	for g.waiting.Len() > 0 {
		r, _ := g.waiting.Get()
		g.waiting.Done(r)
		names = append(names, r.Name)
	}
	return names
}

func TestFullLaneHoldsUpOnlyItsOwnRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGated(t)
		g.begin("a1")
		g.park("a2")
		g.begin("b1")
		g.park("c1")
		require.Equal(t, []string{"c1"}, g.end("b"))
		g.begin("c1")
	})
}

func TestParkedRequestsComeBackInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGated(t)
		g.begin("a1")
		for _, name := range []string{"a2", "a3", "a2", "a4"} {
			g.park(name)
		}
		for _, name := range []string{"a2", "a3", "a4"} {
			require.Equal(t, []string{name}, g.end("a"))
			g.begin(name)
		}
		require.Empty(t, g.end("a"))
		require.Empty(t, g.running)
		require.Empty(t, g.parked)
	})
}

func TestRequestThatCannotUseItsTurnPassesItOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGated(t)
		g.begin("a1")
		g.park("a2")
		g.park("a3")
		require.Equal(t, []string{"a2"}, g.end("a"))
		g.Lanes = func(context.Context, reconcile.Request) []Lane { return []Lane{{"another", 1}} }
		g.begin("a2")
		require.Equal(t, []string{"a3"}, g.broughtBack())
	})
}

func TestGateTakesNoRequestBeforeItsControllerRuns(t *testing.T) {
	var g Gate
	g.Add(request("a1"))
	require.False(t, g.Started())

	started := newGated(t)
	started.Add(request("a1"))
	require.True(t, started.Started())
	require.Equal(t, 1, started.waiting.Len())
}

func TestPanicEndsOnlyItsPass(t *testing.T) {
	g := &Gate{
		Reconciler: reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { panic("broken") }),
		Lanes:      func(context.Context, reconcile.Request) []Lane { return nil },
	}
	_, err := g.Reconcile(t.Context(), reconcile.Request{})
	require.ErrorContains(t, err, "panic: broken")
}
