package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// keda plays KEDA for Current's triggers. It builds all of them or none.
type keda struct {
	*world
	broken, refusedByWebhook []string
	// downFor counts the seconds in which our own trigger was not built.
	downFor int
}

func withTriggers(t *testing.T, names ...string) *keda {
	k := &keda{world: newWorld(t)}
	k.want(names...)
	return k
}

func (k *keda) want(names ...string) {
	scaling := k.Builds[0].Pools[0].Scaling
	scaling.Triggers = nil
	for _, name := range names {
		scaling.Triggers = append(scaling.Triggers, v1alpha1.Trigger{Type: "cron", Name: name})
	}
}

func (k *keda) play(span time.Duration) {
	has := func(triggers []v1alpha1.Trigger, names []string) bool {
		return slices.ContainsFunc(triggers, func(t v1alpha1.Trigger) bool { return slices.Contains(names, t.Name) })
	}
	for range span / time.Second {
		k.run(time.Second)
		pool := &k.Builds[0].Pools[0]
		if decided := k.plan.Builds[0].Pools[0].Triggers; !has(decided, k.refusedByWebhook) {
			pool.Triggers = decided
		}
		if pool.KEDARefuses = has(pool.Triggers, k.broken); !pool.KEDARefuses {
			pool.BuiltTriggers, pool.KEDAError, pool.Since.Refused = len(pool.Triggers), "", time.Time{}
		} else if k.downFor++; pool.Since.Refused.IsZero() {
			pool.KEDAError, pool.Since.Refused = "no timezone", k.now
		}
	}
}

func (k *keda) require(live []string, leftOut ...string) {
	k.t.Helper()
	var names []string
	for _, t := range k.Builds[0].Pools[0].Triggers {
		names = append(names, t.Name)
	}
	require.ElementsMatch(k.t, live, names)
	reported := k.plan.Report.Versions[0].Pools[0].LeftOutTriggers
	require.Len(k.t, reported, len(leftOut))
	for i, text := range leftOut {
		require.Contains(k.t, reported[i], text)
	}
}

func TestTriggerThatKEDACannotBuildIsLeftOutAlone(t *testing.T) {
	k := withTriggers(t, "a", "b", "c")
	k.broken = []string{"b"}
	k.play(10 * time.Second)
	k.require([]string{"a", "c"}, "scaling.triggers[1] (b) is left out of ScaledObject v1-default: no timezone")
	k.play(3 * time.Hour)
	require.Less(t, k.downFor, 10)
	require.Equal(t, []v1alpha1.Reason{v1alpha1.ReasonTriggerLeftOut}, k.events)

	k.want("a", "mended", "c")
	k.play(3 * time.Second)
	k.require([]string{"a", "mended", "c"})
}

func TestTriggerThatBreaksLaterIsFoundAndComesBack(t *testing.T) {
	k := withTriggers(t, "a", "b")
	k.play(time.Minute)
	k.broken = []string{"a"}
	k.play(20 * time.Second)
	k.require([]string{"b"}, "(a)")
	k.broken = nil
	k.play(time.Minute)
	k.require([]string{"a", "b"})
}

func TestTriggerThatAWebhookRefusesIsLeftOut(t *testing.T) {
	k := withTriggers(t, "a", "b")
	k.refusedByWebhook = []string{"a"}
	k.play(40 * time.Second)
	k.require([]string{"b"}, "webhook")
}

func TestTriggersOfAnEarlierReleaseStayInPlace(t *testing.T) {
	k := withTriggers(t, "a", "b")
	pool := &k.Builds[0].Pools[0]
	pool.Triggers, pool.BuiltTriggers = pool.Scaling.Triggers, 2
	k.play(time.Second)
	k.require([]string{"a", "b"})
}
