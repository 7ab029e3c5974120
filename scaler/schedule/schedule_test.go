package schedule

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

var (
	now     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	jobs    = temporal.QueueID{Name: "jobs", Type: temporal.Activity}
	errDown = errors.New("the read failed")
	oneTask = temporal.Stats{Backlog: 1}
)

// scene is a round that has read one quiet queue, and a drained version of it that was read 5 s ago.
type scene struct {
	Subject
	round    Round
	rerouted bool
}

func given(changes ...func(*scene)) *scene {
	s := &scene{round: NewRound()}
	s.Version.Status, s.Retired, s.Queues = temporal.Drained, true, []evidence.Queue{{QueueID: jobs}}
	s.Seen.Workers = evidence.Coverage{From: now.Add(-time.Hour), Until: now.Add(-time.Minute)}
	readAgo(5 * time.Second)(s)
	sum(temporal.Stats{})(s)
	for _, change := range changes {
		change(s)
	}
	return s
}

func readAgo(d time.Duration) func(*scene) {
	return func(s *scene) { s.Seen.Version.Until, s.Seen.Backlogs.Until = now.Add(-d), now.Add(-d) }
}

func sum(stats temporal.Stats) func(*scene) {
	return func(s *scene) { s.round.Queues[jobs] = evidence.QueueRead{Queue: temporal.Queue{Sum: stats}} }
}

func claimed(stats temporal.Stats) func(*scene) {
	return func(s *scene) {
		s.round.Claim(temporal.Version{Queues: map[temporal.QueueID]temporal.Stats{jobs: stats}})
	}
}

func status(status temporal.Status) func(*scene) {
	return func(s *scene) { s.Version.Status = status }
}

func unread(s *scene)    { s.Sample, s.ReadDue = evidence.Sample{}, true }
func queueless(s *scene) { s.Queues = nil }
func working(s *scene)   { s.Queues[0].Stats = oneTask }

func TestWhatIsReadFirst(t *testing.T) {
	for name, c := range map[string]struct {
		scene    *scene
		priority budget.Priority
	}{
		"it has work":                {given(working, sum(oneTask)), budget.Routine},
		"it has a floor":             {given(func(s *scene) { s.WantsPods = true }), budget.Routine},
		"a read is due":              {given(func(s *scene) { s.ReadDue = true }), budget.Routine},
		"the routing has changed":    {given(func(s *scene) { s.rerouted = true }), budget.Routine},
		"its queue's sum is unknown": {given(func(s *scene) { s.round.Queues[jobs] = evidence.QueueRead{Err: errDown} }), budget.Routine},
		"Current is woken":           {given(status(temporal.Current), sum(oneTask)), budget.Urgent},
		"an unread old build, work":  {given(unread, sum(oneTask)), budget.Urgent},
	} {
		first, sleepers := c.scene.round.Split([]Subject{c.scene.Subject}, c.scene.rerouted)
		require.Len(t, first, 1, name)
		require.Empty(t, sleepers, name)
		require.Equal(t, c.priority, c.scene.round.FirstPriority(first[0]), name)
	}
}

func TestWhenASleeperIsRead(t *testing.T) {
	busy := temporal.Stats{Backlog: 9, BacklogAge: time.Second, AddRate: 9}
	for name, c := range map[string]struct {
		scene    *scene
		priority budget.Priority
		read     bool
	}{
		"all is quiet":             {given(), budget.Spare, false},
		"Current, and quiet":       {given(status(temporal.Current)), budget.Spare, false},
		"quiet for a minute":       {given(readAgo(time.Minute)), budget.Spare, true},
		"a task that nobody has":   {given(sum(busy.Plus(oneTask)), claimed(busy)), budget.Urgent, true},
		"an age that nobody has":   {given(sum(busy.Plus(temporal.Stats{BacklogAge: 4 * time.Second})), claimed(busy)), budget.Urgent, true},
		"a query that nobody has":  {given(sum(temporal.Stats{AddRate: 0.03})), budget.Urgent, true},
		"beside a busy version":    {given(sum(busy), claimed(busy)), budget.Spare, true},
		"beside one for a minute":  {given(sum(busy), claimed(busy), readAgo(time.Minute)), budget.Routine, true},
		"without queues":           {given(queueless), budget.Spare, true},
		"without queues, for 15 s": {given(queueless, readAgo(15*time.Second)), budget.Routine, true},
	} {
		first, sleepers := c.scene.round.Split([]Subject{c.scene.Subject}, false)
		require.Empty(t, first, name)
		priority, read := c.scene.round.SleeperPriority(now, sleepers[0])
		require.Equal(t, c.priority, priority, name)
		require.Equal(t, c.read, read, name)
	}
}

