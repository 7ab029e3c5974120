// Package fair keeps one tenant, or one slow server, from using up what all share.
package fair

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Lane is something that only so many passes may use at once.
type Lane struct {
	Name  string
	Width int
}

// Gate runs a pass only while each of its lanes has room. It parks any other request and frees
// the worker, so slow passes hold up only those that share a lane with them.
//
// Give it to a controller both as the reconciler and as a source.
type Gate struct {
	Reconciler reconcile.Reconciler
	Lanes      func(ctx context.Context, request reconcile.Request) []Lane

	mu      sync.Mutex // guards the fields below
	queue   workqueue.TypedRateLimitingInterface[reconcile.Request]
	running map[Lane]int
	// parked are in the order of arrival.
	parked map[Lane][]reconcile.Request
}

// Start implements source.Source.
func (g *Gate) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queue, g.running, g.parked = queue, map[Lane]int{}, map[Lane][]reconcile.Request{}
	return nil
}

// String names the source in the controller's log.
func (*Gate) String() string { return "parked requests" }

// Started reports whether the controller runs, which it does only in the leader.
func (g *Gate) Started() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.queue != nil
}

// Add asks for a pass, if the controller runs.
func (g *Gate) Add(request reconcile.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.queue != nil {
		g.queue.Add(request)
	}
}

// Reconcile implements reconcile.Reconciler.
func (g *Gate) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	lanes := g.Lanes(ctx, request)
	if !g.enter(request, lanes) {
		return reconcile.Result{}, nil
	}
	defer g.leave(lanes)
	return g.passApart(ctx, request)
}

// passApart runs a pass in a goroutine of its own. A controller's hundreds of workers take turns, and each would keep a pass's deep stack.
func (g *Gate) passApart(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	var pass sync.WaitGroup
	pass.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		result, err = g.Reconciler.Reconcile(ctx, request)
	})
	pass.Wait()
	return result, err
}

func (g *Gate) enter(request reconcile.Request, lanes []Lane) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	// This request may have been brought back for a lane that it does not take after all.
	defer g.bringBack()
	for _, lane := range lanes {
		if g.running[lane] >= lane.Width {
			if !slices.Contains(g.parked[lane], request) {
				g.parked[lane] = append(g.parked[lane], request)
			}
			return false
		}
	}
	for _, lane := range lanes {
		g.running[lane]++
		g.parked[lane] = slices.DeleteFunc(g.parked[lane], func(other reconcile.Request) bool { return other == request })
	}
	return true
}

func (g *Gate) leave(lanes []Lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, lane := range lanes {
		if g.running[lane]--; g.running[lane] == 0 {
			delete(g.running, lane)
		}
	}
	g.bringBack()
}

// bringBack queues the first parked request of each lane that has room.
func (g *Gate) bringBack() {
	for lane, waiting := range g.parked {
		if len(waiting) > 0 && g.running[lane] < lane.Width {
			g.queue.Add(waiting[0])
			g.parked[lane] = waiting[1:]
		}
		if len(g.parked[lane]) == 0 {
			delete(g.parked, lane)
		}
	}
}
