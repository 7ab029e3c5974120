package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestRollbackLastsUntilARetry(t *testing.T) {
	w := watched(t)
	require.Equal(t, "v1", w.plan.Report.LastGood)
	require.True(t, w.control(v1alpha1.ControlRollback, "v1").Accepted)
	w.run(time.Hour)
	w.requireReport(Stalled, v1alpha1.ReasonRolledBack)
	require.Equal(t, "v1", w.Routing.Current)
	require.True(t, w.control(v1alpha1.ControlRollback, w.plan.Report.LastGood).Accepted, "it can be asked again")
	require.Len(t, w.routes, 1)

	require.True(t, w.control(v1alpha1.ControlRetry, "v2").Accepted)
	w.requireReport(Ready, v1alpha1.ReasonLive)
	require.NotNil(t, w.plan.Report.Watch)
}

func TestRollbackGoesAheadWithoutPodsAndUnderAnObstacle(t *testing.T) {
	w := watched(t)
	w.room, w.Obstacle = 0, Obstacle{Cause: Because(v1alpha1.ReasonInvalidSpec, "no"), Stalls: true}
	require.True(t, w.control(v1alpha1.ControlRollback, "v1").Accepted)
	require.False(t, w.control(v1alpha1.ControlRetry, "v2").Accepted)
	w.run(time.Minute)
	require.Equal(t, "v1", w.Routing.Current)
}

func TestMoveSaysToWaitForARollbackThatIsUnderWay(t *testing.T) {
	w := watched(t)
	w.room = 0
	w.control(v1alpha1.ControlRollback, "v1")
	require.Contains(t, w.control(v1alpha1.ControlMove, `{"from":"v2","to":"v1"}`).Message, "still being rolled back")
}

func TestRollbackOutlastsANewTarget(t *testing.T) {
	w := watched(t)
	w.room = 0
	w.control(v1alpha1.ControlRollback, "v1")
	w.apply("v3")
	w.run(time.Minute)
	require.Equal(t, "v1", w.Routing.Current)
}

func TestRollbackInMidRampCanSkipCurrent(t *testing.T) {
	w := watched(t)
	ramp(50)(&w.spec)
	w.deploy("v3")
	require.Equal(t, "v2", w.plan.Report.LastGood)
	require.True(t, w.control(v1alpha1.ControlRollback, "v1").Accepted)
	require.Equal(t, []string{"v1", ""}, []string{w.Routing.Current, w.Routing.Ramping})
	require.Contains(t, w.control(v1alpha1.ControlRollback, "v2").Message, "was rolled back itself")
}

func TestRollbackIsRefusedWhereItCannotWork(t *testing.T) {
	w := watched(t)
	require.Contains(t, w.control(v1alpha1.ControlRollback, "v9").Message, "there is no build")
	require.Contains(t, w.control(v1alpha1.ControlRollback, "v2").Message, "is the target")
	w.Routing.Manager = "on-call"
	require.Contains(t, w.control(v1alpha1.ControlRollback, "v1").Message, "Reclaim")
	require.Empty(t, w.routes)
}

func TestBuildThatWasRolledBackNeverReturnsByTheFastPath(t *testing.T) {
	w := watched(t)
	w.control(v1alpha1.ControlRollback, "v1")
	w.deploy("v1")
	require.Empty(t, w.plan.Report.LastGood)
	ramp(50)(&w.spec)
	w.deploy("v2")
	require.Equal(t, []string{"v1", "v2"}, []string{w.Routing.Current, w.Routing.Ramping})
}

func TestHistoryTellsWhatBecameOfEachBuild(t *testing.T) {
	w := newWorld(t, ramp(10, 50))
	w.deploy("v2")
	w.ChangeCause = "faster mail"
	w.deploy("v3")
	w.run(5 * time.Minute)
	w.control(v1alpha1.ControlRollback, "v1")
	w.room = 0
	w.deploy("v4")
	w.control(v1alpha1.ControlAbort, "v4")
	var story []string
	for _, e := range w.plan.Report.History {
		reason, _, _ := strings.Cut(e.Evidence, ":")
		story = append(story, fmt.Sprint(e.BuildID, "|", e.Outcome, "|", e.Steps, "|", e.ChangeCause, "|", reason))
	}
	require.Equal(t, []string{"v4|Failed|[]|faster mail|Aborted", "v3|RolledBack|[10 50 100]|faster mail|RolledBack", "v2|Superseded|[10]||", "v1|Promoted|[]||"}, story)
}

func TestHistoryIsBounded(t *testing.T) {
	w := newWorld(t)
	w.ChangeCause = strings.Repeat("é", 100_000)
	for i := range 30 {
		w.deploy(fmt.Sprint("b", i))
	}
	require.Len(t, w.plan.Report.History, historyLength)
	require.Less(t, len(w.Builds[0].Progress.Encode()), 16<<10)
}

func TestBuildThatWasRolledBackIsNotKeptForGoingBack(t *testing.T) {
	w := watched(t, func(s *v1alpha1.WorkerRolloutSpec) {
		s.Sunset.Keep, s.Sunset.ScaledownDelay, s.Scaling.MinReplicas = 1, v1alpha1.NewDuration(time.Hour), 1
	})
	w.control(v1alpha1.ControlRollback, "v1")
	w.deploy("v1")
	w.demand["v2"] = 0
	w.drain("v2")
	w.run(2 * time.Minute)
	require.Nil(t, w.build("v2"))
}
