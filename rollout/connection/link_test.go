package connection

import (
	"cmp"
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

func TestOpenFallsBackOnTheLastConnectionThatWorked(t *testing.T) {
	const good, down, notFound = "good.example.com:7233", "down.example.com:7233", v1alpha1.ReasonConnectionNotFound
	const unreachable = v1alpha1.Reason(temporal.Unreachable)
	// named is the address of the spec's connection, and last that of the stored one. Empty means that there is none.
	for name, c := range map[string]struct {
		named, last, forWorkers string
		obstacle, unread        v1alpha1.Reason
		dials                   int
	}{
		"the spec's works":            {named: good, last: down, forWorkers: good, dials: 1},
		"the spec's fails":            {named: down, last: good, forWorkers: good, obstacle: unreachable, dials: 2},
		"the spec's is missing":       {last: good, forWorkers: good, obstacle: notFound, dials: 1},
		"both fail":                   {last: down, forWorkers: down, obstacle: notFound, unread: notFound, dials: 1},
		"the same is not tried twice": {named: down, last: down, forWorkers: down, unread: unreachable, dials: 1},
		"none has worked yet":         {named: down, forWorkers: down, unread: unreachable, dials: 1},
		"there is none at all":        {obstacle: notFound, unread: notFound},
	} {
		t.Run(name, func(t *testing.T) {
			cache := fake.NewClientBuilder().WithScheme(stored.NewScheme())
			if c.named != "" {
				cache.WithObjects(&stored.WorkerConnection{WorkerConnection: v1alpha1.WorkerConnection{
					ObjectMeta: metav1.ObjectMeta{Name: "temporal"}, Spec: v1alpha1.WorkerConnectionSpec{Address: c.named},
				}})
			}
			var last *plan.Connection
			if c.last != "" {
				last = &plan.Connection{Name: "temporal", Spec: v1alpha1.WorkerConnectionSpec{Address: c.last}}
			}
			dials := 0
			dial := func(_ context.Context, connection *v1alpha1.WorkerConnection, _ string) (Temporal, error) {
				dials++
				return fakeTemporal{down: connection.Spec.Address == down}, nil
			}
			rollout := &v1alpha1.WorkerRollout{Spec: v1alpha1.WorkerRolloutSpec{Temporal: v1alpha1.TemporalRef{Connection: "temporal"}}}

			link := Open(t.Context(), cache.Build(), dial, rollout, last)
			require.Equal(t, c.forWorkers, cmp.Or(link.Connection, &v1alpha1.WorkerConnection{}).Spec.Address)
			require.Equal(t, c.obstacle, link.Obstacle.Reason)
			require.Equal(t, c.unread, link.Unread.Reason)
			require.Equal(t, c.unread == "", link.Deployment.Exists)
			require.Equal(t, c.dials, dials)
		})
	}
}

type fakeTemporal struct {
	Temporal
	down bool
}

func (f fakeTemporal) DescribeDeployment(context.Context, string) (temporal.Deployment, error) {
	if f.down {
		return temporal.Deployment{}, temporal.Errorf(temporal.Unreachable, "no answer")
	}
	return temporal.Deployment{Exists: true}, nil
}
