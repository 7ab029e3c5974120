package pacer

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// metadataPatch is the only kind of write that the Keeper makes. A nil value removes its key.
type metadataPatch struct {
	// ResourceVersion makes the write fail if someone has changed the object since it was read.
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

func (p metadataPatch) apply(ctx context.Context, c client.Writer, object client.Object) error {
	data, err := json.Marshal(map[string]metadataPatch{"metadata": p})
	if err != nil {
		return err
	}
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, data), client.FieldOwner(fieldManager))
}

// firstYield is a little longer than a replica goes on reporting after KEDA's last question.
const firstYield = 150 * time.Second

// undoing keeps two replicas that disagree from fighting. If a mark or a hold that this one
// has removed comes back, the other wants it. So this one leaves it, twice as long each time.
type undoing struct {
	at   time.Time
	wait time.Duration
}

func (u undoing) allowed(now time.Time) bool { return !now.Before(u.at.Add(u.wait)) }

func (u undoing) again(now time.Time) undoing { return undoing{now, max(2*u.wait, firstYield)} }
