package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestMoveCountsThenMovesThenLetsGo(t *testing.T) {
	w := watched(t)
	runs := []temporal.Run{{WorkflowID: "a"}, {WorkflowID: "b"}}
	w.build("v1").Pinned, w.ToMove = Read[int64](2, nil), Read(runs, nil)
	require.Equal(t, "Open workflows that would move from build v1 to build v2: 2", w.control(v1alpha1.ControlMove, `{"from":"v1"}`).Message)
	require.Empty(t, w.plan.Builds[0].Overrides)

	require.True(t, w.control(v1alpha1.ControlMove, `{"from":"v1","apply":true}`).Accepted)
	require.Equal(t, []temporal.Override{{Run: runs[0], BuildID: "v2"}, {Run: runs[1], BuildID: "v2"}}, w.plan.Builds[0].Overrides)

	w.build("v1").Pinned, w.ToMove = Read[int64](0, nil), Read[[]temporal.Run](nil, nil)
	w.build("v2").Overridden = Read(Overridden{Arrived: runs[:1], NoneSince: w.now}, nil)
	w.run(time.Minute)
	require.Equal(t, &v1alpha1.MoveStatus{From: "v1", To: "v2", Done: true}, w.plan.Report.Move)
	require.Equal(t, "v2", w.plan.Report.History[1].MovedTo)
	require.Equal(t, []temporal.Override{{Run: runs[0]}}, w.plan.Builds[0].Overrides, "a scan just after the move proves nothing")

	w.build("v2").Overridden = Read(Overridden{NoneSince: w.now}, nil)
	w.run(time.Second)
	require.Zero(t, w.build("v2").Progress.MovedIn)
}

func TestMoveNamesTheWorkflowsThatItMustLeave(t *testing.T) {
	w := watched(t)
	w.build("v1").Pinned, w.ToMove = Read[int64](3, nil), Read[[]temporal.Run](nil, nil)
	w.control(v1alpha1.ControlMove, `{"from":"v1","apply":true}`)
	require.True(t, w.plan.Report.Move.Done)
	require.Contains(t, w.plan.Report.Move.Message, "left (3)")
}

func TestMoveIsRefusedWhereItCannotWork(t *testing.T) {
	w := watched(t)
	for value, want := range map[string]string{
		`v1`: "must be JSON", `{"from":"v9"}`: "no build", `{"from":"v2","to":"v1"}`: "still gets new workflows",
		`{"from":"v1","to":"v1"}`: "already", `{"from":"v1","to":"v9"}`: "to move to", `{"from":"v1"}`: "cannot be counted",
	} {
		answer := w.control(v1alpha1.ControlMove, value)
		require.False(t, answer.Accepted, value)
		require.Contains(t, answer.Message, want)
	}
}
