package plan

import (
	"encoding/json"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Progress is all that the loop remembers about a build. It is stored as JSON on
// the build's revision: add fields, but never rename or reuse one.
type Progress struct {
	// Attempt is the latest try at making the build Current.
	Attempt Attempt `json:"attempt,omitzero"`
	// Manager concerns the whole rollout, and is kept with its newest build.
	Manager Manager `json:"custody,omitzero"`

	// Served is set once the build has been given traffic.
	Served    bool `json:"served,omitempty"`
	IsCurrent bool `json:"isCurrent,omitempty"`
	// RolledBack is set from when it lost traffic for a fault until it is promoted again.
	RolledBack bool `json:"rolledBack,omitempty"`
	// ReplacedAt is when the build last stopped being Current.
	ReplacedAt time.Time `json:"replacedAt,omitzero"`
	// DrainedAt outlives Temporal's record, which the server may drop at its version limit.
	DrainedAt time.Time `json:"drainedAt,omitzero"`

	// AwakeUntil is the end of a wake that someone asked for.
	AwakeUntil time.Time `json:"awakeUntil,omitzero"`

	// Replacing is set while the target's pods are replaced in place.
	Replacing bool `json:"replacing,omitempty"`

	// Sidecar holds for as long as the build keeps its templates and config.
	Sidecar SidecarUse `json:"sidecar,omitempty"`

	// Triggers are by pool.
	Triggers map[string]Admission `json:"triggers,omitempty"`

	Reserve Reserve `json:"reserve,omitzero"`
	Vacated Vacated `json:"vacated,omitzero"`
	Refusal Refusal `json:"refusal,omitzero"`
	MovedIn MovedIn `json:"movedIn,omitzero"`
}

// DecodeProgress reads the stored form. Progress that names no phase gets the one that its other fields imply.
func DecodeProgress(text string) (p Progress, err error) {
	if text != "" {
		if err := json.Unmarshal([]byte(text), &p); err != nil {
			return Progress{}, err
		}
	}
	switch a := &p.Attempt; {
	case a.Phase != "":
	case a.Failure.IsSet():
		a.Phase = Failed
	case p.IsCurrent:
		a.Phase = Promoted
	case a.StepPercent > 0:
		a.Phase = Ramping
	default:
		a.Phase = Preparing
	}
	return p, nil
}

// NeverReachedTemporal reports whether nothing shows that Temporal has ever answered the build's rollout.
func (p Progress) NeverReachedTemporal() bool {
	return !p.Served && p.Manager.Connection == nil && !p.Manager.Adopted && p.Manager.Routing == ""
}

// Encode returns the stored form.
func (p Progress) Encode() string {
	text, _ := json.Marshal(p) // Only a time past the year 9999 would not encode.
	return string(text)
}

// Phase is how far an attempt has come. Only the target's is kept up to date.
type Phase string

// The phases.
const (
	// Preparing means that the build has no traffic yet.
	Preparing Phase = "Preparing"
	Ramping   Phase = "Ramping"
	// Promoting is stored before Temporal is asked to make the build Current. From then on that may happen at any moment.
	Promoting Phase = "Promoting"
	Promoted  Phase = "Promoted"
	Failed    Phase = "Failed"
)

// Attempt starts afresh with every new target and every retry, so no control outlives the build that it named.
type Attempt struct {
	Phase     Phase     `json:"phase,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Direct skips steps and gate: a rollback, or a full promote.
	Direct bool `json:"direct,omitempty"`
	// Approved is the promote that the Manual strategy waits for.
	Approved bool `json:"approved,omitempty"`
	Paused   bool `json:"paused,omitempty"`

	// Steps are known by their percentage, so that editing the list in mid-ramp is safe.
	PassedPercent int32     `json:"passedPercent,omitempty"`
	StepPercent   int32     `json:"stepPercent,omitempty"`
	StepStartedAt time.Time `json:"stepStartedAt,omitzero"`

	// GatedPercent is the share of traffic for which the gate last passed.
	GatedPercent int32 `json:"gatedPercent,omitempty"`
	GateFailures int32 `json:"gateFailures,omitempty"`

	WaitingSince    time.Time `json:"waitingSince,omitzero"`
	NotServingSince time.Time `json:"notServingSince,omitzero"`
	// BlindSince is set while reads fail. That time counts on neither clock above.
	BlindSince time.Time `json:"blindSince,omitzero"`
	// AccusedSince is set while the analysis of a ramp has a proof that must last.
	AccusedSince time.Time `json:"accusedSince,omitzero"`
	// FitSince is set while nothing is in the way of the next move of traffic.
	FitSince time.Time `json:"fitSince,omitzero"`
	// WarmingPercent is the share of traffic for which pods are being added.
	WarmingPercent int32 `json:"warmingPercent,omitempty"`

	// Replaces is the build that was Current when Promoting began, if any.
	Replaces string `json:"replaces,omitempty"`

	// Failure says why the phase is Failed.
	Failure Cause `json:"failure,omitzero"`
	// Undo means that it failed while Promoting. Should the promotion land all the same, Replaces gets the traffic back.
	Undo bool `json:"undo,omitempty"`

	Watch Watch `json:"watch,omitzero"`
}

// UnderWay reports whether the attempt has yet to end.
func (a *Attempt) UnderWay() bool { return a.Phase != Promoted && a.Phase != Failed }

func (a *Attempt) passStep() {
	a.PassedPercent = a.StepPercent
	a.leaveStep()
}

func (a *Attempt) leaveStep() { a.StepPercent, a.StepStartedAt = 0, time.Time{} }

func (a *Attempt) fail(failure Cause) {
	*a = Attempt{Phase: Failed, StartedAt: a.StartedAt, Failure: failure, Undo: a.Phase == Promoting, Replaces: a.Replaces}
}

// Reserve keeps pods for traffic that has just arrived, until its load shows.
type Reserve struct {
	Pods  map[string]int32 `json:"pods"` // by pool
	Until time.Time        `json:"until"`
}

// Vacated holds the ceilings that have just been lowered, as they were before. An HPA may still act on those.
type Vacated struct {
	Pods map[string]int32 `json:"pods"` // by pool
	// Until is zero until the ScaledObjects show the lower ceilings.
	Until time.Time `json:"until,omitzero"`
}

// Refusal is the latest of some refusals in a row: Temporal's to delete the build's record, or KEDA's to build a trigger.
type Refusal struct {
	Count   int       `json:"count"`
	RetryAt time.Time `json:"retryAt"`
	Message string    `json:"message"`
}

// Again returns Temporal's refusal after one more. The delay doubles from 2 s to about 2 min.
func (r Refusal) Again(now time.Time, message string) Refusal {
	return Refusal{Count: r.Count + 1, RetryAt: now.Add(2 * time.Second << min(r.Count, 6)), Message: message}
}

// Retarget returns the progress of a build that has just become the target.
func (p Progress) Retarget(now time.Time, spec v1alpha1.Rollout) Progress {
	recent := !p.ReplacedAt.IsZero() && now.Sub(p.ReplacedAt) < spec.RollbackWindow.Value()
	// IsCurrent may be out of date, if the process died just after promoting the next build.
	p.Attempt = Attempt{Phase: Preparing, StartedAt: now, Direct: spec.RollbackWindow.Value() > 0 && !p.RolledBack && (recent || p.IsCurrent)}
	p.Refusal = Refusal{}
	return p
}
