package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Only Current is given minReplicas, so that cannot stand in for a ramping build's reserve.
func TestRampKeepsItsPodsBelowMinReplicas(t *testing.T) {
	w := newWorld(t, ramp(50), func(s *v1alpha1.WorkerRolloutSpec) { s.Scaling.MinReplicas = 10 })
	w.demand["v1"] = 10
	w.deploy("v2")
	require.EqualValues(t, 50, w.Routing.Percent)
	require.EqualValues(t, 5, w.replicas("v2"))
}
