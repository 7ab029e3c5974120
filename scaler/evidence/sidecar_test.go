package evidence

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestSidecarReportsInPlaceOfItsWorker(t *testing.T) {
	own, sidecar, other := sent(0), sent(0), sent(0)
	sidecar.Key, sidecar.SDK.Name, sidecar.Activity = "sidecar", temporal.SidecarSDK, temporal.Slots{Used: 2, Total: 10}
	other.Key, other.Identity = "other", "2@host"
	s := fold(list(0, own, other), list(5, own, sidecar, other))
	require.Len(t, s.LiveWorkers(), 2)
	require.Empty(t, s.DrainingWorkers())

	sidecar.Stopped = true
	s = list(10, own, sidecar)(s)
	require.Equal(t, "other", s.LiveWorkers()[0].Key, "the worker's own heartbeat still says that it runs")
	require.Len(t, s.LiveWorkers(), 1)
	require.Len(t, s.DrainingWorkers(), 1)

	s = list(900)(s)
	require.Empty(t, s.DrainingWorkers(), "its pod was killed")
	require.EqualValues(t, 10, list(2000)(s).ActivitySlots, "that is remembered in sleep")
}

// A sidecar takes its host from HOSTNAME and an SDK from the kernel, and those can differ.
func TestSidecarKnowsItsWorkerByAnIdentityThatNamesTheHost(t *testing.T) {
	for identity, want := range map[string]int{"7@machine@jobs": 1, "any worker": 2} {
		own, sidecar := sent(0), sent(0)
		own.Origin = temporal.Origin{Identity: identity, Host: "machine"}
		sidecar.Origin = temporal.Origin{Identity: identity, Host: "orders-6f484dddc9-tmvq8"}
		sidecar.Key, sidecar.SDK.Name = "sidecar", temporal.SidecarSDK
		require.Len(t, fold(list(0, own, sidecar)).LiveWorkers(), want, identity)
	}
}
