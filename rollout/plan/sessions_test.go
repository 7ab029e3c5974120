package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// A Go worker with sessions also registers this queue, whose name its user never writes.
var mailSessions = temporal.SessionQueueOf(mail.Name)

func TestSessionsBelongToThePoolThatListsTheirQueue(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) {
		s.Pools = []v1alpha1.Pool{{Name: "flows", TaskQueues: []string{jobs.Name}}, {Name: "mail", TaskQueues: []string{mail.Name}}}
	})
	w.polled = append(w.polled, mailSessions)
	w.deploy("v2")
	require.Equal(t, "v2", w.Routing.Current)
}

func TestSessionsAreIgnoredWithTheirQueue(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.IgnoredTaskQueues = []string{mail.Name} })
	w.polled = []temporal.QueueID{jobs}
	w.editService = func(s *Service) { s.CurrentQueues = append(s.CurrentQueues, mailSessions) }
	w.deploy("v2")
	require.Equal(t, "v2", w.Routing.Current)
}

func TestSessionsAreTakenOverWithTheirQueue(t *testing.T) {
	w := newWorld(t, func(s *v1alpha1.WorkerRolloutSpec) { s.TakeOverTaskQueues = []string{mail.Name} })
	w.polled = append(w.polled, mailSessions)
	w.editService = func(s *Service) {
		s.Owners = map[temporal.QueueID]string{mail: "production/orders", mailSessions: "production/orders"}
	}
	w.deploy("v2")
	require.Equal(t, "v2", w.Routing.Current)
}

func TestFirstBuildWithSessionsRampsAgainstASleepingFleet(t *testing.T) {
	for name, fleet := range map[string]func(*Service){
		"that has completed workflows": func(s *Service) { s.ServedBefore = []string{jobs.Name, mail.Name} },
		"that a ScaledObject wakes":    wakesUnversioned,
	} {
		t.Run(name, func(t *testing.T) {
			w := beforeVersioning(t, fleet, ramp(10))
			w.polled = append(w.polled, mailSessions)
			w.deploy("v2")
			require.Equal(t, "v2", w.Routing.Ramping)
		})
	}
}
