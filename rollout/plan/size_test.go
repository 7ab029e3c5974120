package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestPoolReasonNamesWhatAsksForTheMostPods(t *testing.T) {
	work := func(pods int32) Reading[Scale] { return Read(Scale{Pods: pods, Reason: v1alpha1.PoolWork}, nil) }
	doubt := Read(Scale{Pods: 2, Reason: v1alpha1.PoolNoHeartbeats}, nil)
	current := Build{Progress: Progress{IsCurrent: true}}
	for name, c := range map[string]struct {
		build    Build
		replicas int32
		scale    Reading[Scale]
		decision PoolDecision
		want     v1alpha1.PoolReason
	}{
		"no pods":                {current, 0, work(0), PoolDecision{Target: true}, v1alpha1.PoolAsleep},
		"no pods and no answer":  {current, 0, Read(Scale{}, errDown), PoolDecision{}, v1alpha1.PoolAsleep},
		"pods and no answer":     {current, 2, Read(Scale{Reason: v1alpha1.PoolUnknown}, errDown), PoolDecision{Floor: 2}, v1alpha1.PoolUnknown},
		"idle pods":              {current, 2, work(0), PoolDecision{}, v1alpha1.PoolCooldown},
		"the user's triggers":    {current, 2, work(0), PoolDecision{Triggers: []v1alpha1.Trigger{{Type: "cron"}}}, v1alpha1.PoolOtherTriggers},
		"a floor above the work": {current, 2, work(1), PoolDecision{Floor: 2}, v1alpha1.PoolFloor},
		"work ties with a floor": {current, 2, work(2), PoolDecision{Floor: 2}, v1alpha1.PoolWork},
		"a floor ties a doubt":   {current, 2, doubt, PoolDecision{Floor: 2}, v1alpha1.PoolFloor},
		"a doubt":                {current, 2, doubt, PoolDecision{}, v1alpha1.PoolNoHeartbeats},
		"a target":               {Build{}, 1, work(0), PoolDecision{Target: true}, v1alpha1.PoolRolloutTarget},
		"a warming target":       {Build{}, 5, work(0), PoolDecision{Target: true, Floor: 5}, v1alpha1.PoolCapacityForTraffic},
		"a wake":                 {Build{Progress: Progress{AwakeUntil: epoch}}, 1, work(0), PoolDecision{Floor: 1}, v1alpha1.PoolWakeRequest},
		"a standby":              {Build{Version: temporal.Version{Status: temporal.Drained}}, 2, work(0), PoolDecision{Floor: 2}, v1alpha1.PoolScaledownDelay},
	} {
		pool := Pool{Replicas: c.replicas, Scale: c.scale}
		pool.Scaling = &v1alpha1.Scaling{MinCount: 1, MinReplicas: 2, Triggers: []v1alpha1.Trigger{{Type: "cron"}}}
		require.Equal(t, c.want, (&planner{}).podsReason(&c.build, pool, c.decision), name)
	}
}

func TestIdlePodsAreInTheirCooldownOnlyWhileThatIsTrue(t *testing.T) {
	for name, c := range map[string]struct {
		pool Pool
		want v1alpha1.PoolReason
	}{
		"within it":          {Pool{Since: Since{Idle: epoch.Add(-5 * time.Minute)}}, v1alpha1.PoolCooldown},
		"long past it":       {Pool{Since: Since{Idle: epoch.Add(-7 * time.Minute)}}, v1alpha1.PoolAwaitingKEDA},
		"KEDA refuses":       {Pool{Since: Since{Refused: epoch.Add(-time.Minute)}}, v1alpha1.PoolAwaitingKEDA},
		"scale-in is paused": {Pool{NoShrink: "paused-scale-in"}, v1alpha1.PoolPaused},
	} {
		c.pool.Replicas, c.pool.Scale, c.pool.Scaling = 1, Read(Scale{}, nil), &v1alpha1.Scaling{MinCount: 1}
		require.Equal(t, c.want, (&planner{now: epoch}).podsReason(&Build{}, c.pool, PoolDecision{Cooldown: 5 * time.Minute}), name)
	}
}

func TestOnlyAStuckReplicaSetIsRepaired(t *testing.T) {
	misnoted := ReplicaSet{Replicas: 2, NotedReplicas: "3"}
	for name, c := range map[string]struct {
		active []ReplicaSet
		want   *ReplicaSet
	}{
		"stuck":              {[]ReplicaSet{misnoted}, &misnoted},
		"its note is right":  {[]ReplicaSet{{Replicas: 2, NotedReplicas: "2"}}, nil},
		"it has no note":     {[]ReplicaSet{{Replicas: 2}}, nil},
		"still scaling":      {[]ReplicaSet{{Replicas: 3, NotedReplicas: "4"}}, nil},
		"replacing its pods": {[]ReplicaSet{misnoted, {Replicas: 1}}, nil},
	} {
		w := newWorld(t)
		w.Builds[0].Pools[0].Replicas, w.Builds[0].Pools[0].ReplicaSets = 2, c.active
		w.run(time.Second)
		require.Equal(t, c.want, w.plan.Builds[0].Pools[0].Repair, name)
	}
}
