// Command prepare fetches or builds the programs of the local cluster and prints
// their paths. Run it before tests, so that a cold build does not count against
// their timeout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

func main() {
	forTests := flag.Bool("tests", false, "also prepare what only the tests need: Helm and KEDA's admission webhooks")
	flag.Parse()
	if err := prepare(*forTests); err != nil {
		fmt.Fprintln(os.Stderr, "prepare:", err)
		os.Exit(1)
	}
}

func prepare(forTests bool) error {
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
	wanted := []programs.Program{
		programs.Etcd, programs.APIServer, programs.ControllerManager,
		temporal, programs.KEDAOperator, programs.KEDAAdapter,
	}
	if forTests {
		wanted = append(wanted, programs.KEDAWebhooks, programs.Helm)
	}
	for _, program := range wanted {
		path, err := finder.Path(ctx, program)
		if err != nil {
			return err
		}
		fmt.Printf("%-24s %s\n", program, path)
	}
	_, err = finder.KEDAConfig(ctx)
	return err
}
