package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestWakeKeepsADrainedBuildPastItsDeletion(t *testing.T) {
	w := newWorld(t)
	w.deploy("v2")
	w.drain("v1")
	w.run(5 * time.Second)
	require.Zero(t, w.replicas("v1"))

	require.True(t, w.control(v1alpha1.ControlWake, "v1 5m").Accepted)
	w.run(4 * time.Minute)
	require.EqualValues(t, 1, w.replicas("v1"))
	require.NotNil(t, w.plan.Report.Versions[1].AwakeUntil)
	w.run(2 * time.Minute)
	require.Nil(t, w.build("v1"))
}

func TestWakeIsAnsweredOnceTheWokenBuildIsStored(t *testing.T) {
	w := replaced(t)
	w.Requests = []Request{{v1alpha1.ControlWake, "v1"}}
	w.run(time.Second)
	require.Equal(t, "v1", w.plan.Replies[0].StoredWith)
	require.True(t, w.plan.Builds[1].Pressing)
}
