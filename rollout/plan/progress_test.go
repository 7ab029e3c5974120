package plan

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Clusters hold progress in this form. Add to the file, but change nothing in it.
func TestStoredProgressKeepsItsFormat(t *testing.T) {
	at := func(minutes time.Duration) time.Time { return epoch.Add(minutes * time.Minute) }
	progress := Progress{
		Attempt: Attempt{
			StartedAt: at(1), Direct: true, Approved: true, Paused: true, PassedPercent: 10, StepPercent: 50, StepStartedAt: at(2),
			GatedPercent: 25, GateFailures: 2, WaitingSince: at(3), NotServingSince: at(4),
			BlindSince: at(9), FitSince: at(10), WarmingPercent: 75, Failure: Cause{v1alpha1.ReasonAborted, "on request"},
		},
		Manager: Manager{
			Routing: newWorld(t).Builds[0].Progress.Manager.Routing, Released: true, Reclaim: true, Adopted: true,
			Handled: []Request{{v1alpha1.ControlPause, "v2"}},
		},
		Served: true, IsCurrent: true, ReplacedAt: at(5), DrainedAt: at(6), AwakeUntil: at(11),
		Reserve: Reserve{Pods: map[string]int32{"default": 4}, Until: at(7)},
		Refusal: Refusal{Count: 3, RetryAt: at(8), Message: "it has pollers"},
	}
	golden, err := os.ReadFile("testdata/progress.json")
	require.NoError(t, err)
	written, err := json.Marshal(progress)
	require.NoError(t, err)
	require.JSONEq(t, string(golden), string(written))

	var read Progress
	require.NoError(t, json.Unmarshal(golden, &read))
	require.Equal(t, progress, read)
}
