package plan

import (
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Progress is all that the loop remembers about a build. It is stored as JSON on
// the build's revision: add fields, but never rename or reuse one.
type Progress struct {
	// Attempt is the latest try at making the build Current.
	Attempt Attempt `json:"attempt,omitzero"`
	// Custody concerns the whole rollout, and is kept with its newest build.
	Custody Custody `json:"custody,omitzero"`

	// Served is set once the build has been given traffic.
	Served    bool `json:"served,omitempty"`
	IsCurrent bool `json:"isCurrent,omitempty"`
	// ReplacedAt is when the build last stopped being Current.
	ReplacedAt time.Time `json:"replacedAt,omitzero"`
	// DrainedAt outlives Temporal's record, which the server may drop at its version limit.
	DrainedAt time.Time `json:"drainedAt,omitzero"`

	// AwakeUntil is the end of a wake that someone asked for.
	AwakeUntil time.Time `json:"awakeUntil,omitzero"`

	Reserve Reserve `json:"reserve,omitzero"`
	Refusal Refusal `json:"refusal,omitzero"`
}

// Attempt starts afresh with every new target and every retry, so no control outlives the build that it named.
type Attempt struct {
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
	// FitSince is set while nothing is in the way of the next move of traffic.
	FitSince time.Time `json:"fitSince,omitzero"`
	// WarmingPercent is the share of traffic for which pods are being added.
	WarmingPercent int32 `json:"warmingPercent,omitempty"`

	Failure Cause `json:"failure,omitzero"`
}

// Cause is a reason, and a sentence for people.
type Cause struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// Reserve keeps pods for traffic that has just arrived, until its load shows.
type Reserve struct {
	Pods  map[string]int32 `json:"pods"` // by pool
	Until time.Time        `json:"until"`
}

// Refusal is Temporal's latest refusal to delete the build's record.
type Refusal struct {
	Count   int       `json:"count"`
	RetryAt time.Time `json:"retryAt"`
	Message string    `json:"message"`
}

// Again returns the refusal after one more. The delay doubles from 2 s to about 2 min.
func (r Refusal) Again(now time.Time, message string) Refusal {
	return Refusal{Count: r.Count + 1, RetryAt: now.Add(2 * time.Second << min(r.Count, 6)), Message: message}
}

// Retarget returns the progress of a build that has just become the target.
// custody is that of the newest build so far.
func (p Progress) Retarget(now time.Time, spec v1alpha1.Rollout, custody Custody) Progress {
	recent := !p.ReplacedAt.IsZero() && now.Sub(p.ReplacedAt) < spec.RollbackWindow.Value()
	// IsCurrent may be out of date, if the process died just after promoting the next build.
	p.Attempt = Attempt{StartedAt: now, Direct: spec.RollbackWindow.Value() > 0 && (recent || p.IsCurrent)}
	p.Custody, p.Refusal = custody, Refusal{}
	return p
}
