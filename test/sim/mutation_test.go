package sim

import (
	"context"
	"flag"
	"slices"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

var mutate = flag.Bool("mutate", false, "play stories with each known bug, and expect an invariant to catch it")

// bug is a known fault of this field. It is put between Neaptide and the models, where
// it has the effect that it would have in Neaptide's code. The zero value is no bug.
type bug struct {
	// invariants are those that may catch it.
	invariants []int

	// answer comes between KEDA and the scaler.
	answer func(so *stored.ScaledObject, ask asker) (int32, error)
	// write alters an object that Neaptide has stored.
	write func(client.Object)
	// readsSpecOnce gives each read of the WorkerRollout what it was when the pass began, and lets no change to it interrupt the pass.
	readsSpecOnce bool
	// overlooks hides something in Temporal from the loop.
	overlooks model.Oversight
}

type asker = func(*stored.ScaledObject) (int32, error)

var knownBugs = map[string]bug{
	"no target floor": {invariants: []int{1}, write: alter(func(so *stored.ScaledObject) {
		so.Spec.Triggers[0].Metadata["rolloutTarget"] = "never"
	})},
	"an error read as zero": {invariants: []int{1, 3, 4}, answer: func(so *stored.ScaledObject, ask asker) (int32, error) {
		pods, _ := ask(so)
		return pods, nil
	}},
	"a gang that steps through 1":                            {invariants: []int{2}, write: alter(func(so *stored.ScaledObject) { so.Spec.MinReplicaCount = new(int32(1)) })},
	"a cooldown that can run out":                            {invariants: []int{3, 4}, write: alter(func(so *stored.ScaledObject) { so.Spec.CooldownPeriod = new(int32(30)) })},
	"a ramp that overlooks stuck workflows":                  {invariants: []int{13}, overlooks: model.StuckWorkflows},
	"deleting a build that has just become the target again": {invariants: []int{7}, readsSpecOnce: true},
	"deleting a drained version that has pinned work":        {invariants: []int{7}, overlooks: model.PinnedWorkflows},
	"promoting on a dead poller":                             {invariants: []int{5}, overlooks: model.AgeOfPollers},
}

func alter(change func(*stored.ScaledObject)) func(client.Object) {
	return func(o client.Object) {
		if so, ok := o.(*stored.ScaledObject); ok {
			change(so)
		}
	}
}

func TestKnownBugsAreCaught(t *testing.T) {
	if !*mutate {
		t.Skip("run make sim-mutate")
	}
	for name, bug := range knownBugs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(1000) {
				sound, buggy := draw(seed), draw(seed)
				buggy.bug = bug
				// The story must be one that passes without the bug.
				if found := play(t, buggy).violation; found != nil && slices.Contains(bug.invariants, found.invariant) && play(t, sound).violation == nil {
					t.Logf("Seed %d: %s", seed, found)
					return
				}
			}
			t.Errorf("None of invariants %v caught it", bug.invariants)
		})
	}
}

// specOnce is a reader with the bug readsSpecOnce.
type specOnce struct {
	client.Reader
	atPassStart client.Reader
}

func (s specOnce) Get(ctx context.Context, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
	if key.Name == rolloutName {
		return s.atPassStart.Get(ctx, key, o, options...)
	}
	return s.Reader.Get(ctx, key, o, options...)
}
