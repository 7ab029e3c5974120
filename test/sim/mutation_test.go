package sim

import (
	"context"
	"flag"
	"slices"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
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

	// unversioned means that only stories with no rollout can show it.
	unversioned bool
	// scalerOverlooks hides something in Temporal from the scaler.
	scalerOverlooks model.Oversight
	// pool alters what the keeper shows the scaler.
	pool func(*evidence.Pool)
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
	"a watch that overlooks failing activities":              {invariants: []int{15}, overlooks: model.FailingActivities},
	"deleting a build that has just become the target again": {invariants: []int{7}, readsSpecOnce: true},
	"deleting a drained version that has pinned work":        {invariants: []int{7}, overlooks: model.PinnedWorkflows},
	"promoting on a dead poller":                             {invariants: []int{5}, overlooks: model.AgeOfPollers},

	"a hold that KEDA ignores": {invariants: []int{3, 4}, unversioned: true, write: alter(func(so *stored.ScaledObject) {
		delete(so.Annotations, kedav1alpha1.ForceActivationAnnotation)
	})},
	"a mark that Kubernetes ignores": {invariants: []int{4}, unversioned: true, write: func(o client.Object) {
		delete(o.GetAnnotations(), corev1.PodDeletionCost)
	}},
	"overlooking the activities of silent workers": {invariants: []int{4}, unversioned: true, scalerOverlooks: model.RunningActivities},
	"overlooking pods that Temporal has forgotten": {invariants: []int{4}, unversioned: true, pool: func(p *evidence.Pool) { p.Pods = nil }},
	"a ceiling that ignores the total": {invariants: []int{limits}, write: alter(func(so *stored.ScaledObject) {
		if so.Generation > 2 {
			so.Spec.MaxReplicaCount = new(int32(maxReplicas))
		}
	})},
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
			for seed := range uint64(2000) {
				if isUnversioned(seed) != bug.unversioned {
					continue
				}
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

// alteredPools is a scaler with the bug pool.
type alteredPools struct {
	*scaler.Scaler
	alter func(*evidence.Pool)
}

func (a alteredPools) SetPool(ref scaler.Ref, pool evidence.Pool) {
	a.alter(&pool)
	a.Scaler.SetPool(ref, pool)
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
