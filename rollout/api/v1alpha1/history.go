package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Outcome is what became of an attempt to make a build Current.
type Outcome string

// The outcomes. A build that Failed had no traffic, and one that was RolledBack lost it.
const (
	OutcomeUnderWay   Outcome = "UnderWay"
	OutcomePromoted   Outcome = "Promoted"
	OutcomeSuperseded Outcome = "Superseded"
	OutcomeFailed     Outcome = "Failed"
	OutcomeRolledBack Outcome = "RolledBack"
)

// HistoryEntry is one attempt to make a build Current.
type HistoryEntry struct {
	// BuildID names the build.
	BuildID string `json:"buildID"`
	// StartedAt is when it became the target.
	StartedAt metav1.Time `json:"startedAt"`
	// EndedAt is when it got its present outcome.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`
	// Images holds that of the first container of each pool.
	// +optional
	// +listType=atomic
	Images []string `json:"images,omitempty"`
	// ChangeCause is the annotation kubernetes.io/change-cause, as it was at the start.
	// +optional
	ChangeCause string `json:"changeCause,omitempty"`
	// Steps are the shares of traffic that it reached, in percent. They end with 100 if it was rolled back after its promotion.
	// +optional
	// +listType=atomic
	Steps []int32 `json:"steps,omitempty"`
	// Outcome is UnderWay, Promoted, Superseded, Failed or RolledBack.
	Outcome Outcome `json:"outcome"`
	// Evidence says why it failed, or what its latest analysis found.
	// +optional
	Evidence string `json:"evidence,omitempty"`
	// MovedTo is the build to which its open workflows were moved.
	// +optional
	MovedTo string `json:"movedTo,omitempty"`
}

// LatestEntry returns the newest entry of a build, or nil.
func LatestEntry(history []HistoryEntry, buildID string) *HistoryEntry {
	if i := slices.IndexFunc(history, func(e HistoryEntry) bool { return e.BuildID == buildID }); i >= 0 {
		return &history[i]
	}
	return nil
}
