package evidence

import (
	"errors"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

const interval = 5 * time.Second

var (
	epoch          = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	jobs           = temporal.QueueID{Name: "jobs", Type: temporal.Activity}
	errRefused     = errors.New("refused")
	errUnreachable = temporal.Errorf(temporal.Unreachable, "no answer")

	quiet = temporal.Stats{}
	busy  = temporal.Stats{AddRate: 1, DispatchRate: 1}
)

// at returns a time in seconds since sampling began.
func at(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

// read is one read that ends at a given second.
type read func(Sample) Sample

func fold(reads ...read) Sample {
	s := New(epoch, temporal.Subject{DeploymentName: "orders", BuildID: "v1"})
	for _, r := range reads {
		s = r(s)
	}
	return s
}

func record(second int, r VersionRead) read {
	return func(s Sample) Sample { return s.WithVersion(at(second), interval, r) }
}

// backlog reads a Current version that is an hour old, and the pollers of its one queue.
func backlog(second int, stats temporal.Stats, pollers ...temporal.Poller) read {
	version := temporal.Version{Status: temporal.Current, CreatedAt: at(-3600), Queues: map[temporal.QueueID]temporal.Stats{jobs: stats}}
	return func(s Sample) Sample {
		return record(second, VersionRead{Version: version})(s).WithPollers(map[temporal.QueueID]QueueRead{jobs: {Queue: temporal.Queue{Pollers: pollers}}})
	}
}

func backlogFails(err error) read { return record(0, VersionRead{Err: err}) }

func list(second int, heartbeats ...temporal.Heartbeat) read {
	return func(s Sample) Sample {
		return s.WithHeartbeats(at(second), interval, HeartbeatsRead{Began: at(second), Heartbeats: heartbeats})
	}
}

func listFails(second int, err error) read {
	return func(s Sample) Sample {
		return s.WithHeartbeats(at(second), interval, HeartbeatsRead{Began: at(second), Err: err})
	}
}

// sent is the heartbeat of one worker, dated by its own clock.
func sent(second int) temporal.Heartbeat {
	return temporal.Heartbeat{
		Origin: temporal.Origin{Identity: "1@host"}, Key: "w", BuildID: "v1", TaskQueue: jobs.Name,
		SentAt: at(second), Interval: time.Minute,
	}
}

func polled(second int) temporal.Poller {
	return temporal.Poller{Identity: "1@host", LastAccess: at(second), DeploymentName: "orders", BuildID: "v1"}
}

func activities(second int, running ...temporal.RunningActivity) read {
	return func(s Sample) Sample {
		return s.WithActivities(at(second), interval, ActivitySearch{Began: at(second), Running: running}, nil)
	}
}

func searchUnderWay(second int) read {
	return func(s Sample) Sample {
		return s.WithActivities(at(second), interval, ActivitySearch{Began: at(second), NextPage: []byte("more")}, nil)
	}
}
