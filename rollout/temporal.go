package rollout

import (
	"context"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// Dial returns a client for one Temporal namespace. It is called in every pass, and must be cheap.
type Dial func(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (Temporal, error)

// Temporal is what the loop reads and changes in one Temporal namespace. An
// error with a method Reason() string gives its reason to the Ready condition.
type Temporal interface {
	// ReadDeployment returns the zero value for a deployment that Temporal does not know.
	ReadDeployment(ctx context.Context, name string) (Deployment, error)
	// ReadRecord asks a version itself, where ReadDeployment has the deployment's summary of it.
	ReadRecord(ctx context.Context, deploymentName, buildID string) (plan.Version, error)
	// ReadService compares two builds' queues. currentBuildID may be empty.
	ReadService(ctx context.Context, deploymentName, currentBuildID, targetBuildID string) (plan.Service, error)
	ReadWork(ctx context.Context, deploymentName, buildID string) (plan.Work, error)
	ReadHealth(ctx context.Context, deploymentName string, routing plan.Routing, taskQueues []string) (plan.Health, error)

	ReadGate(ctx context.Context, workflowID string) (plan.GateState, error)
	// StartGate succeeds if the run exists already.
	StartGate(ctx context.Context, gate Gate) error

	// SetManager returns the new conflict token. An empty manager releases the identity.
	SetManager(ctx context.Context, change Change, manager string) ([]byte, error)
	SetRoute(ctx context.Context, change Change, route plan.Route) ([]byte, error)
	// DeleteVersion and DeleteDeployment succeed if there is nothing to delete.
	DeleteVersion(ctx context.Context, change Change, buildID string, skipDrainage bool) error
	DeleteDeployment(ctx context.Context, change Change) error
}

// Deployment is a Temporal worker deployment.
type Deployment struct {
	Exists        bool
	Routing       plan.Routing
	Versions      map[string]plan.Version // by build ID
	ConflictToken []byte
}

// Change says who changes which worker deployment, having seen what state.
type Change struct {
	DeploymentName string
	Identity       string
	ConflictToken  []byte
}

// Gate is a run of a gate to start.
type Gate struct {
	plan.GateRun
	DeploymentName, BuildID, Identity string
	WorkflowType                      string
	Timeout                           time.Duration
	// Input is nil for a workflow without arguments.
	Input       []byte
	Encoding    v1alpha1.Encoding
	MessageType string
}
