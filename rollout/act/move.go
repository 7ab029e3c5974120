package act

import (
	"context"
	"errors"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/observe"
)

// overridesTimeout bounds the overrides of one pass. The next finds those that are left.
const overridesTimeout = 5 * time.Second

// setOverrides goes on after a failure, so that one workflow holds up no other.
func (a Actor) setOverrides(spare context.Context, w *observe.World, builds []*build) {
	ctx, cancel := context.WithTimeout(spare, overridesTimeout)
	defer cancel()
	for _, b := range builds {
		var failure error
		for i := 0; b.stored && i < len(b.Overrides) && ctx.Err() == nil; i++ {
			if err := w.Link.Temporal.SetOverride(ctx, a.change(w), b.Overrides[i]); err != nil && ctx.Err() == nil {
				failure = err
			}
		}
		b.err = errors.Join(b.err, failure)
	}
}
