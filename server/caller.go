package server

import (
	"context"
	"fmt"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/lookup"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// recentCallerLife lets the calls of one poll share a read. It can be no longer, since
// an edit that adds a version key with an empty variable changes nothing in KEDA's calls.
const recentCallerLife = time.Second

var errScaledJob = fmt.Errorf("%w: it is a ScaledJob", lookup.ErrRefused)

// caller is what the cluster shows of the object that KEDA asks for.
type caller struct {
	isScaledJob bool
	// fromEnv holds the metadata of our triggers that have a FromEnv key.
	fromEnv []map[string]string
}

// checkCaller refuses a ScaledJob, and a trigger that names no version only because KEDA has
// dropped the key. A call shows neither. A caller that does not exist or may not be read is served.
func (a *Admission) checkCaller(ctx context.Context, request scaler.Request) error {
	key, versioned := client.ObjectKey(request.Ref), request.Trigger.DeploymentName != ""
	if !a.canRead(request.Ref) || versioned && request.Trigger.Connection != "" {
		return nil // With a connection, checkConnection reads the caller.
	}
	callers := &a.recentCallers
	if versioned {
		callers = &a.callers
	}
	found, err := callers.Get(ctx, key, func(ctx context.Context) (caller, error) {
		found, err := a.readCaller(ctx, key)
		if versioned && !apierrors.IsNotFound(err) {
			return found, nil // An outage of the API server is no reason to refuse a version.
		}
		return found, err
	})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), meta.IsNoMatchError(err):
		return nil
	case err != nil:
		return toStatus(fmt.Errorf("read ScaledObject %s to check that it names no version: %w", key, err))
	case found.isScaledJob:
		return refuseScaledJob(key)
	case versioned:
		return nil
	}
	for _, written := range found.fromEnv {
		if err := trigger.DroppedVersionKey(written, request.Trigger); err != nil {
			return status.Error(codes.InvalidArgument, err.Error())
		}
	}
	return nil
}

func (a *Admission) readCaller(ctx context.Context, key client.ObjectKey) (found caller, err error) {
	var so stored.ScaledObject
	if err = a.cluster.Get(ctx, key, &so); apierrors.IsNotFound(err) {
		err = a.findScaledJob(ctx, key)
		return caller{isScaledJob: err == nil}, err
	}
	for _, t := range so.Spec.Triggers {
		if trigger.IsOurs(t.Type, t.Metadata) && len(trigger.SentFromEnv(t.Metadata)) > 0 {
			found.fromEnv = append(found.fromEnv, t.Metadata)
		}
	}
	return found, err
}

// findScaledJob returns nil if there is one.
func (a *Admission) findScaledJob(ctx context.Context, key client.ObjectKey) error {
	var job metav1.PartialObjectMetadata
	job.SetGroupVersionKind(kedav1alpha1.GroupVersion.WithKind("ScaledJob"))
	return a.cluster.Get(ctx, key, &job)
}

func refuseScaledJob(key client.ObjectKey) error {
	return status.Errorf(codes.InvalidArgument,
		"%s is a ScaledJob: Neaptide's metric is a number of pods, and KEDA cannot scale Jobs in. Run the worker in a Deployment, under a ScaledObject", key)
}
