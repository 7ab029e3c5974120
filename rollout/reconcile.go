// Package rollout is the controller for WorkerRollout. Each pass has four steps,
// and each step a package: observe, plan, act and status.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/act"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/observe"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/status"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

const (
	// resync is how often a quiet rollout looks at Temporal, which has no watch.
	resync = 30 * time.Second
	// resyncSpacing stretches that where a Temporal namespace has over 100 rollouts, whose
	// looks would otherwise take the whole budget. The scaler still notices a change of routing at once.
	resyncSpacing = resync / 100
	// afterTrouble is how soon a pass comes again that met a known fault, or ran out of time.
	afterTrouble = 5 * time.Second
	afterOutrun  = 200 * time.Millisecond
	passTimeout  = 90 * time.Second
)

// Reconciler runs passes. Set its exported fields before the first.
type Reconciler struct {
	// Client reads from a cache, and Reader does not.
	Client  client.Client
	Reader  client.Reader
	Events  events.EventRecorder
	Dial    connection.Dial
	Sizer   observe.Sizer
	Checker observe.Checker
	Scaler  render.Scaler
	// SidecarImage is for new builds. It has no name if there is none.
	SidecarImage render.SidecarImage
	// OnFinished, if set, hears how long each attempt took to become Current or to fail.
	OnFinished func(succeeded bool, took time.Duration)
	// CheckKEDA says why the cluster cannot take ScaledObjects, if it cannot.
	CheckKEDA func() error

	memories memories
	gate     fair.Gate
}

// Reconcile runs one pass.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	spare, done := r.memories.spareTime(ctx, request.NamespacedName)
	defer done()
	rollout := &stored.WorkerRollout{}
	if err := r.Reader.Get(ctx, request.NamespacedName, rollout); err != nil {
		if apierrors.IsNotFound(err) {
			r.memories.forget(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if rollout.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(rollout, v1alpha1.Finalizer) {
		return reconcile.Result{}, nil
	}
	recheck, err := r.pass(ctx, spare, rollout)
	if workload.IsOutdated(err) {
		return reconcile.Result{RequeueAfter: afterOutrun}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	latest := max(resync, time.Duration(r.memories.neighbours(rollout))*resyncSpacing)
	return reconcile.Result{RequeueAfter: min(cmp.Or(recheck, latest), latest)}, nil
}

func (r *Reconciler) pass(ctx, spare context.Context, rollout *stored.WorkerRollout) (recheck time.Duration, err error) {
	memory := r.memories.of(rollout)
	writer := status.Writer{Client: r.Client, Events: r.Events, Rollout: rollout}
	observer := observe.Observer{
		Cache: r.Client, Reader: r.Reader, Dial: r.Dial, Sizer: r.Sizer, Checker: r.Checker, Scaler: r.Scaler, SidecarImage: r.SidecarImage,
		CheckKEDA: r.CheckKEDA, Rollout: rollout, Memory: memory,
	}
	actor := act.Actor{Client: r.Client, Reader: r.Reader, Status: writer, OnFinished: r.OnFinished, Rollout: rollout, Memory: memory}

	world, err := observer.Observe(ctx, spare)
	if err != nil {
		return 0, errors.Join(err, writer.Write(ctx, plan.Report{}.Hindered(obstacleOf(err)), nil))
	}
	decided := plan.Decide(time.Now(), &rollout.Spec, world.Snapshot)
	outcome := actor.Do(ctx, spare, world, decided)
	if outcome.Gone || workload.IsOutdated(outcome.Err) {
		return 0, outcome.Err
	}

	obstacle := obstacleOf(outcome.Err)
	if obstacle.IsSet() {
		outcome.Report = outcome.Report.Hindered(obstacle)
	}
	if err := writer.Write(ctx, outcome.Report, outcome.Answers); err != nil {
		return 0, errors.Join(outcome.Err, err)
	}
	if err := actor.RemoveRequests(ctx, world, outcome.Answers); err != nil {
		return 0, fmt.Errorf("remove control annotations: %w", err)
	}
	switch {
	case obstacle.Reason == v1alpha1.ReasonReconcileFailed && !decided.Hurry:
		return 0, outcome.Err // The queue backs off, which a ramp that needs watching cannot afford.
	case obstacle.IsSet():
		return afterTrouble, nil
	case outcome.Unfinished:
		return min(cmp.Or(decided.Recheck, afterTrouble), afterTrouble), nil
	}
	return decided.Recheck, nil
}

// obstacleOf returns the zero value for nil.
func obstacleOf(err error) plan.Obstacle {
	if refusal, ok := errors.AsType[act.Refusal](err); ok {
		return plan.Obstacle(refusal)
	} else if err != nil {
		return plan.Obstacle{Cause: status.CauseOf(err)}
	}
	return plan.Obstacle{}
}
