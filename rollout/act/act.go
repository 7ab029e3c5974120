// Package act carries out a plan. It decides nothing: it knows only the order of the acts, and which depend on which.
package act

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/observe"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/status"
	"github.com/neaptide-dev/neaptide/rollout/workload"
)

// Actor acts for one rollout.
type Actor struct {
	Client client.Client
	// Reader must not be a cache.
	Reader client.Reader
	Status status.Writer
	// OnFinished, if set, hears how long an attempt took to become Current or to fail.
	OnFinished func(succeeded bool, took time.Duration)

	Rollout *stored.WorkerRollout
	Memory  *observe.Memory
}

// Outcome is what came of a plan.
type Outcome struct {
	// Report is the plan's, with the trouble that each old build has met.
	Report plan.Report
	// Answers are those that are safe to give.
	Answers []v1alpha1.ControlAnswer
	// Err is the trouble of the target, or of the whole rollout.
	Err error
	// Unfinished means that time ran out for some old builds.
	Unfinished bool
	// Gone means that the finalizer is off.
	Gone bool
}

// Do stores progress first, so that no act goes unrecorded. Then it takes traffic away, sets floors,
// gives traffic, and last of all tends old builds, for which it has until spare ends.
//
// A withdrawal depends on no other act. Traffic is given only once the target's record and objects are in order.
// Trouble with an old build goes into that build's status, and holds up nothing else.
func (a Actor) Do(ctx, spare context.Context, w *observe.World, decided plan.Plan) Outcome {
	ctx = budget.WithPriority(ctx, budget.Urgent)
	routes, builds := a.router(w), a.builds(w, decided)
	for _, misnamed := range w.Misnamed {
		if err := a.writer().Delete(ctx, misnamed); err != nil {
			return Outcome{Report: decided.Report, Err: err}
		}
	}
	if decided.Departure != nil {
		outcome := a.depart(ctx, decided, routes, builds)
		a.Memory.DepartureFailingSince = cmp.Or(a.Memory.DepartureFailingSince, time.Now())
		return outcome
	}
	a.Memory.DepartureFailingSince = time.Time{}
	pressing := slices.DeleteFunc(slices.Clone(builds), func(b *build) bool { return !b.Pressing })
	held := a.hold(ctx, decided.Hold)
	var recordErr error
	for i, b := range pressing {
		// Without the finalizer nothing new may come to exist.
		if held == nil || b.Revision.IsStored() {
			b.store(ctx)
		}
		if i == 0 {
			recordErr = cmp.Or(b.err, held)
		}
	}
	if workload.IsOutdated(recordErr) {
		return Outcome{Err: recordErr}
	}

	var routingErr error
	switch {
	case decided.Withdrawal:
		routingErr = routes.withdraw(ctx, decided)
	case recordErr == nil:
		routingErr = routes.settleManager(ctx, decided)
	}
	for _, b := range pressing {
		b.keepUp(ctx)
	}
	err := errors.Join(held, routingErr)
	if target := decided.Report.Target; target != "" {
		err, builds[0].err = errors.Join(builds[0].err, err), nil
	}
	if err == nil && recordErr == nil && !decided.Withdrawal {
		err = errors.Join(routes.grant(ctx, decided.Route), a.startGates(ctx, w, decided.StartGates))
	}

	finished := a.tendOldBuilds(spare, decided.Hurry, builds)
	a.setOverrides(spare, w, builds)
	return Outcome{Report: a.withTrouble(ctx, decided.Report, builds), Answers: answers(decided.Replies, builds), Err: err, Unfinished: !finished}
}

// oldBuildTimeout bounds the acts on one old build. The allowance alone would cut off a call that takes a little longer, in every pass.
const oldBuildTimeout = 5 * time.Second

func (a Actor) tendOldBuilds(spare context.Context, hurry bool, builds []*build) (finished bool) {
	return a.Memory.Writes.Spend(spare, hurry, len(builds), func(_ context.Context, i int) {
		ctx, cancel := context.WithTimeout(spare, oldBuildTimeout)
		defer cancel()
		b := builds[i]
		if !b.Pressing {
			b.store(ctx)
			b.keepUp(ctx)
		}
		b.retire(ctx)
		if spare.Err() != nil && !b.Pressing {
			b.err = nil // It was interrupted, and the next pass is about to begin.
		}
	})
}

func (a Actor) withTrouble(ctx context.Context, report plan.Report, builds []*build) plan.Report {
	for i, b := range builds {
		if b.err != nil && !workload.IsOutdated(b.err) && i < len(report.Versions) {
			a.Status.TellTrouble(ctx, b.Revision.Object, b.BuildID, b.err)
			report.Versions[i].Message = b.err.Error()
		}
	}
	return report
}

func answers(replies []plan.Reply, builds []*build) (safe []v1alpha1.ControlAnswer) {
	for _, reply := range replies {
		if reply.StoredWith == "" || slices.ContainsFunc(builds, func(b *build) bool { return b.BuildID == reply.StoredWith && b.stored }) {
			safe = append(safe, reply.ControlAnswer)
		}
	}
	return safe
}

func (a Actor) writer() workload.Writer {
	return workload.Writer{Client: a.Client, Reader: a.Reader, Answers: a.Memory.Answers}
}

func (a Actor) finished(succeeded bool, attempt plan.Attempt) {
	if a.OnFinished != nil {
		a.OnFinished(succeeded, time.Since(attempt.StartedAt))
	}
}

// Refusal is a failure whose cause is known, and is for a person to mend.
type Refusal plan.Obstacle

func (r Refusal) Error() string { return r.Message }
