package server

import (
	"context"
	"errors"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler/policy"
)

// cluster holds the ScaledObject shop/orders-v1 and, if ownerKind is set, the owner shop/orders.
type cluster struct {
	client.Reader

	written   map[string]string
	ownerKind string
	// isScaledJob puts a ScaledJob in the place of the ScaledObject.
	isScaledJob bool
	err         error
}

func (c cluster) Get(_ context.Context, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	if c.err != nil {
		return c.err
	}
	if c.isScaledJob && key.String() == "shop/orders-v1" && o.GetObjectKind().GroupVersionKind().Kind == "ScaledJob" {
		return nil
	}
	if so, ok := o.(*stored.ScaledObject); ok && key.String() == "shop/orders-v1" && !c.isScaledJob {
		so.Spec.Triggers = []kedav1alpha1.ScaleTriggers{{Type: "cron"}, {Type: "external", Metadata: c.written}}
		return nil
	}
	if u, ok := o.(*unstructured.Unstructured); ok && key.String() == "shop/orders" && u.GetKind() == c.ownerKind {
		u.Object["status"] = map[string]any{
			"targetVersion": map[string]any{"buildID": "v1"}, "currentVersion": map[string]any{"buildID": "v2"},
			"deprecatedVersions": []any{map[string]any{"buildID": "v3"}},
		}
		return nil
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func TestConnectionIsLentOnlyToTheScaledObjectThatNamesIt(t *testing.T) {
	connected := func(pairs ...string) *externalscaler.ScaledObjectRef {
		return ref(append([]string{"endpoint", "", "connection", "temporal"}, pairs...)...)
	}
	elsewhere := connected()
	elsewhere.Namespace = "bank"
	plain := cluster{written: connected().GetScalerMetadata()}
	shared := admission(plain)
	_, err := shared.admit(t.Context(), connected())
	require.NoError(t, err)

	for name, c := range map[string]struct {
		admission *Admission
		ref       *externalscaler.ScaledObjectRef
		code      codes.Code
	}{
		"an edited floor":            {shared, connected("floor", "2"), codes.OK},
		"another namespace":          {shared, elsewhere, codes.PermissionDenied},
		"another connection":         {shared, connected("connection", "admin"), codes.PermissionDenied},
		"another Temporal namespace": {shared, connected("namespace", "bank"), codes.PermissionDenied},
		"another deployment":         {shared, connected("workerDeploymentName", "payments"), codes.PermissionDenied},
		"an unwatched namespace":     {admission(plain, "bank"), connected(), codes.PermissionDenied},
		"the API server is down":     {admission(cluster{err: errors.New("down")}), connected(), codes.Unavailable},
		"a value from the environment": {
			admission(cluster{written: connected("namespaceFromEnv", "NS").GetScalerMetadata()}), connected("namespaceFromEnv", "prod"), codes.OK,
		},
	} {
		_, err := c.admission.admit(t.Context(), c.ref)
		require.Equal(t, c.code, status.Code(err), "%s: %v", name, err)
	}
}

func TestOwnerNamesTheTarget(t *testing.T) {
	owned := cluster{ownerKind: "WorkerDeployment"}
	for name, c := range map[string]struct {
		cluster cluster
		ref     *externalscaler.ScaledObjectRef
		want    policy.TargetMode
	}{
		"its target":           {owned, ref(), policy.TargetAlways},
		"under its older name": {cluster{ownerKind: "TemporalWorkerDeployment"}, ref(), policy.TargetAlways},
		"its Current":          {owned, ref("workerDeploymentBuildId", "v2"), policy.TargetNever},
		"a superseded build":   {owned, ref("workerDeploymentBuildId", "v3"), policy.TargetNever},
		"a build it lacks":     {owned, ref("workerDeploymentBuildId", "v4"), policy.TargetAuto},
		"the trigger decides":  {owned, ref("rolloutTarget", "never"), policy.TargetNever},
		"no owner":             {cluster{}, ref(), policy.TargetAuto},
		"no such kind":         {cluster{err: &meta.NoKindMatchError{}}, ref(), policy.TargetAuto},
		"no right to read":     {cluster{err: apierrors.NewForbidden(schema.GroupResource{}, "orders", errDown)}, ref(), policy.TargetAuto},
	} {
		request, err := admission(c.cluster).admit(t.Context(), c.ref)
		require.NoError(t, err, name)
		require.Equal(t, c.want, request.Trigger.RolloutTarget, name)
	}

	_, err := admission(cluster{err: errors.New("down")}).admit(t.Context(), ref())
	require.Equal(t, codes.Unavailable, status.Code(err), "an owner that cannot be read may name this build")
}
