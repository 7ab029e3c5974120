package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// sidecars adds pods that report through the sidecar.
func (s *scene) sidecars(n int, used, total int64) {
	s.pods(n, used, total)
	for i := len(s.Workers) - n; i < len(s.Workers); i++ {
		s.Workers[i].SDK.Name, s.Workers[i].Interval = temporal.SidecarSDK, 3*time.Second
	}
}

// underLoad makes tasks come and go at a rate.
func (s *scene) underLoad(rate float64) {
	s.jobs().AddRate, s.jobs().DispatchRate, s.jobs().LastDispatch = rate, rate, s.now
}

func TestUnbrokenLoadHoldsPodsUnlessTheyCanDrain(t *testing.T) {
	for name, c := range map[string]struct {
		given      func(*scene)
		pods, held int32
	}{
		"by default":          {func(s *scene) { s.pods(8, 1, 100) }, 8, 7},
		"although shown idle": {func(s *scene) { s.pods(8, 0, 100) }, 8, 7},
		"above a floor":       {func(s *scene) { s.pods(8, 1, 100); s.Floor = 3 }, 8, 5},
		"with allowPacking":   {func(s *scene) { s.pods(8, 1, 100); s.AllowPacking = true }, 1, 0},
		"with sidecars":       {func(s *scene) { s.sidecars(8, 1, 100) }, 1, 0},
		"unless one has none": {func(s *scene) { s.sidecars(7, 1, 100); s.pods(1, 1, 100) }, 8, 7},
	} {
		s := newScene()
		s.ScaleDownWindow = 0
		c.given(s)
		for range 3 {
			s.underLoad(1)
			s.wanted(t)
			s.pass(5 * time.Second)
		}
		s.underLoad(1)
		d, err := s.decide()
		require.NoError(t, err)
		require.Equal(t, []int32{c.pods, c.held}, []int32{d.Pods, d.Held}, "%s: %s", name, d.Message)
		if c.held > 0 {
			require.Contains(t, d.Message, "allowPacking", name)
		}
	}
}

func TestTaskDuringAScaleInBringsTheSizeBack(t *testing.T) {
	s := newScene()
	s.ScaleDownWindow = 0
	s.pods(1, 1, 10)
	s.pods(4, 0, 10)
	s.mark()
	require.EqualValues(t, 1, s.wanted(t))
	s.underLoad(0.03)
	require.EqualValues(t, 5, s.wanted(t), "the HPA has not acted yet, and any pod may have the task")
}

func TestSizeFollowsTheLoad(t *testing.T) {
	checkRules(t, []rule{
		{"16 tasks get 2 spare slots", func(s *scene) { s.sidecars(8, 2, 2) }, 9, ReasonSlots},
		{"400 get 10", func(s *scene) { s.sidecars(40, 10, 10) }, 41, ReasonSlots},
		{"a utilization that is set takes their place", func(s *scene) { s.sidecars(8, 2, 2); s.Given = SlotUtilization }, 10, ReasonSlots},
		{"waiting tasks get slots by their duration", func(s *scene) {
			s.sidecars(8, 2, 2)
			s.underLoad(3.2)
			s.jobs().Backlog = 16
		}, 11, ReasonSlots},
		{"a draining pod is load and no capacity", func(s *scene) {
			s.sidecars(4, 2, 2)
			s.Workers[2].Stopped, s.Workers[3].Stopped = true, true
		}, 5, ReasonSlots},
		{"a pod takes as many waiting tasks as it has slots", func(s *scene) { s.ActivitySlots, s.jobs().Backlog = 100, 150 }, 2, ReasonBacklog},
		{"but not if they wait beside free slots", func(s *scene) {
			s.sidecars(1, 30, 100)
			s.ActivitySlots, s.jobs().Backlog, s.jobs().BacklogAge, s.TargetBacklogAge = 100, 50, time.Minute, time.Minute/2
		}, 11, ReasonBacklogAge},
		{"nor with no version", func(s *scene) { s.unversioned(); s.ActivitySlots, s.jobs().Backlog = 100, 12 }, 3, ReasonBacklog},
		{"nor if the target is set", func(s *scene) { s.ActivitySlots, s.jobs().Backlog, s.Given = 100, 150, QueueSize }, 30, ReasonBacklog},
	})
}

func TestRateShowsAFallBeforeTheNextHeartbeat(t *testing.T) {
	for taskSeconds, want := range map[float64]int32{8: 3, 600: 9} {
		s := newScene()
		s.AllowPacking = true
		s.pods(8, 2, 2)
		s.underLoad(16 / taskSeconds)
		require.EqualValues(t, 9, s.wanted(t))
		s.pass(6 * time.Second)
		s.underLoad(4 / taskSeconds)
		require.Equal(t, want, s.wanted(t), "tasks of %v s", taskSeconds)
	}
}

func TestWindowIsShortOnlyWhereSlotsLimitThePods(t *testing.T) {
	for slots, want := range map[int64]int32{2: 1, 1000: 4} {
		s := newScene()
		s.sidecars(4, 2, slots)
		require.GreaterOrEqual(t, s.wanted(t), int32(4))
		s.Workers = s.Workers[:1]
		s.Workers[0].Activity.Used = 1
		s.pass(time.Minute)
		require.Equal(t, want, s.wanted(t), "%d slots", slots)
	}
}

func TestLeastBusyPodsGoFirst(t *testing.T) {
	s := newScene()
	s.ScaleDownWindow = 0
	for _, used := range []int64{1, 9, 0, 5} {
		s.sidecars(1, used, 10)
	}
	d, err := s.decide()
	require.NoError(t, err)
	require.Equal(t, []temporal.Origin{s.Workers[1].Origin, s.Workers[3].Origin}, d.Keep)
}
