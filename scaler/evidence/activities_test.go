package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Otherwise its last activity would keep its pod for ever.
func TestActivityOfAnInactiveVersionIsFollowedToItsEnd(t *testing.T) {
	read := Coverage{Until: time.Now()}
	s := Sample{
		Version: Version{Status: temporal.Inactive}, Seen: Seen{Workers: read, OpenWorkflows: read},
		Queues: []Queue{{Pollers: []Poller{{Poller: temporal.Poller{Identity: "1@a"}}}}},
	}
	require.False(t, s.NeedsActivities())
	s.Activities = []temporal.Origin{{Identity: "1@a"}}
	require.True(t, s.NeedsActivities())
}

func TestWithoutAClusterAFirstSearchFindsTheSubjectsOwnFullPods(t *testing.T) {
	s := fold(backlog(0, quiet), list(0))
	require.True(t, s.NeedsActivities())
	require.False(t, s.WithPool(Pool{State: PoolRead}).NeedsActivities())
	require.False(t, activities(1)(s).NeedsActivities())

	own := temporal.RunningActivity{TaskQueue: jobs.Name, Identity: "1@orders-7d9c8b6f5d-x2v4z", DeploymentName: "orders", BuildID: "v1"}
	other := temporal.RunningActivity{TaskQueue: jobs.Name, Identity: "1@orders-5f5f5f5f5f-bcdfg", DeploymentName: "orders", BuildID: "v2"}
	s = activities(1, own, other)(s)
	require.Equal(t, []Pod{{Name: "orders-7d9c8b6f5d-x2v4z", Ready: true}}, s.UnlistedPods())
	require.Len(t, searchUnderWay(20)(s).UnlistedPods(), 1)
	require.Empty(t, activities(20, other)(s).UnlistedPods())
}
