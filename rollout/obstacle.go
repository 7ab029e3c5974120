package rollout

import (
	"context"
	"errors"
	"fmt"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// Reasons for a pass that could not be completed. Temporal's errors bring their own.
const (
	reasonInvalidSpec         plan.Reason = "InvalidSpec"
	reasonDeploymentNameTaken plan.Reason = "DeploymentNameTaken"
	reasonConnectionNotFound  plan.Reason = "ConnectionNotFound"
	reasonKEDANotInstalled    plan.Reason = "KEDANotInstalled"
	reasonGateInputMissing    plan.Reason = "GateInputInvalid"
	reasonReconcileFailed     plan.Reason = "ReconcileFailed"
)

// errOutdated ends a pass whose snapshot has been overtaken. The next one starts afresh.
var errOutdated = errors.New("the snapshot is out of date")

// obstacle is a failure whose cause is known and lies outside Neaptide.
type obstacle struct {
	plan.Cause
	// stalls means that waiting will not help.
	stalls bool
}

func (o obstacle) Error() string { return o.Message }

func waitFor(reason plan.Reason, format string, args ...any) error {
	return obstacle{Cause: plan.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func invalid(reason plan.Reason, format string, args ...any) error {
	return obstacle{Cause: plan.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}, stalls: true}
}

func obstacleIn(err error) (obstacle, bool) {
	if o, ok := errors.AsType[obstacle](err); ok {
		return o, true
	}
	if reasoned, ok := errors.AsType[interface {
		error
		Reason() string
	}](err); ok {
		return obstacle{Cause: plan.Cause{Reason: plan.Reason(reasoned.Reason()), Message: err.Error()}}, true
	}
	return obstacle{}, false
}

func (p *pass) checkKEDA(context.Context) error {
	kind := kedav1alpha1.GroupVersion.WithKind("ScaledObject")
	_, err := p.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case meta.IsNoMatchError(err):
		return waitFor(reasonKEDANotInstalled, "The cluster has no ScaledObject resource. Install KEDA, and the rollout goes on by itself")
	case err != nil:
		return fmt.Errorf("look for KEDA: %w", err)
	case p.onKEDA != nil:
		return p.onKEDA()
	}
	return nil
}

func (p *pass) findConnection(ctx context.Context) (err error) {
	if p.connection, err = p.connectionOf(ctx, p.rollout); apierrors.IsNotFound(err) {
		return waitFor(reasonConnectionNotFound, "There is no WorkerConnection %q in namespace %s. Create it, or correct spec.temporal.connection",
			p.rollout.Spec.Temporal.Connection, p.rollout.Namespace)
	} else if err != nil {
		return fmt.Errorf("read WorkerConnection: %w", err)
	}
	return nil
}

// connect reaches Temporal and reads the routing, without which nothing is changed.
func (p *pass) connect(ctx context.Context) (err error) {
	if err := p.findIdentity(ctx); err != nil {
		return err
	}
	if p.temporal, err = p.Dial(ctx, p.connection, p.rollout.Spec.Temporal.Namespace); err != nil {
		return err
	}
	p.deployment, err = p.temporal.ReadDeployment(p.withPriority(ctx), p.rollout.DeploymentName())
	return err
}

func (p *pass) connectionOf(ctx context.Context, rollout *v1alpha1.WorkerRollout) (*v1alpha1.WorkerConnection, error) {
	connection := &v1alpha1.WorkerConnection{}
	return connection, p.Client.Get(ctx, client.ObjectKey{Namespace: rollout.Namespace, Name: rollout.Spec.Temporal.Connection}, connection)
}

// findIdentity names the rollout to Temporal. The UID of its Kubernetes namespace
// differs between clusters, and outlives both Neaptide and the rollout.
func (p *pass) findIdentity(ctx context.Context) error {
	if p.memory.identity != "" {
		return nil
	}
	var namespace corev1.Namespace
	if err := p.Reader.Get(ctx, client.ObjectKey{Name: p.rollout.Namespace}, &namespace); err != nil {
		return fmt.Errorf("read namespace %s: %w", p.rollout.Namespace, err)
	}
	p.memory.identity = fmt.Sprintf("neaptide/%s/%s/%s", p.rollout.Namespace, p.rollout.Name, namespace.UID)
	return nil
}

func deploymentKey(r *v1alpha1.WorkerRollout) string {
	return fmt.Sprintf("%q %q", r.Spec.Temporal.Namespace, r.DeploymentName())
}

// checkUnique refuses a new rollout whose worker deployment another one runs.
// Rivals that this cannot see, such as in another cluster, meet the manager identity.
func (p *pass) checkUnique(ctx context.Context) error {
	if len(p.builds) > 0 {
		return nil
	}
	var rivals v1alpha1.WorkerRolloutList
	if err := p.Client.List(ctx, &rivals, client.MatchingFields{byDeployment: deploymentKey(p.rollout)}); err != nil {
		return fmt.Errorf("list WorkerRollouts: %w", err)
	}
	for i := range rivals.Items {
		if rival := &rivals.Items[i]; rival.UID != p.rollout.UID && precedes(rival, p.rollout) && p.sameServer(ctx, rival) {
			return invalid(reasonDeploymentNameTaken,
				"WorkerRollout %s/%s already runs the Temporal deployment %q. Delete one of the two, or create this one with another spec.temporal.deploymentName",
				rival.Namespace, rival.Name, p.rollout.DeploymentName())
		}
	}
	return nil
}

// precedes prefers a rollout that has begun, and then the older one.
func precedes(a, b *v1alpha1.WorkerRollout) bool {
	if len(a.Status.Versions) > 0 {
		return true
	}
	if !a.CreationTimestamp.Equal(&b.CreationTimestamp) {
		return a.CreationTimestamp.Before(&b.CreationTimestamp)
	}
	return a.UID < b.UID
}

func (p *pass) sameServer(ctx context.Context, rival *v1alpha1.WorkerRollout) bool {
	ours, ourErr := p.connectionOf(ctx, p.rollout)
	theirs, theirErr := p.connectionOf(ctx, rival)
	if ourErr != nil {
		return true // Nothing can run before the connection exists, and then this is asked again.
	}
	return theirErr == nil && ours.Spec.Address == theirs.Spec.Address
}
