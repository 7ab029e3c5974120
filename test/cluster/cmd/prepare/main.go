// Command prepare fetches or builds the programs of the local cluster. Run it before
// tests, so that a cold build does not count against their timeout.
//
// Its arguments name what else to prepare: chart, node, sdks, tutorial or upgrade.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

func main() {
	if err := prepare(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "prepare:", err)
		os.Exit(1)
	}
}

func prepare(extras []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	finder, err := programs.NewFinder(os.Stderr)
	if err != nil {
		return err
	}
	temporal, err := programs.Temporal(programs.TemporalVersion())
	if err != nil {
		return err
	}
	// Downloads go on beside the builds. The builds take turns, or each would compile what they share.
	downloads := []programs.Program{programs.Etcd, programs.APIServer, programs.ControllerManager, temporal}
	builds := []programs.Program{programs.KEDAOperator, programs.KEDAAdapter}
	group, ctx := errgroup.WithContext(ctx)
	for _, extra := range extras {
		switch extra {
		case "chart":
			downloads, builds = append(downloads, programs.Helm), append(builds, programs.KEDAWebhooks)
		case "node":
			downloads = append(downloads, programs.Kubelet, programs.Scheduler, programs.KubeProxy)
			group.Go(func() error { _, err := finder.NodeRoot(ctx); return err })
		case "sdks":
			for _, version := range programs.TypeScriptVersions {
				downloads = append(downloads, programs.TypeScriptWorker(version))
			}
		case "tutorial":
			downloads = append(downloads, programs.Kubectl, programs.TemporalCLI)
		case "upgrade":
			builds = append(builds, programs.Release(programs.FirstRelease))
		default:
			return fmt.Errorf("cannot prepare %q: want chart, node, sdks, tutorial or upgrade", extra)
		}
	}
	for _, list := range [][]programs.Program{downloads, builds} {
		group.Go(func() error {
			for _, program := range list {
				if _, err := finder.Path(ctx, program); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
