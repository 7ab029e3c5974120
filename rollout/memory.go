package rollout

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
)

// observationGap is the longest time without a look at Temporal that still counts as watching.
const observationGap = time.Minute

// memory is what this process knows about one rollout beyond its objects.
// Losing it costs only time. Passes of one rollout never overlap, so only
// the fields that events touch need protection.
type memory struct {
	uid               types.UID
	temporalNamespace string
	identity          string

	observingSince, lastObserved time.Time
	releaseFailingSince          time.Time
	absentSince                  time.Time

	orphaned      atomic.Bool
	scaledObjects atomic.Pointer[[]string]
}

// observe notes a successful look at Temporal, and returns since when those have been unbroken.
func (m *memory) observe(now time.Time) time.Time {
	if now.Sub(m.lastObserved) > observationGap {
		m.observingSince = now
	}
	m.lastObserved = now
	return m.observingSince
}

type memories struct {
	mu        sync.Mutex
	byRollout map[types.NamespacedName]*memory
}

func (ms *memories) of(rollout *v1alpha1.WorkerRollout) *memory {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	key := client.ObjectKeyFromObject(rollout)
	if m := ms.byRollout[key]; m != nil && m.uid == rollout.UID {
		return m
	}
	if ms.byRollout == nil {
		ms.byRollout = map[types.NamespacedName]*memory{}
	}
	ms.byRollout[key] = &memory{uid: rollout.UID, temporalNamespace: rollout.Spec.Temporal.Namespace}
	return ms.byRollout[key]
}

func (ms *memories) forget(rollout types.NamespacedName) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	delete(ms.byRollout, rollout)
}

// neighbours counts the rollouts in m's Temporal namespace, m among them.
func (ms *memories) neighbours(m *memory) (n int) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, other := range ms.byRollout {
		if other.temporalNamespace == m.temporalNamespace {
			n++
		}
	}
	return n
}

func (ms *memories) ownerOf(ref scaler.Ref) (types.NamespacedName, bool) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for rollout, m := range ms.byRollout {
		if names := m.scaledObjects.Load(); rollout.Namespace == ref.Namespace && names != nil && slices.Contains(*names, ref.Name) {
			return rollout, true
		}
	}
	return types.NamespacedName{}, false
}
