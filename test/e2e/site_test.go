//go:build e2e

package e2e

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// site is a cluster with the chart installed.
type site struct {
	*rig.Rig
	release rig.Release
	// fast have Temporal's caches and expiries cut to seconds. defaults have them as shipped.
	fast, defaults *servers
}

// startSharedSite starts the site of the tests that have none of their own.
func startSharedSite(ctx context.Context) (*site, error) {
	if *target == "test-node" {
		return startSite(ctx, suite.dir, cluster.Options{RealNode: true, KEDAWebhooks: true}, installOnRealNode)
	}
	return startSite(ctx, suite.dir, cluster.Options{KEDAWebhooks: true, Manifests: [][]byte{twcCRDs}}, installForFastTests)
}

// ownSite starts a cluster that one test may break.
func ownSite(t *testing.T, options cluster.Options, install installer) *site {
	t.Helper()
	s, err := startSite(t.Context(), filepath.Join(suite.dir, "logs", t.Name()), options, install)
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	return s
}

type installer func(context.Context, *rig.Rig) (rig.Release, error)

func installForFastTests(ctx context.Context, r *rig.Rig) (rig.Release, error) {
	release, err := r.Install(ctx, r.Programs, "neaptide", "--set=sampleInterval=3s")
	release.Env = []string{cluster.ThriftyGC}
	return release, err
}

func startSite(ctx context.Context, dir string, options cluster.Options, install installer) (*site, error) {
	if !options.RealNode {
		options.HPASyncPeriod = 6 * time.Second
	}
	r, err := rig.Start(ctx, rig.Options{Dir: dir, Programs: &suite.programs, Cluster: options, WithoutCRDs: true})
	if err != nil {
		return nil, err
	}
	s := &site{Rig: r, fast: &servers{rig: r, options: cluster.TemporalOptions{Fast: true, EagerAndReactivation: true}}, defaults: &servers{rig: r}}
	if s.release, err = install(ctx, r); err != nil {
		r.Stop()
		return nil, err
	}
	return s, nil
}
