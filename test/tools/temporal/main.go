// Command temporal runs a Temporal server on SQLite, in one process, on loopback.
//
// It stands in for "temporal server start-dev" and takes the same flags, as far
// as the local cluster uses them. The CLI fixes the server's version; this
// program builds against any. go.mod pins the default, and each v*.mod another:
//
//	go build -modfile=v1.29.mod .
//	go mod tidy -modfile=v1.29.mod
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
)

type options struct {
	ip       string
	port     int
	httpPort int
	database string // Empty means in memory.
	logLevel string
	settings settings
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	opts, err := parseFlags(args)
	if err != nil {
		return err
	}
	cfg := serverConfig(opts)
	if cfg.DynamicConfigClient, err = opts.settings.write(); err != nil {
		return err
	}
	defer os.Remove(cfg.DynamicConfigClient.Filepath)
	if err := prepareDatabase(opts.database, cfg.Persistence.DataStores[storeName].SQL); err != nil {
		return err
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(staticHosts(opts.ip, cfg)),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithLogger(log.NewZapLogger(log.BuildZapLogger(log.Config{Level: opts.logLevel}))),
		temporal.InterruptOn(temporal.InterruptCh()),
	)
	if err != nil {
		return fmt.Errorf("create server: %w", err)
	}
	return server.Start()
}

func parseFlags(args []string) (options, error) {
	if len(args) < 2 || !slices.Equal(args[:2], []string{"server", "start-dev"}) {
		return options{}, errors.New("usage: temporal server start-dev [flags]")
	}
	opts := options{settings: settings{}}
	flags := flag.NewFlagSet("start-dev", flag.ExitOnError)
	flags.StringVar(&opts.ip, "ip", "127.0.0.1", "address to listen on")
	flags.IntVar(&opts.port, "port", 7233, "gRPC port")
	flags.IntVar(&opts.httpPort, "http-port", 7243, "HTTP port, which Nexus needs")
	flags.StringVar(&opts.database, "db-filename", "", "SQLite file (default: in memory)")
	flags.StringVar(&opts.logLevel, "log-level", "warn", "lowest level to log")
	flags.Bool("headless", true, "ignored: there is no web UI")
	flags.Int("metrics-port", 0, "ignored: there are no metrics")
	flags.Func("dynamic-config-value", "KEY=JSON; may be repeated", opts.settings.set)
	return opts, flags.Parse(args[2:])
}

// prepareDatabase gives a new file its schema and the namespace "default". The
// SQLite plugin sets up the schema of an in-memory database by itself.
func prepareDatabase(path string, store *config.SQL) error {
	if _, err := os.Stat(path); path != "" && errors.Is(err, fs.ErrNotExist) {
		if err := sqlite.SetupSchema(store); err != nil {
			return fmt.Errorf("create schema in %q: %w", path, err)
		}
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, "default", false, nil)
	if err == nil {
		err = sqlite.CreateNamespaces(store, namespace)
	}
	if err != nil {
		return fmt.Errorf("create default namespace: %w", err)
	}
	return nil
}
