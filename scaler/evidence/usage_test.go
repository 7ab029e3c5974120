package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestUsageCountsOnlyWhatWasSeen(t *testing.T) {
	var u Usage
	at := time.Now()
	for _, pool := range []Pool{
		{State: PoolPending}, {State: PoolRead, Replicas: 3, Pods: make([]Pod, 3)}, {State: PoolUnreadable},
		{State: PoolRead}, {State: PoolRead, Replicas: 1}, {State: PoolRead},
	} {
		at = at.Add(time.Minute)
		u = u.Until(at, pool)
	}
	require.Equal(t, 3*time.Minute, u.PodTime)
	require.Equal(t, 2*time.Minute, u.Asleep, "a pool that is refused its pods does not sleep")
}
