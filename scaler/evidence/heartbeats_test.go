package evidence

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestWhichWorkersAreAlive(t *testing.T) {
	h, stopped, other := sent(0), sent(0), sent(0)
	stopped.Stopped, other.BuildID = true, "v2"
	fails := listFails(0, errRefused)
	// steady lists the worker's first heartbeat, or none, every 5 s.
	steady := func(from, to int, heartbeats ...temporal.Heartbeat) read {
		return func(s Sample) Sample {
			for second := from; second <= to; second += 5 {
				s = list(second, heartbeats...)(s)
			}
			return s
		}
	}
	for name, c := range map[string]struct {
		sample Sample
		alive  int
	}{
		"one missed heartbeat":                    {fold(steady(0, 130, h)), 1},
		"two":                                     {fold(steady(0, 135, h)), 0},
		"stopped":                                 {fold(list(0, h), list(5, stopped)), 0},
		"another build's":                         {fold(list(0, other)), 0},
		"dropped from the list":                   {fold(list(0, h), steady(5, 130)), 1},
		"after a long gap":                        {fold(list(0, h), steady(600, 670, h)), 1},
		"a gap excuses it for one heartbeat":      {fold(list(0, h), steady(600, 675, h)), 0},
		"a second gap is no excuse":               {fold(list(0, h), list(600, h), fails, list(700, h)), 0},
		"unless an outage has emptied the list":   {fold(list(0, h), list(600, h), fails, list(700)), 1},
		"a gap does not bring a dead one back":    {fold(steady(0, 135, h), fails, list(200, h)), 0},
		"a first list that comes late":            {fold(list(600, sent(590))), 1},
		"a new heartbeat from a clock far behind": {fold(list(0), list(5, sent(-3600))), 1},
	} {
		require.Len(t, c.sample.LiveWorkers(), c.alive, name)
	}
}

func TestHeartbeatIsDatedByTheListThatLackedIt(t *testing.T) {
	for name, c := range map[string]struct {
		sample Sample
		// It is known to be newer than the second before this one, and no more.
		second int
	}{
		"clocks agree":                    {fold(list(100), list(105, sent(103))), 103},
		"its clock is ahead":              {fold(list(100), list(105, sent(4000))), 105},
		"its clock is behind":             {fold(list(100), list(105, sent(-4000))), 100},
		"in a long gap":                   {fold(list(100), list(150, sent(149))), 105},
		"in the first list":               {fold(list(10, sent(8))), 0},
		"in the first list, and is older": {fold(list(10, sent(-20))), -20},
	} {
		w := c.sample.Workers[0]
		require.True(t, w.HeardAfter(at(c.second-1)), name)
		require.False(t, w.HeardAfter(at(c.second)), name)
	}
}

func TestFinishedTasksShowEvenIfAHeartbeatWasMissed(t *testing.T) {
	worked, idle := sent(120), sent(180)
	worked.Tasks, idle.Tasks = 3, 3
	require.Equal(t, at(120), fold(list(0, sent(0)), list(120, worked), list(180, idle)).Workers[0].LastWorked)
}

func TestServerWithoutHeartbeatsIsNotAnEmptyList(t *testing.T) {
	s := fold(backlog(0, quiet), listFails(0, fmt.Errorf("list workers: %w", temporal.ErrUnsupported)))
	require.True(t, s.Seen.Workers.Unsupported)
	require.NoError(t, s.Seen.Workers.Check(at(0), "workers"))
	require.False(t, list(5)(s).Seen.Workers.Unsupported, "the server was upgraded")
}

func TestPollersThatNoHeartbeatAccountsFor(t *testing.T) {
	other := polled(0)
	other.BuildID = "v2"
	running := temporal.RunningActivity{TaskQueue: jobs.Name, Identity: "1@host"}
	for name, c := range map[string]struct {
		sample Sample
		silent int
	}{
		"without heartbeats":          {fold(backlog(0, quiet, polled(0))), 1},
		"with them":                   {fold(backlog(0, quiet, polled(0)), list(0, sent(0))), 0},
		"another build's":             {fold(backlog(0, quiet, other)), 0},
		"dropped while idle":          {fold(backlog(0, quiet, polled(0)), activities(1), backlog(5, quiet)), 0},
		"dropped under work":          {fold(backlog(0, busy, polled(0)), backlog(5, busy), backlog(94, busy)), 1},
		"and has not returned":        {fold(backlog(0, busy, polled(0)), backlog(5, busy), activities(90), backlog(95, busy)), 0},
		"but runs an activity":        {fold(backlog(0, busy, polled(0)), backlog(5, busy), activities(590, running), backlog(600, quiet)), 1},
		"or may run one":              {fold(backlog(0, busy, polled(0)), backlog(5, busy), searchUnderWay(590), backlog(600, quiet)), 1},
		"and has returned":            {fold(backlog(0, busy, polled(0)), backlog(5, busy), backlog(10, busy, polled(9))), 1},
		"dropped long after its poll": {fold(backlog(0, busy, polled(-300)), backlog(5, busy), activities(6), backlog(10, busy)), 0},
		"and is not checked yet":      {fold(backlog(0, busy, polled(-300)), backlog(5, busy), backlog(10, busy)), 1},
	} {
		require.Len(t, c.sample.SilentPollers(c.sample.Queues[0]), c.silent, name)
		require.Equal(t, c.silent > 0, c.sample.NeedsOpenWorkflows(), name)
	}
}
