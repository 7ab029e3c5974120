// Command demo tells Neaptide's story on the local cluster: a worker sleeps,
// wakes for work, and is replaced by a new build while it is idle.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	exit := flag.Bool("exit", false, "stop after the story, instead of staying up until Ctrl-C")
	flag.Parse()
	if err := run(*exit); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(exit bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "neaptide-demo-")
	if err != nil {
		return fmt.Errorf("create temporary folder: %w", err)
	}

	d := &demo{dir: dir, screen: newScreen(os.Stdout)}
	err = d.show(ctx, exit)
	d.stop()
	switch {
	case err == nil:
		return os.RemoveAll(dir)
	case ctx.Err() != nil:
		return errors.Join(errors.New("interrupted before the end of the story"), os.RemoveAll(dir))
	default:
		return fmt.Errorf("%w\nThe logs are in %s", err, d.logs())
	}
}

func (d *demo) show(ctx context.Context, exit bool) error {
	if err := d.start(ctx); err != nil {
		return err
	}
	if err := d.tell(ctx); err != nil {
		return err
	}
	d.suggestCommands()
	if exit {
		return nil
	}
	d.screen.heading("Still running. The timeline goes on, and Ctrl-C stops everything.")
	d.follow(ctx)
	return nil
}
