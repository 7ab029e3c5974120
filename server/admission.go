package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
	"github.com/neaptide-dev/neaptide/internal/lookup"
)

// grantLife is how long a ScaledObject that was found to name a connection is not read again.
const grantLife = time.Minute

// Admission turns KEDA's calls into requests that the scaler may serve.
type Admission struct {
	cluster      client.Reader
	namespaces   []string
	checkAllowed func(address string) error

	grants lookup.Cache[grant, struct{}]
	owners lookup.Cache[client.ObjectKey, *owner]
}

type grant struct {
	ref            scaler.Ref
	source         trigger.Source
	deploymentName string
}

// NewAdmission returns an Admission. cluster is nil if there is none.
// namespaces are those that may be read in it, and none means all.
func NewAdmission(cluster client.Reader, namespaces []string, checkAllowed func(address string) error) *Admission {
	a := &Admission{cluster: cluster, namespaces: namespaces, checkAllowed: checkAllowed}
	a.grants.TTL, a.owners.TTL = grantLife, ownerLife
	return a
}

func (a *Admission) admit(ctx context.Context, ref *externalscaler.ScaledObjectRef) (scaler.Request, error) {
	parsed, err := trigger.Parse(ref.GetScalerMetadata())
	if err != nil {
		return scaler.Request{}, status.Error(codes.InvalidArgument, err.Error())
	}
	request := scaler.Request{Ref: scaler.Ref{Namespace: ref.GetNamespace(), Name: ref.GetName()}, Trigger: parsed}
	if parsed.Connection == "" {
		err = toStatus(a.checkAllowed(parsed.Endpoint))
	} else {
		err = a.checkConnection(ctx, request, ref.GetScalerMetadata())
	}
	if err == nil && parsed.RolloutTarget == policy.TargetAuto && a.canRead(request.Ref) {
		request.Trigger.RolloutTarget, err = a.askOwner(ctx, request)
	}
	return request, err
}

func (a *Admission) canRead(ref scaler.Ref) bool {
	return a.cluster != nil && len(validation.IsDNS1123Label(ref.Namespace)) == 0 && len(validation.IsDNS1123Subdomain(ref.Name)) == 0 &&
		(len(a.namespaces) == 0 || slices.Contains(a.namespaces, ref.Namespace))
}

// checkConnection lends a connection's credentials only to a ScaledObject that
// exists beside it and names it. A call's own word on its namespace proves nothing.
func (a *Admission) checkConnection(ctx context.Context, request scaler.Request, sent map[string]string) error {
	if a.cluster == nil {
		return status.Error(codes.InvalidArgument, `trigger key "connection" needs a cluster, and Neaptide runs with --no-cluster: use "endpoint"`)
	}
	key, asked := client.ObjectKey(request.Ref), request.Trigger
	if !a.canRead(request.Ref) {
		return status.Errorf(codes.PermissionDenied, `trigger key "connection": Neaptide cannot read ScaledObject %q; check its --watch-namespaces`, key)
	}
	_, err := a.grants.Get(ctx, grant{request.Ref, asked.Source, asked.DeploymentName}, func(ctx context.Context) (struct{}, error) {
		var so kedav1alpha1.ScaledObject
		if err := a.cluster.Get(ctx, key, &so); err != nil {
			return struct{}{}, err
		}
		for _, t := range so.Spec.Triggers {
			written, err := trigger.Parse(trigger.FillFromEnv(t.Metadata, sent))
			if err == nil && written.Source == asked.Source && written.DeploymentName == asked.DeploymentName {
				return struct{}{}, nil
			}
		}
		return struct{}{}, lookup.ErrRefused
	})
	if errors.Is(err, lookup.ErrRefused) || apierrors.IsNotFound(err) {
		return status.Errorf(codes.PermissionDenied,
			`trigger key "connection" is honoured only for a ScaledObject that exists with this trigger, and %s does not`, key)
	} else if err != nil {
		return toStatus(fmt.Errorf("read ScaledObject %s: %w", key, err))
	}
	return nil
}
