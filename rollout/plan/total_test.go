package plan

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func total(pods int32) func(*v1alpha1.WorkerRolloutSpec) {
	return func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.MaxTotalReplicas = pods }
}

func (w *world) poolReason() v1alpha1.PoolReason {
	return v1alpha1.PoolReason(w.plan.Report.Versions[0].Pools[0].Reason)
}

func TestDeployGoesAheadWhenCurrentFillsTheTotal(t *testing.T) {
	w := newWorld(t, total(10))
	w.demand["v1"] = 50
	w.run(time.Second)
	w.deploy("v2")
	require.Equal(t, "v2", w.Routing.Current)
	require.Equal(t, []int32{10, 1}, []int32{w.replicas("v1"), w.replicas("v2")})
	require.Equal(t, v1alpha1.PoolMaxTotalReplicas, w.poolReason())

	w.demand["v1"], w.demand["v2"] = 3, 50
	w.run(15 * time.Second)
	require.EqualValues(t, 7, w.replicas("v2"))
	w.demand["v1"], w.demand["v2"] = 0, 10
	w.run(20 * time.Second)
	require.EqualValues(t, 10, w.replicas("v2"))
	require.Equal(t, v1alpha1.PoolWork, w.poolReason())
}

func TestBuildThatCannotBeDeletedKeepsNoRoom(t *testing.T) {
	w := newWorld(t, total(10))
	w.objectsStay, w.demand["v1"] = true, 6
	w.run(time.Second)
	w.deploy("v2")
	w.drain("v1")
	w.run(2 * time.Minute)
	w.demand["v1"] = 0
	w.run(5 * time.Second)
	w.demand["v2"] = 50
	w.run(time.Minute)
	require.Contains(t, w.removal, DeleteObjects)
	require.EqualValues(t, 10, w.replicas("v2"))
}

func TestTargetWaitsForRoomThatIsFree(t *testing.T) {
	w := newWorld(t, total(10))
	w.demand["v1"] = 6
	w.run(time.Second)
	w.apply("v2")
	for range 60 {
		if w.run(time.Second); w.Routing.Current == "v2" {
			break
		}
	}
	require.Equal(t, "v2", w.Routing.Current)
	require.EqualValues(t, 4, w.replicas("v2"))
}

func TestStandbyPodsMakeRoomForWork(t *testing.T) {
	w := newWorld(t, total(10), func(s *v1alpha1.WorkerRolloutSpec) {
		s.Scaling.MinReplicas, s.Sunset.ScaledownDelay = 5, v1alpha1.NewDuration(time.Hour)
	})
	w.deploy("v2")
	w.run(time.Minute)
	require.EqualValues(t, 5, w.replicas("v1"))
	w.demand["v2"] = 8
	w.run(20 * time.Second)
	require.Equal(t, []int32{2, 8}, []int32{w.replicas("v1"), w.replicas("v2")})
}

func TestOrdinaryLoadEditsNoCeiling(t *testing.T) {
	w := newWorld(t, total(10))
	w.deploy("v2")
	w.run(2 * time.Minute)
	w.ceilingEdits = 0
	for i := range int32(40) {
		w.demand["v1"], w.demand["v2"] = i/3%2, i%10
		w.run(15 * time.Second)
		require.Equal(t, i%10, w.replicas("v2"))
	}
	require.Zero(t, w.ceilingEdits)
}

func TestOtherTriggersGetRoom(t *testing.T) {
	w := newWorld(t, total(10), func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.Triggers = []v1alpha1.Trigger{{Type: "cron"}} })
	w.deploy("v2")
	w.demand["v1"] = 10
	w.run(time.Minute)
	w.demand["v1"], w.demand["v2"] = 3, 1
	w.run(time.Minute)
	require.EqualValues(t, 7, w.build("v2").Pools[0].Ceiling)
	require.Equal(t, v1alpha1.PoolWork, w.poolReason())
}

func TestCeilingsStayWhileTemporalIsUnread(t *testing.T) {
	w := newWorld(t, total(10))
	w.deploy("v2")
	w.run(time.Minute)
	w.demand["v1"], w.ceilingEdits = 10, 0
	w.Unread = Because(v1alpha1.ReasonReadFailed, "down")
	w.apply("v1")
	w.run(time.Minute)
	require.Zero(t, w.ceilingEdits)
}

