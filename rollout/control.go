package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// obeyControls moves requests from annotations, which a GitOps sync may drop or restore, to the target's revision.
func (p *pass) obeyControls(ctx context.Context) error {
	target := p.builds[0]
	record := func(requests []plan.Request) error {
		progress, events := plan.Control(time.Now(), p.rollout.Spec.Rollout.Strategy, target.id, target.progress, requests)
		return p.saveProgress(ctx, target, progress, events)
	}
	if requests := plan.Requests(p.rollout.Annotations); len(requests) > 0 {
		if err := record(requests); err != nil {
			return err
		}
		if err := p.patchRollout(ctx, func(r *v1alpha1.WorkerRollout) bool {
			for _, request := range requests {
				delete(r.Annotations, string(request.Control))
			}
			return true
		}); err != nil {
			return fmt.Errorf("remove control annotations: %w", err)
		}
	}
	return record(nil)
}

// obeyWake moves a wake from its annotation to the revision of the build that it names.
func (p *pass) obeyWake(ctx context.Context) error {
	text, asked := p.rollout.Annotations[string(v1alpha1.ControlWake)]
	if !asked {
		return nil
	}
	wake := plan.ParseWake(text)
	if b := p.findBuild(func(b *build) bool { return b.id == wake.BuildID }); b == nil {
		p.tell(ctx, nil, warning(plan.ReasonControlRefused, "Refused to wake: there is no build %q. Give a build ID and a duration, as in: v1-5d8f 10m", wake.BuildID))
	} else {
		progress := b.progress
		progress.AwakeUntil = time.Now().Add(wake.For)
		accepted := normal(plan.ReasonControlAccepted, "Accepted wake for build %s, for %s", b.id, wake.For)
		if err := p.saveProgress(ctx, b, progress, []plan.Event{accepted}); err != nil {
			return err
		}
	}
	return p.patchRollout(ctx, func(r *v1alpha1.WorkerRollout) bool {
		delete(r.Annotations, string(v1alpha1.ControlWake))
		return true
	})
}

// CheckControl returns the refusal that a request would meet now, if any. It writes nothing.
func CheckControl(ctx context.Context, cluster client.Reader, rollout *v1alpha1.WorkerRollout, request plan.Request) error {
	p := &pass{Reconciler: &Reconciler{Reader: cluster}, rollout: rollout, memory: &memory{}}
	if err := p.loadBuilds(ctx); err != nil {
		return err
	}
	if len(p.builds) == 0 {
		return errors.New("the rollout has no build yet")
	}
	target := p.builds[0]
	target.progress.Custody.Handled = nil
	if _, events := plan.Control(time.Now(), rollout.Spec.Rollout.Strategy, target.id, target.progress, []plan.Request{request}); events[0].Warning {
		return errors.New(events[0].Message)
	}
	return nil
}
