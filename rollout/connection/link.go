// Package connection reaches Temporal for a rollout, and reports whether each WorkerConnection works.
package connection

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/status"
)

// Temporal is what the loop reads and changes in one Temporal namespace. Package frontend explains each call.
type Temporal interface {
	DescribeDeployment(ctx context.Context, name string) (temporal.Deployment, error)
	DescribeVersion(ctx context.Context, deploymentName, buildID string, detail temporal.Detail) (temporal.Version, error)
	DescribeQueue(ctx context.Context, id temporal.QueueID, detail temporal.Detail) (temporal.Queue, error)
	ListHeartbeats(ctx context.Context, deploymentName string) ([]temporal.Heartbeat, error)
	CountPinnedWorkflows(ctx context.Context, deploymentName, buildID string) (int64, error)
	CountOutcomes(ctx context.Context, cohort temporal.Cohort) (temporal.Outcomes, error)
	CountStuck(ctx context.Context, deploymentName string, taskQueues []string) (map[string]int64, error)
	FindRetries(ctx context.Context, cohort temporal.Cohort, activityQueues []string) (temporal.Retries, error)
	ListPinned(ctx context.Context, cohort temporal.Cohort) ([]temporal.Run, error)
	ListMoved(ctx context.Context, moved temporal.Moved, page []byte) (temporal.MovedPage, error)
	SetOverride(ctx context.Context, change temporal.Change, override temporal.Override) error
	DescribeWork(ctx context.Context, workflowID string) (temporal.WorkflowWork, error)
	RunState(ctx context.Context, workflowID string) (temporal.RunState, error)

	StartPinned(ctx context.Context, workflow temporal.PinnedWorkflow) error
	SetManager(ctx context.Context, change temporal.Change, manager string) ([]byte, error)
	SetRoute(ctx context.Context, change temporal.Change, route temporal.Route) ([]byte, error)
	DeleteVersion(ctx context.Context, change temporal.Change, buildID string, skipDrainage bool) error
	DeleteDeployment(ctx context.Context, change temporal.Change) error
}

// Dial returns a client for one Temporal namespace. It is called in every pass, and must be cheap.
type Dial func(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (Temporal, error)

// Link is a rollout's way to Temporal for one pass.
type Link struct {
	// Connection is the one to give to workers: the spec's, unless that fails and another has worked before. It is nil if there is none.
	Connection *v1alpha1.WorkerConnection
	// Obstacle says why that is not the spec's.
	Obstacle plan.Cause

	// Unread says why Temporal gave no answer. Temporal and Deployment are then zero.
	Unread     plan.Cause
	Temporal   Temporal
	Deployment temporal.Deployment
}

// Open reads a rollout's worker deployment. If the spec's connection fails, it tries the last one that
// worked, which may be nil. So a typing error restarts no worker, and cannot keep a bad build in its ramp.
func Open(ctx context.Context, cache client.Reader, dial Dial, r *v1alpha1.WorkerRollout, last *plan.Connection) Link {
	named, trouble := Find(ctx, cache, r)
	link := Link{Obstacle: trouble, Unread: trouble}
	if named != nil {
		link = try(ctx, dial, r, named)
	}
	if !link.Unread.IsSet() || last == nil || (named != nil && named.Name == last.Name && reflect.DeepEqual(named.Spec, last.Spec)) {
		return link
	}
	fallback := try(ctx, dial, r, &v1alpha1.WorkerConnection{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: last.Name}, Spec: last.Spec})
	if fallback.Obstacle = link.Unread; fallback.Unread.IsSet() {
		fallback.Unread = link.Unread
	}
	return fallback
}

// Find returns the connection that a rollout names, or why there is none to use.
func Find(ctx context.Context, cache client.Reader, r *v1alpha1.WorkerRollout) (*v1alpha1.WorkerConnection, plan.Cause) {
	var found stored.WorkerConnection
	name := r.Spec.Temporal.Connection
	switch err := cache.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: name}, &found); {
	case apierrors.IsNotFound(err):
		return nil, plan.Because(v1alpha1.ReasonConnectionNotFound,
			"There is no WorkerConnection %q in namespace %s. Create it, or correct spec.temporal.connection", name, r.Namespace)
	case err != nil:
		return nil, plan.Because(v1alpha1.ReasonReconcileFailed, "Cannot read WorkerConnection %s: %v", name, err)
	case found.Unreadable != nil:
		return nil, plan.Because(v1alpha1.ReasonInvalidSpec, "WorkerConnection %s: %v", name, found.Unreadable)
	}
	return &found.WorkerConnection, plan.Cause{}
}

func try(ctx context.Context, dial Dial, r *v1alpha1.WorkerRollout, connection *v1alpha1.WorkerConnection) Link {
	link := Link{Connection: connection}
	var err error
	if link.Temporal, err = dial(ctx, connection, r.Spec.Temporal.Namespace); err == nil {
		link.Deployment, err = link.Temporal.DescribeDeployment(ctx, r.DeploymentName())
	}
	if err != nil {
		return Link{Connection: connection, Unread: status.CauseOf(err)}
	}
	return link
}
