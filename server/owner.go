package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/twc"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// ownerLife is how soon a rollback under temporal-worker-controller is noticed.
const ownerLife = 5 * time.Second

// owner is the part of temporal-worker-controller's resource that says which build is the target.
type owner struct {
	Status twc.WorkerStatus `json:"status"`
}

// askOwner settles rolloutTarget: auto where temporal-worker-controller runs
// the rollout. It always names the Temporal deployment "<namespace>/<resource>".
func (a *Admission) askOwner(ctx context.Context, request scaler.Request) (policy.TargetMode, error) {
	name, ok := strings.CutPrefix(request.Trigger.DeploymentName, request.Ref.Namespace+"/")
	if !ok || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return policy.TargetAuto, nil
	}
	key := client.ObjectKey{Namespace: request.Ref.Namespace, Name: name}
	o, err := a.owners.Get(ctx, key, func(ctx context.Context) (*owner, error) { return a.readOwner(ctx, key) })
	if err != nil {
		return "", toStatus(fmt.Errorf("read WorkerDeployment %s to learn its target: %w", key, err))
	}
	switch _, listed := o.Status.Find(request.Trigger.BuildID); {
	case o.Status.Target.BuildID == request.Trigger.BuildID:
		return policy.TargetAlways, nil
	case listed:
		return policy.TargetNever, nil
	default:
		// There is no owner, or the build is newer than the status that we hold.
		return policy.TargetAuto, nil
	}
}

// readOwner returns an empty owner if there is none that we may read.
func (a *Admission) readOwner(ctx context.Context, key client.ObjectKey) (*owner, error) {
	var o owner
	for _, kind := range []string{twc.KindWorker, twc.KindOldWorker} {
		var object unstructured.Unstructured
		object.SetGroupVersionKind(twc.GroupVersion.WithKind(kind))
		err := a.cluster.Get(ctx, key, &object)
		if err == nil {
			return &o, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &o)
		}
		if !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	return &o, nil
}
