package scaler

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// PlaceBytes is the size of the names for which a trigger takes one more place of Options.MaxTriggers.
const PlaceBytes = 1024

// Ref names a ScaledObject.
type Ref struct{ Namespace, Name string }

// IsIn reports whether an object of this name could exist in one of the namespaces. None means all.
func (r Ref) IsIn(namespaces []string) bool {
	return len(validation.IsDNS1123Label(r.Namespace)) == 0 && len(validation.IsDNS1123Subdomain(r.Name)) == 0 &&
		(len(namespaces) == 0 || slices.Contains(namespaces, r.Namespace))
}

// Request is one trigger of one ScaledObject.
type Request struct {
	Ref     Ref
	Trigger trigger.Trigger
}

// Places returns how many triggers the request counts as. That is 1 unless its names are very many or very long.
func (r Request) Places() int {
	return 1 + (len(r.Ref.Namespace)+len(r.Ref.Name)+r.Trigger.Size())/PlaceBytes
}

// Report is a decision with all that led to it.
type Report struct {
	Request
	Sample evidence.Sample
	// Decision is meaningful only if Err is nil.
	Decision policy.Decision
	Err      error
	// Usage is set only by Reports and ReportsOf.
	Usage evidence.Usage
}
