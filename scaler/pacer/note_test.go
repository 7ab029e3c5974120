package pacer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

func backlog(pods int32, message string) scaler.Report {
	report := wants(pods)
	report.Decision.Reason, report.Decision.Message = policy.ReasonBacklog, message
	return report
}

func (s *shop) note() v1alpha1.ScalerAnswer {
	answer, _ := v1alpha1.ScalerAnswerOf(s.scaledObject().Annotations)
	return answer
}

func TestNoteFollowsTheAnswerAtABoundedPace(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.says(backlog(3, "15 tasks"))
		require.Zero(t, s.note())
		s.wait(noteDelay)
		first := s.note()
		require.Equal(t, "15 tasks", first.Message)

		s.takeCalls()
		for range 29 {
			s.says(backlog(3, "14 tasks"))
			s.wait(time.Second)
		}
		require.Empty(t, s.takeWrites())
		s.wait(time.Hour)
		require.Len(t, s.takeWrites(), 1)
		require.Equal(t, "14 tasks", s.note().Message)
		require.Equal(t, first.Since, s.note().Since)

		s.says(wants(0))
		require.Empty(t, s.scaledObject().Annotations)
	})
}

func TestOutageCostsASleepingPoolOneNoteAndABriefOneNone(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.scaleTo(0)
		s.edit(func(so *stored.ScaledObject) { so.Spec.Triggers = so.Spec.Triggers[1:] })
		s.says(fails(errDown))
		s.wait(20 * time.Second)
		s.says(wants(0))
		s.wait(time.Hour)
		require.Empty(t, s.takeWrites())

		s.says(fails(errDown))
		s.wait(time.Hour)
		require.Equal(t, errDown.Error(), s.note().Message)
		require.Len(t, s.takeCalls(), 5, "two passes, and the write")
	})
}

func TestPodsThatAnotherTriggerAddsAreSeen(t *testing.T) {
	withShop(t, func(t *testing.T, s *shop) {
		s.scaleTo(0)
		s.says(wants(0))
		s.scaleTo(3)
		s.wait(whileAwake)
		require.Len(t, s.shown().Pods, 3)
		require.Empty(t, s.takeWrites())
	})
}
