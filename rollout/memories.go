package rollout

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/observe"
)

// memories holds what this process knows about each rollout.
type memories struct {
	mu        sync.Mutex // guards the maps
	byRollout map[types.NamespacedName]*memory
	// endSpareTime has an entry for each pass in progress.
	endSpareTime map[types.NamespacedName]context.CancelFunc
}

type memory struct {
	*observe.Memory
	uid               types.UID
	temporalNamespace string
}

func (ms *memories) of(rollout *stored.WorkerRollout) *observe.Memory {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	key := client.ObjectKeyFromObject(rollout)
	if m := ms.byRollout[key]; m != nil && m.uid == rollout.UID {
		return m.Memory
	}
	if ms.byRollout == nil {
		ms.byRollout = map[types.NamespacedName]*memory{}
	}
	ms.byRollout[key] = &memory{observe.NewMemory(), rollout.UID, rollout.Spec.Temporal.Namespace}
	return ms.byRollout[key].Memory
}

func (ms *memories) forget(rollout types.NamespacedName) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	delete(ms.byRollout, rollout)
}

// neighbours counts the rollouts in the same Temporal namespace, this one among them.
func (ms *memories) neighbours(rollout *stored.WorkerRollout) (n int) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, other := range ms.byRollout {
		if other.temporalNamespace == rollout.Spec.Temporal.Namespace {
			n++
		}
	}
	return n
}

// spareTime returns the context for a pass's work on old builds. It ends when the rollout gets a new spec or a control.
func (ms *memories) spareTime(ctx context.Context, rollout types.NamespacedName) (spare context.Context, done func()) {
	spare, cancel := context.WithCancel(ctx)
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.endSpareTime == nil {
		ms.endSpareTime = map[types.NamespacedName]context.CancelFunc{}
	}
	ms.endSpareTime[rollout] = cancel
	return spare, func() {
		cancel()
		ms.mu.Lock()
		defer ms.mu.Unlock()
		delete(ms.endSpareTime, rollout)
	}
}

func (ms *memories) interrupt(rollout types.NamespacedName) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if cancel := ms.endSpareTime[rollout]; cancel != nil {
		cancel()
	}
}
