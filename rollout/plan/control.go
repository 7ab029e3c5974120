package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Request is a control annotation, with the build ID that it names.
type Request struct {
	Control v1alpha1.Control `json:"control"`
	BuildID string           `json:"buildID"`
}

// controls is the order in which requests that arrive together apply: the more careful ones last, so that they win.
var controls = []v1alpha1.Control{
	v1alpha1.ControlReclaim, v1alpha1.ControlRelease, v1alpha1.ControlRetry, v1alpha1.ControlResume,
	v1alpha1.ControlPromote, v1alpha1.ControlPromoteFull, v1alpha1.ControlPause, v1alpha1.ControlAbort,
}

// Requests returns the controls among a WorkerRollout's annotations.
func Requests(annotations map[string]string) []Request {
	var requests []Request
	for _, control := range controls {
		if value, ok := annotations[string(control)]; ok {
			requests = append(requests, Request{control, strings.TrimSpace(value)})
		}
	}
	return requests
}

// Control applies requests to the progress of the target. A request that is
// given again before a call without it has no further effect, so a crash between
// storing the progress and removing the annotations cannot promote twice.
func Control(now time.Time, strategy v1alpha1.Strategy, targetID string, progress Progress, requests []Request) (Progress, []Event) {
	var events []Event
	for _, r := range requests {
		if slices.Contains(progress.Custody.Handled, r) {
			continue
		}
		_, verb, _ := strings.Cut(string(r.Control), "/")
		if why := progress.control(now, strategy, targetID, r); why != "" {
			events = append(events, Event{cause(ReasonControlRefused, "Refused to %s: %s", verb, why), true})
		} else {
			events = append(events, Event{Cause: cause(ReasonControlAccepted, "Accepted %s for build %s", verb, targetID)})
		}
	}
	progress.Custody.Handled = requests
	return progress, events
}

// control applies one request, or says why not.
func (p *Progress) control(now time.Time, strategy v1alpha1.Strategy, targetID string, r Request) (refusal string) {
	a := &p.Attempt
	switch {
	case r.Control == v1alpha1.ControlRelease:
		p.Custody.Released, p.Custody.Reclaim = true, false
	case r.Control == v1alpha1.ControlReclaim:
		p.Custody.Released, p.Custody.Reclaim = false, true
	case r.BuildID != targetID:
		return fmt.Sprintf("it names build %q, and the target is %q", r.BuildID, targetID)
	case p.IsCurrent:
		return fmt.Sprintf("build %s is already Current; to go back, apply the earlier template", targetID)
	case r.Control == v1alpha1.ControlRetry:
		if !a.Failure.isSet() {
			return fmt.Sprintf("build %s has not failed", targetID)
		}
		*a = Attempt{StartedAt: now}
	case a.Failure.isSet():
		return fmt.Sprintf("build %s has failed; retry it first", targetID)
	default:
		return a.steer(strategy, targetID, r.Control)
	}
	return ""
}

// steer applies a control to an attempt that is under way.
func (a *Attempt) steer(strategy v1alpha1.Strategy, targetID string, control v1alpha1.Control) (refusal string) {
	switch {
	case control == v1alpha1.ControlAbort:
		a.fail(cause(ReasonAborted, "Build %s was aborted on request", targetID))
	case control == v1alpha1.ControlPause, control == v1alpha1.ControlResume:
		a.Paused = control == v1alpha1.ControlPause
	case control == v1alpha1.ControlPromoteFull:
		a.Direct, a.Approved, a.Paused = true, true, false
	case strategy == v1alpha1.Manual:
		a.Approved, a.Paused = true, false
	case a.StepPercent == 0:
		return fmt.Sprintf("build %s is not waiting at a step; to skip every step, use %s", targetID, v1alpha1.ControlPromoteFull)
	default:
		a.passStep()
		a.Paused = false
	}
	return ""
}

func (a *Attempt) passStep() {
	a.PassedPercent = a.StepPercent
	a.leaveStep()
}

func (a *Attempt) leaveStep() { a.StepPercent, a.StepStartedAt = 0, time.Time{} }

func (a *Attempt) fail(failure Cause) { *a = Attempt{StartedAt: a.StartedAt, Failure: failure} }
