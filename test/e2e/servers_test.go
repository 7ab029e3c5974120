//go:build e2e

package e2e

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// testsPerServer is how many tests use one Temporal server. A server goes on polling and keeping metrics
// for each namespace that it has had, and has one connection to its database. After a hundred tests its calls time out.
const testsPerServer = 10

// servers lends Temporal servers of one kind to tests.
type servers struct {
	rig     *rig.Rig
	options cluster.TemporalOptions

	mu     sync.Mutex // Guards newest, and the counts of all servers.
	newest *lentServer
}

type lentServer struct {
	*cluster.Temporal
	lent, returned int
}

// borrow returns a server that runs until the test has ended.
func (s *servers) borrow(t *testing.T) *cluster.Temporal {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newest == nil || s.newest.lent == testsPerServer {
		started, err := s.rig.StartTemporal(context.WithoutCancel(t.Context()), s.options)
		require.NoError(t, err)
		s.newest = &lentServer{Temporal: started}
	}
	server := s.newest
	server.lent++
	t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if server.returned++; server.returned == testsPerServer {
			server.Stop()
		}
	})
	return server.Temporal
}
