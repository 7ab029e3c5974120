package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

func TestBacklogsAreActedOnOnlyWhileCovered(t *testing.T) {
	slowRound := func(s Sample) Sample { return s.WithUnchangedBacklogs(at(10), at(40), interval) }
	for name, c := range map[string]struct {
		sample Sample
		now    int
		want   error
	}{
		"never read":                   {fold(), 0, ErrPending},
		"fresh":                        {fold(backlog(0, quiet)), 20, nil},
		"expired":                      {fold(backlog(0, quiet)), 21, ErrPending},
		"failed since":                 {fold(backlog(0, quiet), backlogFails(errRefused)), 1, errRefused},
		"read again":                   {fold(backlogFails(errRefused), backlog(5, quiet)), 5, nil},
		"a slow round lasts longer":    {fold(backlog(0, quiet), slowRound), 120, nil},
		"a slow round expires as well": {fold(backlog(0, quiet), slowRound), 121, ErrPending},
	} {
		require.ErrorIs(t, c.sample.Seen.Backlogs.Check(at(c.now), "backlog"), c.want, name)
	}
}

func TestTimeThatWasNotSeenCountsAsADispatch(t *testing.T) {
	var never time.Time
	for name, c := range map[string]struct {
		sample          Sample
		dispatch, surge time.Time
	}{
		"quiet":                      {fold(backlog(0, quiet), backlog(5, quiet)), never, never},
		"work begins":                {fold(backlog(0, quiet), backlog(5, busy)), at(5), at(5)},
		"work goes on":               {fold(backlog(0, busy), backlog(5, busy)), at(5), at(0)},
		"tasks wait":                 {fold(backlog(0, busy), backlog(5, temporal.Stats{BacklogAge: time.Second})), at(5), at(5)},
		"a failed read":              {fold(backlog(0, quiet), backlogFails(errRefused), backlog(10, quiet)), at(10), at(10)},
		"a failure before the first": {fold(backlogFails(errRefused), backlog(10, quiet)), never, never},
		"a short gap with a worker":  {fold(backlog(0, quiet, polled(0)), backlog(25, quiet)), never, never},
		"a long gap with a worker":   {fold(backlog(0, quiet, polled(0)), backlog(26, quiet)), at(26), at(26)},
		"a long gap with none":       {fold(backlog(0, quiet), backlog(600, quiet)), never, never},
	} {
		require.Equal(t, c.dispatch, c.sample.Queues[0].LastDispatch, name)
		require.Equal(t, c.surge, c.sample.Queues[0].LastSurge, name)
	}
}

func TestOutageCanHideWorkers(t *testing.T) {
	down := backlogFails(errUnreachable)
	for name, c := range map[string]struct {
		sample Sample
		awaits bool
	}{
		"at the start":                     {fold(down, backlog(60, quiet), list(60)), true},
		"under work":                       {fold(backlog(0, busy), down, backlog(60, quiet), list(134)), true},
		"until each has had time":          {fold(backlog(0, busy), down, backlog(60, quiet), list(135)), false},
		"asleep":                           {fold(backlog(0, quiet), down, backlog(60, quiet), list(60)), false},
		"a refusal is no outage":           {fold(backlog(0, busy), backlogFails(errRefused), backlog(60, quiet), list(60)), false},
		"a refusal at the end of one":      {fold(backlog(0, busy), down, backlogFails(errRefused), backlog(60, quiet), list(60)), true},
		"a second, short one adds no wait": {fold(down, backlog(0, quiet), down, backlog(30, quiet), list(75)), false},
		"a second, long one does":          {fold(down, backlog(0, quiet), down, backlog(31, quiet), list(75)), true},
	} {
		require.Equal(t, c.awaits, c.sample.AwaitsWorkersAfterOutage(), name)
	}
}

func TestVersionRemembersItsPast(t *testing.T) {
	status := func(s temporal.Status) read { return record(5, VersionRead{Version: temporal.Version{Status: s}}) }
	drainedOn := func(release string, wasCurrent bool) read {
		return record(5, VersionRead{Version: temporal.Version{Status: temporal.Drained}, Deployment: &DeploymentRead{
			Capabilities: temporal.CapabilitiesOf(release),
			Deployment: temporal.Deployment{
				Routing:  temporal.Routing{Current: "v2"},
				Versions: map[string]temporal.Version{"v1": {WasCurrent: wasCurrent}, "v2": {CreatedAt: at(-60)}},
			},
		}})
	}
	for name, c := range map[string]struct {
		sample Sample
		want   Version
	}{
		"never registered": {fold(status(temporal.NotRegistered)), Version{Status: temporal.NotRegistered}},
		"deleted": {
			fold(backlog(0, quiet), status(temporal.NotRegistered), status(temporal.NotRegistered)),
			Version{Status: temporal.NotRegistered, Deleted: true, WasCurrent: true},
		},
		"was Current":            {fold(drainedOn("1.31.0", true)), Version{Status: temporal.Drained, CurrentCreatedAt: at(-60), WasCurrent: true}},
		"was not":                {fold(drainedOn("1.31.0", false)), Version{Status: temporal.Drained, CurrentCreatedAt: at(-60)}},
		"the server cannot tell": {fold(drainedOn("1.29.1", false)), Version{Status: temporal.Drained, CurrentCreatedAt: at(-60), WasCurrentUnsupported: true}},
		"but we saw it":          {fold(backlog(0, quiet), drainedOn("1.29.1", false)), Version{Status: temporal.Drained, CurrentCreatedAt: at(-60), WasCurrent: true}},
	} {
		require.Equal(t, c.want, c.sample.Version, name)
	}
}

func TestEarlierSampleIsNotEdited(t *testing.T) {
	reads := []read{backlog(0, busy, polled(0)), list(0, sent(0))}
	before := fold(reads...)
	list(100, sent(90))(backlog(100, quiet)(before))
	require.Equal(t, fold(reads...), before)
}
