package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/lookup"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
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
	// A trigger with no version needs a fresher look at its caller than one with a version does.
	callers, recentCallers lookup.Cache[client.ObjectKey, caller]
}

type grant struct {
	ref            scaler.Ref
	source         temporal.Source
	deploymentName string
	// queues are those of a trigger with no version.
	queues string
}

func grantOf(ref scaler.Ref, t trigger.Trigger) grant {
	g := grant{ref: ref, source: t.Source, deploymentName: t.DeploymentName}
	if t.DeploymentName == "" {
		g.queues = fmt.Sprintf("%q", t.TaskQueues)
	}
	return g
}

// NewAdmission returns an Admission. cluster is nil if there is none.
// namespaces are those that may be read in it, and none means all.
func NewAdmission(cluster client.Reader, namespaces []string, checkAllowed func(address string) error) *Admission {
	a := &Admission{cluster: cluster, namespaces: namespaces, checkAllowed: checkAllowed}
	a.grants.TTL, a.owners.TTL = grantLife, ownerLife
	a.callers.TTL, a.recentCallers.TTL = grantLife, recentCallerLife
	return a
}

// call is what is kept of one of KEDA's calls. A stream holds it for as long as it is open.
type call struct {
	request scaler.Request
	// fromEnv holds the values that KEDA has filled in.
	fromEnv map[string]string
}

func parseCall(ref *externalscaler.ScaledObjectRef) (*call, error) {
	if len(ref.GetNamespace()) > validation.DNS1123LabelMaxLength || len(ref.GetName()) > validation.DNS1123SubdomainMaxLength {
		return nil, status.Error(codes.InvalidArgument, "the ScaledObject's name or namespace is longer than Kubernetes allows")
	}
	parsed, err := trigger.Parse(ref.GetScalerMetadata())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	c := &call{request: scaler.Request{Ref: scaler.Ref{Namespace: ref.GetNamespace(), Name: ref.GetName()}, Trigger: parsed}}
	if parsed.Connection != "" {
		c.fromEnv = trigger.SentFromEnv(ref.GetScalerMetadata())
	}
	return c, nil
}

// places returns how many streams the call counts as.
func (c *call) places() int {
	const mapEntry = 64
	size := 0
	for name, value := range c.fromEnv {
		size += mapEntry + len(name) + len(value)
	}
	return c.request.Places() + size/scaler.PlaceBytes
}

func (a *Admission) admit(ctx context.Context, ref *externalscaler.ScaledObjectRef) (scaler.Request, error) {
	c, err := parseCall(ref)
	if err == nil {
		err = a.checkCaller(ctx, c.request)
	}
	if err != nil {
		return scaler.Request{}, err
	}
	return a.authorize(ctx, c)
}

// authorize checks that the call may read what it names, and settles rolloutTarget: auto where it can.
func (a *Admission) authorize(ctx context.Context, c *call) (request scaler.Request, err error) {
	if request = c.request; request.Trigger.Connection == "" {
		err = toStatus(a.checkAllowed(request.Trigger.Endpoint))
	} else {
		err = a.checkConnection(ctx, c)
	}
	if err == nil && request.Trigger.DeploymentName != "" && request.Trigger.RolloutTarget == policy.TargetAuto && a.canRead(request.Ref) {
		request.Trigger.RolloutTarget, err = a.askOwner(ctx, request)
	}
	return request, err
}

func (a *Admission) canRead(ref scaler.Ref) bool {
	return a.cluster != nil && ref.IsIn(a.namespaces)
}

// checkConnection lends a connection's credentials only to a ScaledObject that
// exists beside it and names it. A call's own word on its namespace proves nothing.
func (a *Admission) checkConnection(ctx context.Context, c *call) error {
	if a.cluster == nil {
		return status.Error(codes.InvalidArgument, `trigger key "connection" needs a cluster, and Neaptide runs with --no-cluster: use "endpoint"`)
	}
	ref := c.request.Ref
	key := client.ObjectKey(ref)
	if !a.canRead(ref) {
		return status.Errorf(codes.PermissionDenied, `trigger key "connection": Neaptide cannot read ScaledObject %q; check its --watch-namespaces`, key)
	}
	asked := grantOf(ref, c.request.Trigger)
	_, err := a.grants.Get(ctx, asked, func(ctx context.Context) (struct{}, error) {
		var so stored.ScaledObject
		if err := a.cluster.Get(ctx, key, &so); apierrors.IsNotFound(err) && a.findScaledJob(ctx, key) == nil {
			return struct{}{}, errScaledJob
		} else if err != nil {
			return struct{}{}, err
		}
		for _, t := range so.Spec.Triggers {
			written, err := trigger.Parse(trigger.FillFromEnv(t.Metadata, c.fromEnv))
			if err == nil && grantOf(ref, written) == asked {
				return struct{}{}, nil
			}
		}
		return struct{}{}, lookup.ErrRefused
	})
	switch {
	case errors.Is(err, errScaledJob):
		return refuseScaledJob(key)
	case errors.Is(err, lookup.ErrRefused) || apierrors.IsNotFound(err):
		return status.Errorf(codes.PermissionDenied,
			`trigger key "connection" is honoured only for a ScaledObject that exists with this trigger, and %s does not`, key)
	case err != nil:
		return toStatus(fmt.Errorf("read ScaledObject %s: %w", key, err))
	}
	return nil
}
