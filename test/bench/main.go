// Command bench measures Neaptide beside KEDA's own temporal scaler, on the local
// cluster. docs/performance.md describes the method.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	log.SetFlags(log.Ltime)
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	b := &bench{options: o}
	defer b.stop()
	defer stop() // The watches end before the servers do.
	if err := b.start(ctx); err != nil {
		return err
	}
	return b.measure(ctx, os.Stdout)
}