func TestOldBuildsWaitAfterAStart(t *testing.T) {
	s, target := given(unread), given(unread, func(s *scene) { s.Retired = false })
	first, old := SplitUnread([]Subject{s.Subject, target.Subject, given().Subject})
	require.Equal(t, []Subject{target.Subject}, first)
	require.Equal(t, []Subject{s.Subject}, old)

	first, sleepers := s.round.Split(old, true)
	require.Empty(t, append(first, sleepers...), "a sweep leaves them too")
	require.Equal(t, budget.Bulk, s.round.OldBuildPriority())
	require.Equal(t, budget.Urgent, given(sum(oneTask)).round.OldBuildPriority())
}

func TestChangeOfRouting(t *testing.T) {
	for name, c := range map[string]struct {
		before  RoutedAt
		err     error
		changed bool
		after   time.Time
	}{
		"none":          {RoutedAt{jobs: now}, nil, false, now},
		"a new time":    {RoutedAt{jobs: now.Add(-time.Hour)}, nil, true, now},
		"a new queue":   {nil, nil, true, now},
		"a failed read": {RoutedAt{jobs: now.Add(-time.Hour)}, errDown, false, now.Add(-time.Hour)},
	} {
		round := NewRound()
		round.Queues[jobs] = evidence.QueueRead{Queue: temporal.Queue{RoutedAt: now}, Err: c.err}
		after, changed := round.Routing(c.before)
		require.Equal(t, c.changed, changed, name)
		require.Equal(t, RoutedAt{jobs: c.after}, after, name)
	}
}

func TestWhenWorkersAreRead(t *testing.T) {
	listedOnce := func(ago time.Duration) func(*scene) {
		return func(s *scene) { s.Seen.Workers = evidence.Coverage{From: now.Add(-ago), Until: now.Add(-ago)} }
	}
	neverListed := func(s *scene) { s.Seen.Workers = evidence.Coverage{} }
	counted := func(ago time.Duration, err error) func(*scene) {
		return func(s *scene) { s.Seen.OpenWorkflows = evidence.Coverage{Until: now.Add(-ago), Err: err} }
	}
	unknown := status(temporal.NotRegistered)
	type reads struct{ list, urgent, count bool }
	for name, c := range map[string]struct {
		scene *scene
		want  reads
	}{
		"unread":                     {given(unread), reads{}},
		"settled":                    {given(), reads{}},
		"never listed":               {given(neverListed), reads{list: true}},
		"never listed, with work":    {given(neverListed, working), reads{list: true, urgent: true}},
		"with work":                  {given(working), reads{list: true}},
		"too soon for a full list":   {given(listedOnce(74 * time.Second)), reads{}},
		"time for a full list":       {given(listedOnce(75 * time.Second)), reads{list: true}},
		"a poller without heartbeat": {given(func(s *scene) { s.Queues[0].Pollers = make([]evidence.Poller, 1) }), reads{list: true, count: true}},
		"not registered":             {given(unknown, counted(15*time.Second, nil)), reads{count: true}},
		"just counted":               {given(unknown, counted(14*time.Second, nil)), reads{}},
		"the count failed":           {given(unknown, counted(0, errDown)), reads{count: true}},
	} {
		s := c.scene.Sample
		require.Equal(t, c.want, reads{HeartbeatsDue(now, s), WakeAwaitsWorkers(s), CountDue(now, 5*time.Second, s)}, name)
	}
}
