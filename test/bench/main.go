// Command bench measures Neaptide beside KEDA's own temporal scaler, on the local
// cluster. docs/performance.md describes the method.
package main

import (
	"context"
	"log"
	"os"

	"github.com/neaptide-dev/neaptide/test/rig"
)

func main() {
	log.SetFlags(log.Ltime)
	rig.Main("bench", run)
}

func run(ctx context.Context) error {
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		return err
	}
	log.Print("Compiling Neaptide, and starting Kubernetes, KEDA and Temporal")
	r, err := rig.Start(ctx, rig.Options{Dir: o.dir})
	if err != nil {
		return err
	}
	defer r.Stop()
	log.Printf("Logs and raw data go to %s", r.Dir)

	ctx, endWatches := context.WithCancel(ctx)
	defer endWatches() // Before the servers end.
	b := &bench{options: o, Rig: r}
	if err := b.start(ctx); err != nil {
		return err
	}
	return b.measure(ctx, os.Stdout)
}
