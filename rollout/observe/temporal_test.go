package observe

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

var jobs = temporal.QueueID{Name: "jobs", Type: temporal.Workflow}

// fakeTemporal knows builds v1 and v2. A call that it does not define panics.
type fakeTemporal struct {
	connection.Temporal
	notFound      string
	pollers       []temporal.Poller
	heartbeatsErr error
}

func (f fakeTemporal) reader() temporalReader { return temporalReader{f, "orders"} }

func (f fakeTemporal) DescribeVersion(_ context.Context, _, buildID string, _ temporal.Detail) (temporal.Version, error) {
	if buildID == f.notFound {
		return temporal.Version{Status: temporal.NotRegistered}, nil
	}
	return temporal.Version{Status: temporal.Inactive, Queues: map[temporal.QueueID]temporal.Stats{jobs: {}}}, nil
}

func (f fakeTemporal) DescribeQueue(context.Context, temporal.QueueID, temporal.Detail) (temporal.Queue, error) {
	return temporal.Queue{Pollers: f.pollers}, nil
}

func (f fakeTemporal) ListHeartbeats(context.Context, string) ([]temporal.Heartbeat, error) {
	if f.heartbeatsErr != nil {
		return nil, f.heartbeatsErr
	}
	return []temporal.Heartbeat{{BuildID: "v1"}, {BuildID: "v2"}}, nil
}

func TestVersionThatIsNotFoundIsAnErrorAndNotNoQueues(t *testing.T) {
	for _, buildID := range []string{"v1", "v2"} {
		_, err := fakeTemporal{notFound: buildID}.reader().service(t.Context(), "v1", "v2")
		require.ErrorContains(t, err, "build "+buildID)
	}
}

// onlyCounts panics at any other call.
type onlyCounts struct {
	connection.Temporal
	pinned int64
}

func (c onlyCounts) CountPinnedWorkflows(context.Context, string, string) (int64, error) {
	return c.pinned, nil
}

func TestWorkOfABuildWithNoRecordIsOnlyItsPinnedWorkflows(t *testing.T) {
	for _, pinned := range []int64{0, 3} {
		work, err := temporalReader{onlyCounts{pinned: pinned}, "orders"}.work(t.Context(), "v1", temporal.Version{Status: temporal.NotRegistered})
		require.NoError(t, err)
		require.Equal(t, pinned, work.PinnedWorkflows)
	}
}

func TestServiceHasOnlyTheTargetsWorkersAndUnversionedOnes(t *testing.T) {
	target, unversioned := temporal.Poller{DeploymentName: "orders", BuildID: "v2"}, temporal.Poller{Identity: "legacy"}
	f := fakeTemporal{pollers: []temporal.Poller{target, unversioned, {DeploymentName: "orders", BuildID: "v1"}, {DeploymentName: "other", BuildID: "v2"}}}
	service, err := f.reader().service(t.Context(), "v1", "v2")
	require.NoError(t, err)
	require.Equal(t, plan.Service{
		CurrentQueues: []temporal.QueueID{jobs}, TargetQueues: []temporal.QueueID{jobs},
		Pollers: []plan.Poller{{Poller: target, Queue: jobs}, {Poller: unversioned, Queue: jobs}}, Heartbeats: []temporal.Heartbeat{{BuildID: "v2"}},
		Owners: map[temporal.QueueID]string{},
	}, service)
}

func TestServiceNeedsNoHeartbeatsOnlyWhereTheServerKeepsNone(t *testing.T) {
	_, err := fakeTemporal{heartbeatsErr: temporal.ErrUnsupported}.reader().service(t.Context(), "", "v2")
	require.NoError(t, err)
	_, err = fakeTemporal{heartbeatsErr: context.DeadlineExceeded}.reader().service(t.Context(), "", "v2")
	require.ErrorIs(t, err, context.DeadlineExceeded)
}
