// Command worker is a Temporal worker, with flags that give it the
// faults of a bad build.
//
// It reads TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_DEPLOYMENT_NAME and
// TEMPORAL_WORKER_BUILD_ID, and for a secure connection TEMPORAL_API_KEY and the
// TEMPORAL_TLS variables. Without a deployment name it is unversioned.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"

	"github.com/neaptide-dev/neaptide/test/worker"
)

func main() {
	// Otherwise the SDK hashes the whole program at each start, and a test run starts hundreds.
	sdkworker.SetBinaryChecksum("test-worker")
	if err := run(os.Args[1:]); err != nil {
		slog.Error("worker failed", "error", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	s, err := readSettings(args, os.Getenv)
	switch {
	case err != nil:
		return err
	case s.crash:
		return errors.New("crashing on purpose")
	case s.noPoll:
		return idle(ctx)
	}

	c, err := dial(ctx, s)
	if err != nil {
		return err
	}
	defer c.Close()
	if s.dieAfterPoll {
		return pollOnce(ctx, c, s)
	}
	return serve(ctx, c, s)
}

// serve polls every queue until the context ends or one of the workers fails.
func serve(ctx context.Context, c client.Client, s settings) error {
	group, ctx := errgroup.WithContext(ctx)
	for queue, delay := range s.queues {
		group.Go(func() error {
			select {
			case <-time.After(delay):
				return poll(ctx, c, queue, s)
			case <-ctx.Done():
				return nil
			}
		})
	}
	return group.Wait()
}

func poll(ctx context.Context, c client.Client, queue string, s settings) error {
	options := worker.Options(s.deploymentName, s.config)
	options.EnableSessionWorker, options.TaskQueueActivitiesPerSecond = s.sessions, s.queueRate
	if err := setSlots(&options, s); err != nil {
		return fmt.Errorf("set up slots of task queue %q: %w", queue, err)
	}
	w := sdkworker.New(c, queue, options)
	worker.Register(w, s.config)

	interrupt := make(chan any)
	context.AfterFunc(ctx, func() { close(interrupt) })
	if err := w.Run(interrupt); err != nil {
		return fmt.Errorf("poll task queue %q: %w", queue, err)
	}
	return nil
}

func idle(ctx context.Context) error {
	slog.Info("staying up without polling")
	<-ctx.Done()
	return nil
}
