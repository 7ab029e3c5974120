//go:build e2e

// Package e2e tests Neaptide against real Temporal, Kubernetes and KEDA.
//
// The tests share one cluster, on which the chart is installed. Each has its own
// Kubernetes and Temporal namespace and its own Neaptide process, so that it can kill it.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// suite is what the tests share.
var suite struct {
	dir      string
	programs rig.Programs
	// site is started by the first test that needs it.
	site func() (*site, error)
}

// Tests that need more than Go, need the whole machine or check the rig itself have a target of their own in the Makefile, which sets this flag.
var target = flag.String("target", "", "the make target whose tests to run, such as test-node")

// onlyUnder skips a test unless its make target is running.
func onlyUnder(t *testing.T, name string) {
	t.Helper()
	if *target != name {
		t.Skip("run make " + name)
	}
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
	if suite.programs, err = rig.Compile(ctx, suite.dir, flags...); err != nil {
		return 1, err
	}
	defer suite.programs.Remove()
	stop() // From here on Ctrl-C ends this process, and with it all that it started.

	var shared *site
	suite.site = sync.OnceValues(func() (_ *site, err error) {
		shared, err = startSharedSite(context.Background())
		return shared, err
	})
	code = m.Run()
	if shared != nil {
		shared.Stop()
	}
	return code, nil
}

// oldServer is true for Temporal 1.29. It reports no failing workflow tasks and reactivates
// no version, and at its limit on versions it deletes none of a deployment that has a manager.
func oldServer() bool { return programs.TemporalVersion() == "1.29" }
