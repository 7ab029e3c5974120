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