// The HPA has added the pods just as the ceiling came down, and a damaged revision cannot store what that was before.
func TestDamagedBuildGetsBackTheCeilingOfItsPods(t *testing.T) {
	w := newWorld(t, total(10))
	w.deploy("v2")
	w.demand["v1"], w.demand["v2"] = 3, 50
	w.run(time.Minute)
	w.damage("v1", false)
	pool := &w.build("v1").Pools[0]
	pool.Replicas, pool.Ceiling = 4, 3
	require.EqualValues(t, 4, Decide(w.now, &w.spec, w.observe()).Builds[1].Pools[0].Ceiling)
}

func TestEachPoolHasItsOwnTotal(t *testing.T) {
	w := newWorld(t, total(10))
	w.demand["v1"] = 7
	w.run(time.Second)
	own := w.spec.Scaling
	own.MaxTotalReplicas = 12
	w.spec.Pools = []v1alpha1.Pool{{Name: "a", TaskQueues: []string{"jobs"}}, {Name: "b", TaskQueues: []string{"mail"}, Scaling: &own}}
	w.demand["v2"] = 50
	w.deploy("v2")
	w.run(time.Minute)
	pools := w.build("v2").Pools
	require.Equal(t, []int32{3, 12}, []int32{pools[0].Replicas, pools[1].Replicas}, "the old build's pool counts toward the first")
}

func TestRemovedPoolTakesTheLimitsOfItsHeir(t *testing.T) {
	limit := &v1alpha1.ScaleUpLimit{Pods: 2}
	stored := []v1alpha1.Pool{{Name: "gone", TaskQueues: []string{"mail"}, Scaling: &v1alpha1.Scaling{MinCount: 2, MaxReplicas: 10}}}
	live := []v1alpha1.Pool{
		{Name: "a", TaskQueues: []string{"jobs"}, Scaling: &v1alpha1.Scaling{MaxTotalReplicas: 5}},
		{Name: "b", TaskQueues: []string{"mail"}, Scaling: &v1alpha1.Scaling{MaxTotalReplicas: 7, MaxScaleUp: limit}},
	}
	require.Equal(t, &v1alpha1.Scaling{MinCount: 2, MaxReplicas: 10, MaxTotalReplicas: 7, MaxScaleUp: limit}, WithLiveSettings(stored, live)[0].Scaling)
}

// The world also checks, in every pass, that no ceiling takes a pod.
func TestTotalHoldsUnderRandomLoadAndDeploys(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			gang := 1 + random.Int32N(3)
			limit := gang + random.Int32N(17)
			w := newWorld(t, total(limit), func(s *v1alpha1.WorkerRolloutSpec) {
				s.Scaling.MinCount, s.Scaling.AllowPacking = gang, seed%4 == 0
				s.Scaling.MinReplicas = random.Int32N(2) * random.Int32N(limit+1)
				if seed%3 == 0 {
					ramp(30)(s)
				}
			})
			w.hpaLags = true
			run := func(seconds int) {
				for range seconds {
					w.run(time.Second)
					var aboveGang int32
					for _, b := range w.Builds {
						if pods := b.Pools[0].Replicas; pods > gang {
							aboveGang += pods
						}
						require.True(t, w.demand[b.ID] == 0 || b.Pools[0].Replicas >= gang || !b.HasObjects, "%s has work and no gang", b.ID)
					}
					require.LessOrEqual(t, aboveGang, limit)
				}
			}
			for step := range 40 {
				if step%12 == 0 {
					w.apply(fmt.Sprint("v", 2+step))
				}
				for _, b := range w.Builds {
					if b.Progress.Served && random.IntN(2) == 0 {
						w.demand[b.ID] = random.Int32N(2) * random.Int32N(25)
					}
				}
				run(1 + random.IntN(15))
			}

			run(300)
			require.Equal(t, w.Target, w.Routing.Current, "the deploy is stranded")
			var used int32
			var short bool
			for _, b := range w.Builds {
				used += b.Pools[0].Replicas
				short = short || b.Pools[0].Replicas < min(w.demand[b.ID], w.spec.Scaling.MaxReplicas)
			}
			require.True(t, !short || used >= limit, "work waits while only %d of %d pods run", used, limit)

			w.ceilingEdits = 0
			run(30)
			require.Zero(t, w.ceilingEdits, "edits at rest")
			for _, b := range w.Builds {
				require.Zero(t, b.Progress.Vacated)
			}
		})
	}
}
