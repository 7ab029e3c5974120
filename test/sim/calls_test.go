package sim

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// slowCall is how long a call about an old build takes under oldBuildsSlow, unless its context ends first.
const slowCall = 30 * time.Second

// abortInFlight waits for the call that makes a build Current.
type abortInFlight struct {
	// landsAfter, if set, makes that call report failure, and take effect so much later.
	landsAfter time.Duration
}

// interleave lets the world, and the other leader, go on between any two calls of a pass.
func (r *run) interleave(p *replica) {
	if !r.healed && r.random.Float64() < r.setup.Slowness {
		r.tick()
	}
	if r.rival != nil && r.random.IntN(10) == 0 {
		r.passIfDue(r.leader)
		r.passIfDue(r.rival)
	}
	if p.stopped {
		panic(died{})
	}
	r.calls++
}

func (r *run) kubeCall(request model.Request, cached bool, call func() error) error {
	revision, isRevision := request.Object.(*appsv1.ControllerRevision)
	switch {
	case r.ClusterDown && !cached:
		call = func() error { return errors.New(string(clusterDown)) }
	case isRevision && request.Verb == "patch" && r.during(oldRevisionsLocked) && r.isOld(buildOf(revision)):
		call = func() error { return errors.New(string(oldRevisionsLocked)) }
	}
	if request.Writes() {
		return r.write(request.String(), call)
	}
	return call()
}

// write makes one of Neaptide's writes, under the fault that waits for it.
func (r *run) write(name string, call func() error) (err error) {
	r.writes++
	struck := r.writeFaults[r.writes]
	if struck != crashBefore {
		err = call()
	}
	r.note("%s: %v %s", name, err, struck)
	switch struck {
	case crashBefore, crashAfter:
		r.crash()
	case lostReply:
		r.replyLostAt = time.Now()
		return errors.New("the reply was lost")
	}
	return err
}

// loopCall makes one of the loop's calls to Temporal.
func (r *run) loopCall(ctx context.Context, p *replica, c model.Call, call func() error) error {
	if c.BuildID != "" && !c.Promotes && r.during(oldBuildsSlow) && !r.temporal.Routing.Routes(c.BuildID) && r.isOld(c.BuildID) {
		for end := time.Now().Add(slowCall); time.Now().Before(end) && ctx.Err() == nil && !p.stopped; {
			r.tick()
		}
	}
	r.interleave(p)
	if err := cmp.Or(ctx.Err(), r.temporalFault(c.Class)); err != nil {
		return err
	}
	if c.Class == budget.Write {
		return r.write(c.Name, func() error { return r.temporalWrite(c, call) })
	}
	if c.Class == budget.Visibility && c.BuildID != "" && r.goBackWhenDue {
		r.goBackWhenDue = false
		r.note("EVENT go back to %s", c.BuildID)
		r.apply(r.build(c.BuildID))
	}
	r.calls++
	r.pass.lastRead = r.calls
	return call()
}

func (r *run) temporalWrite(c model.Call, call func() error) error {
	if abort := r.abortInFlight; abort != nil && c.Promotes {
		r.abortInFlight = nil
		r.note("EVENT abort %s", c.BuildID)
		r.annotate(v1alpha1.ControlAbort, c.BuildID)
		if abort.landsAfter > 0 {
			r.after(abort.landsAfter, func() { r.judgeLateWrite(call) })
			return errNoAnswer
		}
	}
	return r.judgeTemporalWrite(call)
}

func (r *run) scalerCall(ctx context.Context, p *replica, c model.Call, call func() error) error {
	if err := latency(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.during(misspeltAddress) {
		return errNoAnswer
	}
	if err := r.temporalFault(c.Class); err != nil {
		if p == r.leader && r.during(temporalDown) {
			r.missedAt = time.Now()
		}
		return err
	}
	return call()
}

// temporalFault throttles by the second, so that the order of calls within one does not matter.
func (r *run) temporalFault(class budget.Class) error {
	r.temporalCalls[class]++
	if r.during(temporalDown, unreachable) || (r.during(visibilityDown) && class == budget.Visibility) ||
		(r.during(throttling) && (time.Now().Unix()*7+int64(len(class)))%11 < 5) {
		return errNoAnswer
	}
	return nil
}
