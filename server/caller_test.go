package server

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedacore/keda/v2/pkg/scalers/externalscaler"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// unversioned is ref, for a trigger with no version.
func unversioned(pairs ...string) *externalscaler.ScaledObjectRef {
	r := ref(append([]string{"taskQueue", "jobs"}, pairs...)...)
	delete(r.GetScalerMetadata(), "workerDeploymentName")
	delete(r.GetScalerMetadata(), "workerDeploymentBuildId")
	return r
}

func TestDroppedVersionKeyNeverWidensATrigger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{written: unversioned("apiKeyFromEnv", "KEY").GetScalerMetadata()}
		a, asked := admission(c), unversioned("apiKeyFromEnv", "s3cret")
		_, err := a.admit(t.Context(), asked)
		require.NoError(t, err)

		c.written = unversioned("apiKeyFromEnv", "KEY", "workerDeploymentNameFromEnv", "NAME", "workerDeploymentBuildIdFromEnv", "BUILD").GetScalerMetadata()
		for _, outage := range []error{nil, errDown} {
			c.err = outage
			time.Sleep(recentCallerLife)
			_, err = a.admit(t.Context(), asked)
			require.Equal(t, codes.InvalidArgument, status.Code(err))
			require.ErrorContains(t, err, `"BUILD"`)
			require.NotContains(t, err.Error(), "s3cret")
		}
	})
}

func TestWhichCallersAreServed(t *testing.T) {
	connected := []string{"endpoint", "", "connection", "temporal"}
	job, forbidden := cluster{isScaledJob: true}, cluster{err: apierrors.NewForbidden(schema.GroupResource{}, "orders-v1", errDown)}
	withConnection := cluster{written: unversioned(connected...).GetScalerMetadata()}
	absent := unversioned()
	absent.Name = "absent"
	for name, c := range map[string]struct {
		admission *Admission
		ref       *externalscaler.ScaledObjectRef
		code      codes.Code
	}{
		"a ScaledJob":                   {admission(job), unversioned(), codes.InvalidArgument},
		"a ScaledJob with a version":    {admission(job), ref(), codes.InvalidArgument},
		"a ScaledJob with a connection": {admission(job), ref(connected...), codes.InvalidArgument},
		"neither kind":                  {admission(job), absent, codes.OK},
		"no cluster":                    {admission(nil), unversioned(), codes.OK},
		"an unwatched namespace":        {admission(job, "bank"), unversioned(), codes.OK},
		"no right to read":              {admission(forbidden), unversioned(), codes.OK},
		"an outage":                     {admission(cluster{err: errDown}), unversioned(), codes.Unavailable},
		"an outage, with a version":     {admission(cluster{err: errDown}), ref("rolloutTarget", "never"), codes.OK},
		"a connection for its queue":    {admission(withConnection), unversioned(connected...), codes.OK},
		"a connection for another":      {admission(withConnection), unversioned(append(connected, "taskQueue", "payments")...), codes.PermissionDenied},
	} {
		_, err := c.admission.admit(t.Context(), c.ref)
		require.Equal(t, c.code, status.Code(err), "%s: %v", name, err)
		if c.code == codes.InvalidArgument {
			require.ErrorContains(t, err, "is a ScaledJob", name)
		}
	}
}
