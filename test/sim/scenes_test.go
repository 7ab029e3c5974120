package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// scene is a story written by hand, for a turn that few seeds take.
type scene struct {
	adjust func(*setup)
	events []event
	// shows is a part of the trace, which proves that the story took that turn.
	shows string
}

func progressive(s *setup) { s.Strategy = v1alpha1.Progressive }

func keepsOldBuilds(s *setup) { s.DeleteDelay = 5 * time.Minute }

// unversionedWith takes nil for no further change.
func unversionedWith(adjust func(*setup)) func(*setup) {
	return func(s *setup) {
		s.Unversioned, s.Queues, s.Cooldown, s.Polling, s.QuickScaleIn = true, []string{"jobs"}, 10*time.Second, 5*time.Second, true
		if adjust != nil {
			adjust(s)
		}
	}
}

// at is an event, so many seconds into the story.
func at[Name ~string](seconds time.Duration, name Name, choice int) event {
	acts := slices.Concat(sharedActs, rolloutActs, handWrittenActs)
	i := slices.IndexFunc(acts, func(a act) bool { return a.name == string(name) })
	return event{at: seconds * time.Second, act: &acts[i], choice: choice, span: 150 * time.Second}
}

func scenes() map[string]scene {
	const (
		mistake, meet, failing = "make a mistake in the next ramp, and abort", "abort when a promotion is next sent", "deploy a build that fails, under steady load"
		damage, remove         = "damage an old revision", "delete the rollout"
		veryLong               = "a very long job"
	)
	const force, orphan, cascade = 1, 2, 3
	all := map[string]scene{
		"an abort just behind the promotion is refused":                 {nil, []event{at(1, meet, 0), at(2, "deploy", 0), at(60, "one job", 0)}, "Refused to abort"},
		"a promotion that lands after an abort is undone":               {nil, []event{at(1, meet, 3), at(2, "deploy", 0), at(60, "one job", 0)}, "so the traffic went back"},
		"failing workflows end a ramp":                                  {progressive, []event{at(1, failing, 0)}, "Cleared the ramp"},
		"stuck workflows end a ramp":                                    {progressive, []event{at(1, failing, 1)}, "keep failing their workflow tasks"},
		"failing activities end a ramp":                                 {progressive, []event{at(1, failing, 2)}, "have an activity that keeps failing"},
		"failing workflows undo a promotion":                            {keepsOldBuilds, []event{at(1, failing, 0)}, "has gone back to build"},
		"stuck workflows undo a promotion":                              {keepsOldBuilds, []event{at(1, failing, 1)}, "has gone back to build"},
		"failing activities undo a promotion, and their workflows move": {keepsOldBuilds, []event{at(1, failing, 2)}, "are now on build v1"},
		"a rollback outlasts a crash and a mistake": {nil, []event{
			at(1, "a waiting workflow", 0), at(5, "deploy", 0), at(60, twoGateInputs, 0), at(61, crashAfter, 0), at(62, "roll back", 1),
		}, "has gone back to build"},
		"a server that cannot count stuck workflows holds no ramp": {
			func(s *setup) { s.Strategy, s.HidesProblems = v1alpha1.Progressive, true }, []event{at(1, "deploy", 0)}, "cannot tell",
		},
		"old builds hold up no target": {func(s *setup) { s.TwoPools = true }, []event{
			at(1, "deploy", 0), at(30, "deploy", 0), at(60, damage, 0), at(60, oldBuildsSlow, 0), at(60, oldRevisionsLocked, 0), at(170, "deploy", 0),
		}, "Build v4"},
		"a slow move holds up no target": {keepsOldBuilds, []event{
			at(1, "deploy", 0), at(40, misspeltAddress, 0), at(100, oldBuildsSlow, 0), at(100, "deploy", 0), at(185, "move workflows to Current", 0),
		}, "Build v3"},
		"Force removes a damaged build": {nil, []event{
			at(1, "a long job", 0), at(2, "deploy", 0), at(30, damage, 5), at(30, oldBuildsSlow, 0), at(30, oldRevisionsLocked, 0), at(40, remove, force),
		}, "Neaptide stops a busy pod"},
		"Orphan lifts a wake and a target's floor": {progressive, []event{
			at(1, "a burst", 0), at(2, "wake", 0), at(10, "deploy", 0), at(40, remove, orphan),
		}, "Released the manager identity"},
		"Orphan lifts the floor of a damaged build": {nil, []event{
			at(1, "deploy", 0), at(30, "wake", 0), at(35, damage, 5), at(40, remove, orphan),
		}, "Released the manager identity"},
		"a stale cache holds up no Orphan": {nil, []event{
			at(1, "one job", 0), at(170, staleCache, 0), at(171, "delete a Deployment", 0), at(172, remove, orphan),
		}, "Released the manager identity"},
		"a restart does not hide --cascade=orphan": {nil, []event{at(1, "a long job", 0), at(10, remove, cascade)}, "Released the manager identity"},
		"a long job outlasts Neaptide":             {nil, []event{at(1, "a long job", 0), at(20, neaptideDown, 0)}, "a process starts"},
		"a long job outlasts both programs":        {nil, []event{at(1, "a long job", 0), at(70, "both programs restart", 0)}, "a process starts"},
		"a ScaledObject gets its label back":       {nil, []event{at(1, "a long job", 0), at(10, "remove a ScaledObject's label", 5)}, "apply ScaledObject"},

		"a hold outlasts Neaptide": {unversionedWith(nil), []event{at(1, veryLong, 0), at(20, neaptideDown, 0), at(100, "edit the trigger", 0)}, "the hold is false"},
		"a full worker with no heartbeats outlasts its poller and both programs": {
			unversionedWith(func(s *setup) { s.Silent, s.ActivitiesOnly, s.Slots = true, true, 1 }),
			[]event{at(1, veryLong, 0), at(200, "both programs restart", 0)}, "KEDA scales worker to 0",
		},
		"such a worker outlasts Neaptide with no cluster": {
			unversionedWith(func(s *setup) { s.Silent, s.ActivitiesOnly, s.Slots, s.NoCluster = true, true, 1, true }),
			[]event{at(1, veryLong, 0), at(200, neaptideDown, 0)}, "KEDA scales worker to 0",
		},
		"a false slot keeps no pod after a restart": {
			unversionedWith(func(s *setup) { s.Overcounts = true }), []event{at(1, "one job", 0), at(100, neaptideDown, 0)}, "KEDA scales worker to 0",
		},
		"the busy pod outlasts those that a person adds": {func(s *setup) { s.Slots = 1000 }, []event{at(1, "a long job", 0), at(100, "scale by hand", 4)}, "HPA scales"},
		"a scale-in leaves the busy pod":                 {unversionedWith(nil), []event{at(1, "a burst", 30), at(2, veryLong, 0)}, "HPA scales worker to 1"},
	}
	for i, f := range mistakes {
		all["an abort works while "+string(f)] = scene{progressive, []event{at(1, mistake, i), at(150, "deploy", 0), at(200, "one job", 0)}, "Cleared the ramp"}
	}
	for i, part := range []string{"an image", "an added argument", "the order of the arguments", "an added variable"} {
		all["an edit is undone: "+part] = scene{nil, []event{at(1, "edit a pod template", 5*i)}, "Undid an edit"}
	}
	return all
}

