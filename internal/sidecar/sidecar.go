// Package sidecar stands between a worker and Temporal, so that the worker's pod can stop without losing a task.
//
// It passes every call through, counts the tasks in flight, and reports them to Temporal as worker heartbeats.
// In a drain it forwards no new poll. Package ledger makes the decisions, and docs/sidecar.md describes them.
package sidecar

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
)

const (
	reloadInterval = time.Second
	// workerExitTime is how long after the drain a sidecar that is told to stop serves a worker that is still connected.
	workerExitTime = 30 * time.Second
	// maxCalls is far above the polls of any worker. A call beyond it would wait behind them.
	maxCalls = 100_000
)

// Config says how to run a sidecar.
type Config struct {
	// Address is Temporal's host and port.
	Address     string
	Credentials Credentials
	// Namespace goes in the header of a call that has an API key and names no namespace. It may be empty.
	Namespace    string
	DrainTimeout time.Duration
	// HostName and Version go in heartbeats.
	HostName, Version string
	Log               *slog.Logger
}

// Sidecar serves the workers of one pod.
type Sidecar struct {
	config   Config
	log      *slog.Logger
	upstream *upstream
	reporter *reporter
	unary    map[string]protowire.Number
	watchers map[string]watcher
	// draining is closed when the drain begins.
	draining       chan struct{}
	drainStartWait time.Duration

	mu     sync.Mutex // Guards ledger and conns.
	ledger *ledger.Ledger
	conns  map[net.Conn]*ledger.Conn
}

// New reads the credentials. It does not connect, so that a pod can start while Temporal is down.
func New(config Config) (*Sidecar, error) {
	s := &Sidecar{
		config: config, log: config.Log, unary: unaryMethods(),
		upstream: &upstream{address: config.Address, credentials: config.Credentials, namespace: config.Namespace},
		draining: make(chan struct{}), drainStartWait: drainStartWait,
		ledger: ledger.New(time.Now(), config.HostName, config.DrainTimeout), conns: map[net.Conn]*ledger.Conn{},
	}
	s.watchers, s.reporter = s.newWatchers(), s.newReporter()
	if _, err := s.upstream.reload(); err != nil {
		return nil, err
	}
	return s, nil
}

// record is the only way to the ledger.
func (s *Sidecar) record(f func(l *ledger.Ledger, now time.Time)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.ledger, time.Now())
}

// Serve serves workers on one listener, which must be on loopback, and the kubelet on the other.
// The end of the context begins the drain. Serve returns when that is over and the workers have gone.
func (s *Sidecar) Serve(ctx context.Context, workers, kubelet net.Listener) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { s.reporter.run(running) })
	background.Go(func() { s.followDrain(running) })
	background.Go(func() { s.followCredentials(running) })
	background.Go(func() {
		for sleep(running, inquiryInterval) {
			s.inquire(running)
		}
	})

	workerServer, kubeletServer := s.workerServer(), s.httpServer(s.kubeletHandler())
	failed := make(chan error, 2)
	go func() { failed <- fmt.Errorf("serve workers: %w", workerServer.Serve(workers)) }()
	go func() { failed <- fmt.Errorf("serve the kubelet: %w", kubeletServer.Serve(kubelet)) }()
	s.log.Info("Serving", "listen", workers.Addr().String(), "http", kubelet.Addr().String(), "temporal", s.config.Address)

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		s.outlastWorkers(running, kubeletServer)
	}
	err = errors.Join(err, workerServer.Close(), kubeletServer.Close())
	stop()
	background.Wait()
	s.upstream.current.Load().transport.CloseIdleConnections()
	return err
}

// outlastWorkers drains, and then lets the worker's hook return and the worker make its last calls.
func (s *Sidecar) outlastWorkers(ctx context.Context, kubeletServer *http.Server) {
	s.beginDrain()
	// In a pod the signal comes after the worker has exited, and there is no need to wait for it to reconnect.
	if s.connected() {
		_ = s.awaitDrain(ctx, ledger.Progress.Drained) // followDrain logs it.
	}
	ctx, cancel := context.WithTimeout(ctx, workerExitTime)
	defer cancel()
	for s.connected() {
		if !sleep(ctx, checkInterval) {
			return
		}
	}
	_ = kubeletServer.Shutdown(ctx)
}

func (s *Sidecar) connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns) > 0
}

func (s *Sidecar) followCredentials(ctx context.Context) {
	for failing := false; sleep(ctx, reloadInterval); {
		changed, err := s.upstream.reload()
		if changed {
			s.log.Info("Using new credentials")
		} else if err != nil && !failing {
			s.log.Warn("Keeping the last good credentials", "error", err)
		}
		failing = err != nil
	}
}

func (s *Sidecar) httpServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn)}
}

type connKey struct{}

func connOf(ctx context.Context) *ledger.Conn {
	conn, _ := ctx.Value(connKey{}).(*ledger.Conn)
	return conn
}

func (s *Sidecar) workerServer() *http.Server {
	server := s.httpServer(http.HandlerFunc(s.serveWorker))
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	server.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: maxCalls}
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.conns[c] = new(ledger.Conn)
		return context.WithValue(ctx, connKey{}, s.conns[c])
	}
	server.ConnState = func(c net.Conn, state http.ConnState) {
		if state != http.StateClosed {
			return
		}
		s.record(func(l *ledger.Ledger, now time.Time) {
			if conn := s.conns[c]; conn != nil {
				l.Disconnect(now, conn)
				delete(s.conns, c)
			}
		})
	}
	return server
}
