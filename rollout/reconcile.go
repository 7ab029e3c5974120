package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler"
)

const (
	// resync is how often a quiet rollout looks at Temporal, which has no watch.
	resync = 30 * time.Second
	// resyncSpacing stretches that where a Temporal namespace has over 100 rollouts, whose
	// looks would otherwise take the whole budget. The scaler still notices a change of routing at once.
	resyncSpacing = resync / 100
	// retryObstacle is how often a pass that met an obstacle tries again.
	retryObstacle = 5 * time.Second
	passTimeout   = time.Minute
)

// Sizer gives the scaler's present answer for a trigger.
type Sizer interface {
	Peek(request scaler.Request) scaler.Report
}

// Reconciler runs passes. Set its exported fields before the first.
type Reconciler struct {
	// Client reads from a cache. Reader does not, and reads all that holds state or precedes a delete, and the objects of a rollout under way.
	Client client.Client
	Reader client.Reader
	Events events.EventRecorder
	Dial   Dial
	Sizer  Sizer
	Scaler render.Scaler
	// OnFinished, if set, hears how long each attempt took to become Current or to fail.
	OnFinished func(succeeded bool, took time.Duration)

	memories memories
	onKEDA   func() error
	queue    atomic.Pointer[queue] // nil unless this process leads
}

// pass is one run over one rollout.
type pass struct {
	*Reconciler
	rollout *v1alpha1.WorkerRollout
	memory  *memory

	connection *v1alpha1.WorkerConnection
	temporal   Temporal
	deployment Deployment

	// builds matches snapshot.Builds.
	builds   []*build
	snapshot plan.Snapshot
	// strays are the rollout's objects that belong to none of the builds.
	strays []client.Object
	// report is nil until there is a plan.
	report *plan.Report
	// released is set once the finalizer is off.
	released bool
}

// Reconcile runs one pass.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	rollout := &v1alpha1.WorkerRollout{}
	if err := r.Reader.Get(ctx, request.NamespacedName, rollout); err != nil {
		if apierrors.IsNotFound(err) {
			r.memories.forget(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	p := &pass{Reconciler: r, rollout: rollout, memory: r.memories.of(rollout)}
	recheck, err := p.run(ctx)
	if p.released {
		return reconcile.Result{}, err
	}
	if apierrors.IsConflict(err) || errors.Is(err, errOutdated) {
		return reconcile.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	holdAgain := p.outlastErrors(ctx)
	if statusErr := p.writeStatus(ctx, err); statusErr != nil {
		return reconcile.Result{}, errors.Join(err, statusErr)
	}
	latest := max(resync, time.Duration(r.memories.neighbours(p.memory))*resyncSpacing)
	if _, isObstacle := obstacleIn(err); isObstacle {
		latest = retryObstacle // It is in the status, and clears without our help.
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: min(cmp.Or(recheck, latest), cmp.Or(holdAgain, latest), latest)}, nil
}

func (p *pass) run(ctx context.Context) (recheck time.Duration, err error) {
	if err := p.loadBuilds(ctx); err != nil {
		return 0, err
	}
	if p.deleting() {
		if done, err := p.finalize(ctx); done || err != nil {
			return 0, err
		}
	} else if err := p.begin(ctx); err != nil {
		return 0, err
	}
	for _, step := range []func(context.Context) error{p.obeyControls, p.obeyWake, p.findConnection, p.checkKEDA, p.connect, p.observe} {
		if err := step(ctx); err != nil {
			return 0, err
		}
	}
	decided := plan.Decide(time.Now(), &p.rollout.Spec, p.snapshot)
	p.report = &decided.Report
	return decided.Recheck, p.apply(ctx, decided)
}

// begin makes sure that the rollout may run, and that its spec has a revision.
func (p *pass) begin(ctx context.Context) error {
	if gate := p.rollout.Spec.Rollout.Gate; gate != nil && gate.Input != nil && gate.InputFrom != nil {
		// The CRD cannot check this: its rules do not see a field of free form.
		return invalid(reasonInvalidSpec, "spec.rollout.gate has both input and inputFrom: keep one")
	}
	if err := p.checkUnique(ctx); err != nil {
		return err
	}
	if err := p.patchRollout(ctx, func(r *v1alpha1.WorkerRollout) bool {
		return controllerutil.AddFinalizer(r, v1alpha1.Finalizer)
	}); err != nil {
		return fmt.Errorf("add finalizer: %w", err)
	}
	return p.ensureTarget(ctx)
}

func (p *pass) deleting() bool { return p.rollout.DeletionTimestamp != nil }

// patchRollout edits the rollout's metadata, unless it has changed since it was read.
func (p *pass) patchRollout(ctx context.Context, edit func(*v1alpha1.WorkerRollout) (changed bool)) error {
	before := p.rollout.DeepCopy()
	if !edit(p.rollout) {
		return nil
	}
	return p.Client.Patch(ctx, p.rollout, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
