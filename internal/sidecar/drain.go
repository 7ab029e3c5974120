package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
)

const (
	// drainPath is served on the loopback port only, which no other pod can reach.
	drainPath = "/neaptide/drain"
	// drainStartWait is how long the worker's hook waits for a drain to begin. When a pod is deleted,
	// the kubelet starts the sidecar's hook at the same time. When only the worker is restarted, it never does.
	drainStartWait = 20 * time.Second
	checkInterval  = 50 * time.Millisecond
)

func (s *Sidecar) beginDrain() {
	var began bool
	s.record(func(l *ledger.Ledger, now time.Time) { began = l.BeginDrain(now) })
	if began {
		close(s.draining)
	}
}

func (s *Sidecar) progress() (progress ledger.Progress) {
	s.record(func(l *ledger.Ledger, now time.Time) { progress = l.Progress(now) })
	return progress
}

// followDrain tells Temporal and the log of the drain.
func (s *Sidecar) followDrain(ctx context.Context) {
	select {
	case <-s.draining:
	case <-ctx.Done():
		return
	}
	began := time.Now()
	s.log.Info("Draining", "waitingFor", s.progress().String())
	s.reporter.reportNow()
	var farewells sync.WaitGroup
	defer farewells.Wait()
	farewells.Go(func() {
		// A poll that was on its way to the server at the first call is there by the second.
		if s.sayFarewell(ctx); sleep(ctx, time.Second) {
			s.sayFarewell(ctx)
		}
	})
	if err := s.awaitDrain(ctx, ledger.Progress.Drained); err == nil {
		s.log.Info("Drained", "took", time.Since(began).Round(time.Millisecond).String())
	} else if ctx.Err() == nil {
		s.log.Error("The drain was cut off", "error", err)
	}
}

// awaitDrain returns an error if the drain is cut off, or the context ends, before it is done.
func (s *Sidecar) awaitDrain(ctx context.Context, done func(ledger.Progress) bool) error {
	for {
		switch progress := s.progress(); {
		case done(progress):
			return nil
		case progress.CutOff:
			return fmt.Errorf("the drain was cut off after %v, while it waited for %v. Raise the drain timeout above the length of the longest task", s.config.DrainTimeout, progress)
		case !sleep(ctx, checkInterval):
			return ctx.Err()
		}
	}
}

func (s *Sidecar) serveDrain(w http.ResponseWriter, r *http.Request) {
	s.beginDrain()
	answer(w, s.awaitDrain(r.Context(), ledger.Progress.Drained))
}

// kubeletHandler serves the port that other pods can reach. Nothing on it changes any state.
func (s *Sidecar) kubeletHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+sidecarapi.StartedPath, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "started\n") })
	mux.HandleFunc("GET "+sidecarapi.DrainedPath, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.draining:
			// The hook runs only for a worker that is running, whether or not it has called.
			answer(w, s.awaitDrain(r.Context(), func(p ledger.Progress) bool { return p.Drained() && (!p.Unheard || p.CutOff) }))
		case <-time.After(s.drainStartWait):
			_, _ = io.WriteString(w, "no drain has begun\n")
		case <-r.Context().Done():
		}
	})
	return mux
}

func answer(w http.ResponseWriter, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusGatewayTimeout)
		return
	}
	_, _ = io.WriteString(w, "drained\n")
}

// Drain begins the drain of the sidecar that listens at a loopback address, and waits for its end.
// It returns an error if the drain is cut off.
func Drain(ctx context.Context, listen string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+listen+drainPath, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("drain the sidecar at %s: %w", listen, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	if response.StatusCode == http.StatusGatewayTimeout {
		return errors.New(strings.TrimSpace(string(text)))
	}
	return fmt.Errorf("%s answers %s, so it is no sidecar: give the sidecar's own --%s", listen, response.Status, sidecarapi.FlagListen)
}
