package plan

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Clusters hold progress in this form. Never edit the file.
func TestStoredProgressKeepsItsFormat(t *testing.T) {
	at := func(minutes time.Duration) time.Time { return epoch.Add(minutes * time.Minute) }
	progress := Progress{
		Attempt: Attempt{
			StartedAt: at(1), Direct: true, Approved: true, Paused: true, PassedPercent: 10, StepPercent: 50, StepStartedAt: at(2),
			GatedPercent: 25, GateFailures: 2, WaitingSince: at(3), NotServingSince: at(4),
			BlindSince: at(9), FitSince: at(10), WarmingPercent: 75, Phase: Failed, Failure: Because(v1alpha1.ReasonAborted, "on request"),
		},
		Manager: Manager{
			Routing: newWorld(t).Builds[0].Progress.Manager.Routing, Released: true, Reclaim: true, Adopted: true,
			Handled: []Answer{{Request: Request{v1alpha1.ControlPause, "v2"}}},
		},
		Served: true, IsCurrent: true, ReplacedAt: at(5), DrainedAt: at(6), AwakeUntil: at(11),
		Reserve: Reserve{Pods: map[string]int32{"default": 4}, Until: at(7)},
		Refusal: Refusal{Count: 3, RetryAt: at(8), Message: "it has pollers"},
	}
	golden, err := os.ReadFile("testdata/progress.json")
	require.NoError(t, err)
	read, err := DecodeProgress(string(golden))
	require.NoError(t, err)
	require.Equal(t, progress, read)
	require.JSONEq(t, strings.Replace(string(golden), `"attempt": {`, `"attempt": {"phase": "Failed",`, 1), read.Encode())
}

func TestLaterFieldsKeepTheirNames(t *testing.T) {
	progress := Progress{
		Attempt: Attempt{Phase: Failed, Replaces: "v1", Undo: true}, Replacing: true,
		Manager: Manager{
			Handled:    []Answer{{Request: Request{v1alpha1.ControlPause, "v2"}, Refusal: "no", At: epoch}},
			Connection: &Connection{"temporal", v1alpha1.WorkerConnectionSpec{Address: "temporal.example.com:7233"}},
		},
	}
	require.JSONEq(t, `{
		"attempt": {"phase": "Failed", "replaces": "v1", "undo": true},
		"replacing": true,
		"custody": {
			"handled": [{"control": "neaptide.dev/pause", "buildID": "v2", "refusal": "no", "at": "2026-03-01T12:00:00Z"}],
			"connection": {"name": "temporal", "spec": {"address": "temporal.example.com:7233"}}
		}
	}`, progress.Encode())
}

func TestProgressWithoutAPhaseGetsTheOneThatItImplies(t *testing.T) {
	for text, want := range map[string]Phase{
		``:                               Preparing,
		`{"served":true}`:                Preparing,
		`{"attempt":{"stepPercent":25}}`: Ramping,
		`{"isCurrent":true}`:             Promoted,
		`{"attempt":{"stepPercent":25,"failure":{"reason":"Aborted"}}}`: Failed,
		`{"attempt":{"stepPercent":25,"phase":"Promoting"}}`:            Promoting,
	} {
		progress, err := DecodeProgress(text)
		require.NoError(t, err)
		require.Equal(t, want, progress.Attempt.Phase, text)
	}
}

func TestDamagedProgressIsAnError(t *testing.T) {
	for _, text := range []string{`{`, `[]`, `{"isCurrent":true,"drainedAt":"noon"}`} {
		progress, err := DecodeProgress(text)
		require.Error(t, err, text)
		require.Zero(t, progress)
	}
}
