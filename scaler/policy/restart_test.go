package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// Workers with no free slot stop polling, so only their heartbeats show that they run.
func TestNewScalerDoesNotShrinkPodsThatAreTooFullToPoll(t *testing.T) {
	for name, read := range map[string]evidence.Coverage{"not read yet": {}, "failing": {Err: errDown}} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			s.Floor, s.WatchedSince, s.Seen.Workers = 1, s.now, read
			s.pollers(5, 2*time.Minute)
			d, err := s.decide()
			require.True(t, err != nil || d.Pods >= 5, "five pods may be busy, and the answer is %+v", d)
		})
	}
}

func TestNewScalerAddsNoPodForOneThatHasGone(t *testing.T) {
	for name, lingering := range map[string]func(*scene){
		"pollers":    func(s *scene) { s.pollers(3, time.Second); s.OpenWorkflows = 1 },
		"heartbeats": func(s *scene) { s.pods(3, 0, 10); s.jobs().LastDispatch = s.now },
		"heartbeats that are unknown": func(s *scene) {
			s.pollers(3, time.Second)
			s.Floor, s.Seen.Workers = 1, evidence.Coverage{Err: errDown}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			lingering(s)
			s.Pool = evidence.Pool{State: evidence.PoolRead, Replicas: 2, Pods: []evidence.Pod{{Name: podName(0), Ready: true}, {Name: podName(1), Ready: true}}}
			require.EqualValues(t, 2, s.wanted(t))
		})
	}
}
