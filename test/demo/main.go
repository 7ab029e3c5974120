// Command demo tells Neaptide's story on the local cluster: a worker sleeps,
// wakes for work, and is replaced by a new build while it is idle.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/neaptide-dev/neaptide/test/rig"
)

func main() {
	exit := flag.Bool("exit", false, "stop after the story, instead of staying up until Ctrl-C")
	flag.Parse()
	rig.Main("demo", func(ctx context.Context) error { return run(ctx, *exit) })
}

func run(ctx context.Context, exit bool) error {
	d := &demo{screen: newScreen(os.Stdout)}
	if err := d.startCluster(ctx); err != nil {
		return err
	}
	err := d.show(ctx, exit)
	d.Stop()
	d.screen.say("", "Stopped everything.")
	switch {
	case err == nil:
		return os.RemoveAll(d.Dir)
	case ctx.Err() != nil:
		return errors.Join(errors.New("interrupted before the end of the story"), os.RemoveAll(d.Dir))
	default:
		return fmt.Errorf("%w\nThe logs are in %s", err, d.LogDir)
	}
}

func (d *demo) show(ctx context.Context, exit bool) error {
	if err := d.startServers(ctx); err != nil {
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