func (s scene) play(t *testing.T) (trace string) {
	told := story{events: s.events, setup: setup{
		Strategy: v1alpha1.AllAtOnce, MinCount: 1, Cooldown: 5 * time.Second, Queues: []string{"jobs", "mail"}, Slots: 2, Timings: quickTimings, PassGap: time.Second,
	}}
	if s.adjust != nil {
		s.adjust(&told.setup)
	}
	played := play(t, told)
	trace = strings.Join(played.trace, "\n")
	require.Nil(t, played.violation, trace)
	require.True(t, strings.Contains(trace, s.shows), "%q is not in:\n%s", s.shows, trace)
	return trace
}

// Temporal hears of the limit only from a worker, so one job comes first. The flood then finds the pool at rest.
func TestRateLimitedFloodGetsOnePod(t *testing.T) {
	for _, idlePods := range []int32{0, 1} {
		trace := scene{adjust: unversionedWith(func(s *setup) {
			s.ActivitiesOnly, s.QueueRate, s.Slots, s.MinReplicas = true, 1, 1000, idlePods
		}), events: []event{at(1, "one job", 0), at(400, "a flood of quick jobs", 59)}}.play(t)
		assert.NotContains(t, trace, "HPA scales", "with %d idle pods", idlePods)
	}
}

func TestScenes(t *testing.T) {
	for name, scene := range scenes() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scene.play(t)
		})
	}
}
