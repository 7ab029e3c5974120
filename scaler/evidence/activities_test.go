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
