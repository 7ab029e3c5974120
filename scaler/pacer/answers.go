package pacer

import (
	"errors"
	"slices"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// answers sums up what this replica tells KEDA about the triggers of one ScaledObject.
type answers struct {
	// written means that the ScaledObject has a trigger of ours, and asked that this replica is asked about one.
	written, asked bool
	// others means that it also has a trigger that is not ours.
	others bool
	// failing means that an answer is an error, and pending that one is yet to come.
	failing, pending bool
	// working means that pods are wanted for more than a floor.
	working bool
	// pods and wanted are the greatest of any trigger, since the HPA follows that.
	pods, wanted int32
	keep         []temporal.Origin
	// decisive is a report with an error, or else the one that asks for the most pods. It is nil if all are pending.
	decisive *scaler.Report
}

// sumUp ignores a report that no written trigger matches. Any caller can give the name
// of a ScaledObject, and the scaler still reports on a trigger for a while after an edit.
func sumUp(triggers []kedav1alpha1.ScaleTriggers, reports []scaler.Report) (a answers) {
	var askedAt, unaskedAt []string
	for _, t := range triggers {
		if !trigger.IsOurs(t.Type, t.Metadata) {
			a.others = true
			continue
		}
		a.written = true
		matched := false
		for i := range reports {
			if trigger.Matches(t.Metadata, reports[i].Trigger) {
				matched = true
				a.add(&reports[i])
			}
		}
		if address := t.Metadata["scalerAddress"]; matched {
			askedAt = append(askedAt, address)
		} else {
			unaskedAt = append(unaskedAt, address)
		}
	}
	// A trigger with another address is for another scaler, and no answer to it will come from here.
	a.pending = a.pending || slices.ContainsFunc(unaskedAt, func(address string) bool { return slices.Contains(askedAt, address) })
	return a
}

func (a *answers) add(report *scaler.Report) {
	a.asked = true
	switch d := report.Decision; {
	case errors.Is(report.Err, evidence.ErrPending):
		a.pending = true
	case report.Err != nil:
		a.failing, a.decisive = true, report
	default:
		if a.decisive == nil || (!a.failing && d.Pods > a.pods) {
			a.decisive = report
		}
		a.pods, a.wanted, a.working = max(a.pods, d.Pods), max(a.wanted, d.Wanted), a.working || d.Work.Pods > 0
		a.keep = append(a.keep, d.Keep...)
	}
}

// complete means that every trigger has a number for an answer.
func (a answers) complete() bool { return a.asked && !a.failing && !a.pending }

func (a answers) idle() bool { return a.complete() && a.pods == 0 }
