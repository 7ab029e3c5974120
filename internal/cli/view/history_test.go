package view

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestHistoryShowsEachAttemptAsText(t *testing.T) {
	at := func(minute int) metav1.Time { return metav1.Date(2026, 3, 1, 12, minute, 0, 0, time.UTC) }
	r := &stored.WorkerRollout{}
	r.Status.CurrentBuildID, r.Status.Versions = "v1", []v1alpha1.VersionStatus{{BuildID: "v1"}}
	r.Status.History = []v1alpha1.HistoryEntry{
		{
			BuildID: "v2", StartedAt: at(10), EndedAt: new(at(15)), Outcome: v1alpha1.OutcomeRolledBack, Images: []string{"worker:v2"},
			ChangeCause: "red\x1b[31m", Steps: []int32{10, 50}, Evidence: "ActivitiesFailing: 35 of 35", MovedTo: "v1",
		},
		{BuildID: "v1", StartedAt: at(0), EndedAt: new(at(1)), Outcome: v1alpha1.OutcomePromoted},
	}
	require.Equal(t, `2026-03-01 12:10:00  v2  RolledBack after 5m0s, now deleted
  image     worker:v2
  cause     red [31m
  steps     10%, 50%
  evidence  ActivitiesFailing: 35 of 35
  moved to  v1
2026-03-01 12:00:00  v1  Promoted after 1m0s, now Current
`, Terminal{Width: 80}.History(time.UTC, r))
}
