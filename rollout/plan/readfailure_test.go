package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestFailedReadsDoNotCountTowardTheDeadline(t *testing.T) {
	w := newWorld(t, gated)
	w.serviceErr = errDown
	w.apply("v2")
	w.run(11 * time.Minute)
	w.requireReport(Progressing, v1alpha1.ReasonReadFailed)

	w.serviceErr = nil
	w.run(5 * time.Second)
	w.requireReport(Progressing, v1alpha1.ReasonWaitingForGate)
}

func TestFailedReadDoesNotShrinkAWarmingTarget(t *testing.T) {
	w := newWorld(t)
	w.demand["v1"], w.room = 10, 6
	w.deploy("v2")
	require.EqualValues(t, 10, w.replicas("v2"))

	w.serviceErr = errDown
	w.run(30 * time.Second)
	require.EqualValues(t, 10, w.replicas("v2"))
}
