package scaler

import (
	"context"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// Dial returns a client for a source. It is called before every round of reads,
// so that changed connections take effect, and must be cheap.
// kubeNamespace is that of the ScaledObject, where the source's connection lives.
type Dial func(ctx context.Context, kubeNamespace string, source temporal.Source) (Temporal, error)

// Temporal is what the scaler reads from one Temporal namespace. Each call
// takes its turn in the budget, with the priority of its context.
type Temporal interface {
	Capabilities(ctx context.Context) (temporal.Capabilities, error)
	DescribeDeployment(ctx context.Context, name string) (temporal.Deployment, error)
	// DescribeVersion reports a version that Temporal does not know as temporal.NotRegistered.
	DescribeVersion(ctx context.Context, deploymentName, buildID string, detail temporal.Detail) (temporal.Version, error)
	DescribeQueue(ctx context.Context, id temporal.QueueID, detail temporal.Detail) (temporal.Queue, error)
	ReadUnversionedStats(ctx context.Context, id temporal.QueueID) (temporal.Stats, error)
	// ListHeartbeats lists all workers if the name is empty. It returns temporal.ErrUnsupported on a server that keeps none.
	ListHeartbeats(ctx context.Context, deploymentName string) ([]temporal.Heartbeat, error)
	CountOpenWorkflows(ctx context.Context, subject temporal.Subject) (int64, error)
	CountPinnedWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error)
	// ListRunningActivities reads one page of the namespace's open workflows. nil is the first.
	ListRunningActivities(ctx context.Context, page []byte) (temporal.ActivityPage, error)
}
