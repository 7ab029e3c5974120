package scaler

import (
	"context"
	"errors"
	"time"

	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// ErrUnreachable matches the failures of a call that got no answer. The server may be restarting.
var ErrUnreachable = errors.New("no answer from Temporal")

// Dial returns a client for a source. It is called before every round of reads,
// so that changed connections take effect, and must be cheap.
// kubeNamespace is where the source's connection lives.
type Dial func(ctx context.Context, kubeNamespace string, source trigger.Source) (Temporal, error)

// Temporal is what the scaler reads from one Temporal namespace. Each call
// takes its turn in the budget, with the priority of its context.
type Temporal interface {
	// ReadVersion reports a version that Temporal does not know as policy.NotRegistered.
	ReadVersion(ctx context.Context, deploymentName, buildID string) (VersionReport, error)
	ReadLineage(ctx context.Context, deploymentName string) (Lineage, error)
	ReadQueue(ctx context.Context, id policy.QueueID) (QueueReport, error)
	// ListHeartbeats returns none on a server that keeps no heartbeats.
	ListHeartbeats(ctx context.Context, deploymentName string) ([]Heartbeat, error)
	CountOpenWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error)
	CountPinnedWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error)
}

// VersionReport is Temporal's record of one version.
type VersionReport struct {
	Status    policy.Status
	CreatedAt time.Time
	Queues    map[policy.QueueID]policy.Stats
}

// Lineage is what only a deployment says about its versions, and tells a new build from one that was rolled back.
type Lineage struct {
	// CurrentCreatedAt is zero if the deployment has no Current version.
	CurrentCreatedAt time.Time
	// EverCurrent holds build IDs. It is empty on server 1.29.
	EverCurrent []string
}

// QueueReport describes one queue across all versions.
type QueueReport struct {
	Sum     policy.Stats
	Pollers []VersionPoller
	// RoutedAt is when the queue's Current or Ramping version last changed.
	RoutedAt time.Time
}

// VersionPoller is a poller, and the version that it polls for.
type VersionPoller struct {
	policy.Poller
	DeploymentName, BuildID string
}

// Heartbeat is a worker's own report. Its times are on the worker's clock.
type Heartbeat struct {
	policy.Worker
	BuildID string
	// Tasks counts the tasks finished since the worker started, and NewTasks those since the heartbeat before.
	Tasks, NewTasks int64
}
