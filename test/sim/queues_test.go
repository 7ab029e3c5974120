package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

const manyQueues = 500

// Each queue has a hand-written Deployment and ScaledObject. With two replicas of Neaptide, each has half of the budget.
func TestManyQueues(t *testing.T) {
	for _, idlePods := range []int32{0, 1} {
		for _, replicas := range []int{1, 2} {
			t.Run(fmt.Sprintf("%d idle pods, %d replicas", idlePods, replicas), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) { playManyQueues(t, idlePods, budget.DefaultLimits().Share(replicas)) })
			})
		}
	}
}

func playManyQueues(t *testing.T, idlePods int32, limits budget.Limits) {
	f := emptyFleet(t, limits)
	for i := range manyQueues {
		f.addQueue(fmt.Sprint("team-", i), idlePods)
	}
	defer f.startNeaptide()()
	settling := f.awaitRest(time.Minute)

	const rest = 2 * time.Minute
	reads := f.reads
	for range rest / time.Second {
		require.Zero(t, f.run(time.Second), "writes at rest")
		require.Zero(t, f.unanswered, "errors at rest")
	}
	reads = f.reads - reads
	require.Less(t, reads, manyQueues/10, "reads of the API server at rest")
	require.Zero(t, f.wanting, "pods are wanted at rest")

	wakes := f.loadSome(20, idlePods)
	t.Logf("At rest after %s. Then %d reads of the API server in %s. More pods after a median of %s, and at most %s. Peak calls in 10 s: %v",
		settling, reads, rest, wakes[len(wakes)/2], wakes[len(wakes)-1], f.peak)
	f.requireBudgetKept()
}

func (f *fleet) addQueue(name string, idlePods int32) {
	f.names, f.triggers, f.idlePods = append(f.names, name), f.triggers+1, idlePods
	s := setup{MinCount: 1, MinReplicas: idlePods, Cooldown: 5 * time.Minute, Queues: []string{name}, Slots: 1, handWritten: handWritten{Polling: 30 * time.Second}}
	d, so := s.handWrittenObjects(name, name)
	require.NoError(f.t, f.API.Client(person).Create(f.t.Context(), d))
	require.NoError(f.t, f.API.Client(person).Create(f.t.Context(), so))
}

// loadSome gives one queue after another more work than its idle pods can take, and returns in order how long each took to get more.
func (f *fleet) loadSome(n int, idlePods int32) (delays []time.Duration) {
	random, startedAt := rand.New(rand.NewPCG(1, 1)), map[string]time.Time{}
	for _, i := range random.Perm(len(f.names))[:n] {
		f.run(time.Duration(1+random.IntN(3)) * time.Second)
		f.mu.Lock()
		name := f.names[i]
		require.Zero(f.t, f.wokenAt[name], "%s grew for nothing", name)
		for range 1 + 10*idlePods {
			require.NoError(f.t, f.Temporal.Deployment("").Start(&model.Workflow{Queue: name, Duration: time.Minute}))
		}
		startedAt[name] = time.Now()
		f.mu.Unlock()
	}
	f.run(time.Minute)
	for name, at := range startedAt {
		require.NotZero(f.t, f.wokenAt[name], "%s never grew", name)
		delays = append(delays, f.wokenAt[name].Sub(at))
	}
	slices.Sort(delays)
	return delays
}
