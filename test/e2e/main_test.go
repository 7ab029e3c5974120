//go:build e2e

// Package e2e tests Neaptide against real Temporal, Kubernetes and KEDA.
//
// The tests share one cluster, on which the chart is installed. Each has its own
// Kubernetes and Temporal namespace and its own Neaptide process, so that it can kill it.
package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/stack"
)

// suite is what the tests share.
var suite struct {
	dir      string
	programs stack.Programs
	site     *site
	// fast has Temporal's caches and expiries cut to seconds. defaults has them as shipped.
	fast, defaults func() (*cluster.Temporal, error)
}

// site is a cluster with the chart installed.
type site struct {
	*cluster.Cluster
	kube    client.WithWatch
	release release
}

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.FromSlogHandler(slog.DiscardHandler))
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
	}
	if code == 0 && os.Getenv("NEAPTIDE_KEEP_LOGS") == "" {
		_ = os.RemoveAll(suite.dir)
	} else {
		fmt.Fprintln(os.Stderr, "The logs are in", filepath.Join(suite.dir, "logs"))
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if suite.dir, err = os.MkdirTemp("", "neaptide-e2e-"); err != nil {
		return 1, err
	}
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	if suite.programs, err = stack.Build(ctx, suite.dir, flags...); err != nil {
		return 1, err
	}
	defer os.Remove(suite.programs.Neaptide)
	defer os.Remove(suite.programs.Worker)
	if suite.site, err = startSite(ctx, cluster.Options{Dir: suite.dir, KEDAWebhooks: true, Manifests: [][]byte{twcCRDs}}); err != nil {
		return 1, err
	}
	defer suite.site.Stop()
	stop() // From here on Ctrl-C ends this process, and with it all that it started.

	started := make(chan *cluster.Temporal, 2)
	shared := func(options cluster.TemporalOptions) func() (*cluster.Temporal, error) {
		return sync.OnceValues(func() (*cluster.Temporal, error) {
			server, err := cluster.StartTemporal(context.Background(), options)
			if err == nil {
				started <- server
			}
			return server, err
		})
	}
	suite.fast = shared(cluster.TemporalOptions{Dir: suite.dir, Fast: true, EagerAndReactivation: true})
	suite.defaults = shared(cluster.TemporalOptions{Dir: suite.dir})
	code = m.Run()
	close(started)
	for server := range started {
		server.Stop()
	}
	return code, nil
}

// oldServer is true for Temporal 1.29. It reports no failing workflow tasks and reactivates
// no version, and at its limit on versions it deletes none of a deployment that has a manager.
func oldServer() bool { return programs.TemporalVersion() == "1.29" }

func startSite(ctx context.Context, options cluster.Options) (_ *site, err error) {
	options.Worker, options.HPASyncPeriod = suite.programs.Worker, 6*time.Second
	s := &site{}
	if s.Cluster, err = cluster.Start(ctx, options); err != nil {
		return nil, err
	}
	if s.kube, err = stack.KubeClient(s.Config); err == nil {
		s.release, err = s.install(ctx, "neaptide", "--set=sampleInterval=3s")
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}
