package rollout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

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
	if p.deployment, err = p.temporal.ReadDeployment(p.withPriority(ctx), p.rollout.DeploymentName()); err != nil {
		return err
	}
	return p.doubtAbsence()
}

// absencePatience is how long a deployment that had a Current build must stay unknown before that is believed.
const absencePatience = 15 * time.Second

// doubtAbsence keeps one wrong NotFound from making every build look drained. Temporal
// deletes no deployment that has a Current version, so only another server, or lost data, makes it true.
func (p *pass) doubtAbsence() error {
	if p.deployment.Exists || p.findBuild(func(b *build) bool { return b.progress.IsCurrent }) == nil {
		p.memory.absentSince = time.Time{}
		return nil
	}
	p.memory.absentSince = cmp.Or(p.memory.absentSince, time.Now())
	if time.Since(p.memory.absentSince) >= absencePatience {
		return nil
	}
	return waitFor(plan.ReasonReadFailed, "Temporal at %s does not know worker deployment %q any more. If that lasts for %s, the build is rolled out afresh",
		p.connection.Spec.Address, p.rollout.DeploymentName(), absencePatience)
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
