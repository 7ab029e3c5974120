package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Request is a control annotation. For most controls its value is a build ID.
type Request struct {
	Control v1alpha1.Control `json:"control"`
	Value   string           `json:"buildID"`
}

// Answer is what became of a request.
type Answer struct {
	Request
	// Refusal is empty if it was accepted.
	Refusal string    `json:"refusal,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// Detail, if set, says in words what was accepted.
	Detail string `json:"detail,omitempty"`
}

// Reply is an answer to give once it is safe: when the progress of build StoredWith is stored, or at once if that is empty.
type Reply struct {
	v1alpha1.ControlAnswer
	StoredWith string
}

// steering is the order in which requests for the target apply: the more careful ones last, so that they win.
var steering = []v1alpha1.Control{
	v1alpha1.ControlRetry, v1alpha1.ControlResume, v1alpha1.ControlPromote, v1alpha1.ControlPromoteFull, v1alpha1.ControlPause,
	v1alpha1.ControlAbort, v1alpha1.ControlRollback,
}

// Requests returns the controls among a WorkerRollout's annotations.
func Requests(annotations map[string]string) []Request {
	var requests []Request
	for _, control := range append([]v1alpha1.Control{v1alpha1.ControlExplain, v1alpha1.ControlWake, v1alpha1.ControlMove, v1alpha1.ControlReclaim, v1alpha1.ControlRelease}, steering...) {
		if value, ok := annotations[string(control)]; ok {
			requests = append(requests, Request{control, strings.TrimSpace(value)})
		}
	}
	return requests
}

func (s Snapshot) request(control v1alpha1.Control) (Request, bool) {
	if i := slices.IndexFunc(s.Requests, func(r Request) bool { return r.Control == control }); i >= 0 {
		return s.Requests[i], true
	}
	return Request{}, false
}

// obey applies the requests for some controls. One that has been handled only gets its answer
// again, so a crash between storing the progress and removing the annotation cannot promote twice.
func (p *planner) obey(controls ...v1alpha1.Control) {
	for _, control := range controls {
		r, asked := p.request(control)
		if !asked {
			continue
		}
		if len(p.Builds) == 0 {
			p.reply(Answer{Request: r, Refusal: "the rollout has no build yet", At: p.now}, nil)
			continue
		}
		newest := &p.Builds[0]
		handled := newest.Progress.Manager.Handled
		i := slices.IndexFunc(handled, func(a Answer) bool { return a.Request == r })
		if i >= 0 {
			p.reply(handled[i], newest)
			continue
		}
		if p.CutShort && control == v1alpha1.ControlMove {
			continue // Its workflows have not been counted.
		}
		answer := Answer{Request: r, At: p.now}
		answer.Detail, answer.Refusal = p.control(newest, r)
		newest.Progress.Manager.Handled = append(slices.Clone(handled), answer)
		p.tell(newest, p.reply(answer, newest))
	}
}

func (p *planner) forgetRemovedRequests() {
	if len(p.Builds) > 0 {
		manager := &p.Builds[0].Progress.Manager
		manager.Handled = slices.DeleteFunc(slices.Clone(manager.Handled), func(a Answer) bool { return !slices.Contains(p.Requests, a.Request) })
	}
}

// reply plans an answer about a build, which may be nil, and returns it as an event.
func (p *planner) reply(a Answer, b *Build) Event {
	_, verb, _ := strings.Cut(string(a.Control), "/")
	event, storedWith := Warning(v1alpha1.ReasonControlRefused, "Refused to %s: %s", verb, a.Refusal), ""
	if a.Refusal == "" && b != nil {
		event, storedWith = Normal(v1alpha1.ReasonControlAccepted, "Accepted %s for build %s", verb, b.ID), b.ID
	}
	if a.Refusal == "" && a.Control == v1alpha1.ControlWake {
		event.Message += fmt.Sprintf(", for %s", v1alpha1.ParseWake(a.Value).For)
	}
	event.Message = cmp.Or(a.Detail, event.Message)
	if a.At.IsZero() {
		a.At = p.now
	}
	p.plan.Replies = append(p.plan.Replies, Reply{v1alpha1.ControlAnswer{
		Control: a.Control, Value: a.Value, Accepted: a.Refusal == "", Message: event.Message, At: metav1.NewMicroTime(a.At.Truncate(time.Microsecond)),
	}, storedWith})
	return event
}

// control applies one request to the newest build, or says why not. The results are as in Answer.
func (p *planner) control(b *Build, r Request) (detail, refusal string) {
	switch manager := &b.Progress.Manager; {
	case b.Damage.IsSet() && r.Control != v1alpha1.ControlAbort:
		return "", b.Damage.Message
	case r.Control == v1alpha1.ControlMove:
		return p.askToMove(r)
	case r.Control == v1alpha1.ControlRelease:
		manager.Released, manager.Reclaim = true, false
	case r.Control == v1alpha1.ControlReclaim:
		manager.Released, manager.Reclaim = false, true
	default:
		return "", p.controlTarget(b, r)
	}
	return "", ""
}

func (p *planner) controlTarget(b *Build, r Request) (refusal string) {
	a := &b.Progress.Attempt
	switch held := p.plan.Report.RoutingHeld; {
	case b != p.target():
		return "the rollout is being deleted"
	case r.Control == v1alpha1.ControlRollback:
		return p.rollBack(b, r.Value)
	case r.Value != b.ID:
		return fmt.Sprintf("it names build %q, and the target is %q", r.Value, b.ID)
	case p.returning().exists() && a.Phase == Failed:
		return "the traffic is on its way back to " + v1alpha1.NameWorkers(p.returning().To)
	case b.Progress.IsCurrent && !a.Undo:
		return fmt.Sprintf("build %s is already Current; to go back, use neaptide rollback or the annotation %s", b.ID, v1alpha1.ControlRollback)
	case r.Control == v1alpha1.ControlRetry:
		if a.Phase != Failed {
			return fmt.Sprintf("build %s has not failed", b.ID)
		}
		*a = Attempt{Phase: Preparing, StartedAt: p.now}
	case a.Phase == Failed:
		return fmt.Sprintf("build %s has failed; retry it first", b.ID)
	case r.Control == v1alpha1.ControlAbort && held.IsSet() && b.ID == p.Routing.Ramping:
		return fmt.Sprintf("build %s would keep its ramp. %s. Reclaim the routing first", b.ID, held.Message)
	default:
		return a.steer(p.spec.Rollout.Strategy, b.ID, r.Control)
	}
	return ""
}

// steer applies a control to an attempt that is under way.
func (a *Attempt) steer(strategy v1alpha1.Strategy, targetID string, control v1alpha1.Control) (refusal string) {
	switch {
	case control == v1alpha1.ControlAbort:
		a.fail(Because(v1alpha1.ReasonAborted, "Build %s was aborted on request", targetID))
	case control == v1alpha1.ControlPause, control == v1alpha1.ControlResume:
		a.Paused = control == v1alpha1.ControlPause
	case control == v1alpha1.ControlPromoteFull:
		a.Direct, a.Approved, a.Paused = true, true, false
	case strategy == v1alpha1.Manual:
		a.Approved, a.Paused = true, false
	case a.StepPercent == 0:
		return fmt.Sprintf("build %s is not waiting at a step; to skip every step, use neaptide promote --full or the annotation %s", targetID, v1alpha1.ControlPromoteFull)
	default:
		a.passStep()
		a.Paused = false
	}
	return ""
}

// obeyWake keeps the build that a wake names awake. Obeying twice does no harm, so nothing notes it as handled.
func (p *planner) obeyWake() {
	r, asked := p.request(v1alpha1.ControlWake)
	if !asked {
		return
	}
	wake, answer := v1alpha1.ParseWake(r.Value), Answer{Request: r, At: p.now}
	b := p.build(wake.BuildID)
	switch {
	case b == nil || len(b.Pools) == 0:
		answer.Refusal = fmt.Sprintf("there is no build %q. Give a build ID and a duration, as in: v1-5d8f 10m", wake.BuildID)
	case b.Damage.IsSet():
		answer.Refusal = b.Damage.Message
	default:
		b.Progress.AwakeUntil, p.decision(b).Pressing = p.now.Add(wake.For), true
		p.tell(b, p.reply(answer, b))
		return
	}
	if event := p.reply(answer, nil); len(p.Builds) > 0 {
		p.tell(&p.Builds[0], event)
	}
}

func (b Build) woken() bool { return !b.Progress.AwakeUntil.IsZero() }
