package plan

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// CheckResult is the reply to one of the user's checks.
type CheckResult struct {
	// Values are those of a Prometheus query, and Status is that of an HTTP check.
	Values []float64
	Status int
	// Err holds nothing of a reply's body.
	Err error
}

// failingStatuses are verdicts. Any other error may come from a proxy, or from a fault of the check itself.
var failingStatuses = []int{
	http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed, http.StatusExpectationFailed,
	http.StatusUnprocessableEntity, http.StatusFailedDependency,
}

// weighChecks also says why a check gives no verdict, if one does not.
func (p *planner) weighChecks(b *Build) (charges []charge, unreadable string) {
	for _, check := range p.spec.Rollout.Analysis.Checks {
		fail := func(format string, args ...any) {
			cause := Because(v1alpha1.ReasonCheckFailed, "Build %s fails check %q: "+format, append([]any{b.ID, check.Name}, args...)...)
			charges = append(charges, charge{cause, true, true})
		}
		noVerdict := func(why string) { unreadable = "check " + strconv.Quote(check.Name) + " gives no verdict: " + why }
		least, hasLeast := numberOf(check.Min)
		most, hasMost := numberOf(check.Max)
		switch result, made := p.Checks[check.Name]; {
		case !made:
			noVerdict(errNotRead.Error())
		case result.Err != nil:
			noVerdict(result.Err.Error())
		case check.HTTP != nil && slices.Contains(failingStatuses, result.Status):
			fail("the reply has status %d", result.Status)
		case check.HTTP != nil && result.Status/100 != 2:
			noVerdict("the reply has status " + strconv.Itoa(result.Status))
		case check.HTTP != nil:
		case len(result.Values) == 0:
			noVerdict("the query has no value")
		case hasMost && slices.Max(result.Values) > most:
			fail("%.4g is above the max of %g", slices.Max(result.Values), most)
		case hasLeast && slices.Min(result.Values) < least:
			fail("%.4g is below the min of %g", slices.Min(result.Values), least)
		}
	}
	return charges, unreadable
}

func numberOf(n v1alpha1.Number) (float64, bool) {
	value, err := strconv.ParseFloat(string(n), 64)
	return value, err == nil
}
