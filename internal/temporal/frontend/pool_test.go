package frontend

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

func TestAllowList(t *testing.T) {
	pool := NewPool(Options{Allowed: []string{"*.example.com:7233", "[::1]:7233"}})
	for _, address := range []string{"a.example.com:7233", "A.B.Example.com:7233", "[::1]:7233"} {
		require.NoError(t, pool.CheckAllowed(address))
	}
	for _, address := range []string{"a.example.com:7234", "example.com:7233", "a.example.com.example.org:7233", "example.org/a.example.com:7233"} {
		_, err := pool.Client(Endpoint{Address: address}, "prod")
		require.Equal(t, temporal.NotAllowed, temporal.KindOf(err), address)
	}
}

// No call is made here, so nothing connects.
func TestPoolSharesAndLimitsItsConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Options{MaxEndpoints: 2, Limits: budget.DefaultLimits()})
		defer pool.Close()
		endpoint := func(apiKey string) Endpoint { return Endpoint{Address: "127.0.0.1:7233", TLS: true, APIKey: apiKey} }
		client := func(apiKey, namespace string) *Client {
			c, err := pool.Client(endpoint(apiKey), namespace)
			require.NoError(t, err)
			return c
		}
		first, otherKey, otherNamespace := client("a", "prod"), client("b", "prod"), client("a", "test")
		require.NotSame(t, first.conn, otherKey.conn)
		require.Same(t, first.budget, otherKey.budget)
		require.Same(t, first.conn, otherNamespace.conn)
		require.NotSame(t, first.budget, otherNamespace.budget)

		_, err := pool.Client(endpoint("c"), "prod")
		require.Equal(t, temporal.TooManyEndpoints, temporal.KindOf(err))
		time.Sleep(idleLife + time.Minute)
		require.NotNil(t, client("c", "prod"))
	})
}

func TestCallsAreChargedToTemporalsOwnLimits(t *testing.T) {
	for method, class := range map[string]budget.Class{
		"DescribeWorkerDeployment": budget.DeploymentRead, "DescribeWorkerDeploymentVersion": budget.DeploymentRead,
		"DescribeTaskQueue": budget.QueueRead, "ListWorkers": budget.Visibility, "CountWorkflowExecutions": budget.Visibility,
		"SetWorkerDeploymentCurrentVersion": budget.Write, "DeleteWorkerDeploymentVersion": budget.Write,
	} {
		require.Equal(t, class, classOf(method), method)
	}
}

func TestOneNamespaceCannotUseUpTheConnections(t *testing.T) {
	pool := NewPool(Options{MaxEndpoints: 10, Limits: budget.DefaultLimits()})
	defer pool.Close()
	connect := func(kubeNamespace string, port int) error {
		_, err := pool.Client(Endpoint{Address: fmt.Sprint("127.0.0.1:", port), KubeNamespace: kubeNamespace}, "prod")
		return err
	}
	for port := 1; port <= 8; port++ {
		require.NoError(t, connect("greedy", port))
	}
	require.ErrorContains(t, connect("greedy", 9), `namespace "greedy" has 8 of the 10`)
	require.NoError(t, connect("shop", 9))
	require.NoError(t, connect("greedy", 9), "a connection that exists is shared")
}
