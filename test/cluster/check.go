package cluster

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

const (
	pollInterval = 100 * time.Millisecond
	checkTimeout = 10 * time.Second
	// pollTimeout is generous: a busy two-core machine is slow, not broken.
	pollTimeout = 3 * time.Minute
)

// Check returns nil when something is ready, and otherwise says why it is not.
type Check func(ctx context.Context) error

// HTTPCheck passes when url answers 200.
func HTTPCheck(url string) Check {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
		if err != nil {
			return err
		}
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("get %s: %s", url, response.Status)
		}
		return nil
	}
}

// TCPCheck passes when address accepts a connection.
func TCPCheck(address string) Check {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// poll waits until check passes.
func poll(ctx context.Context, check Check) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, checkTimeout)
		err := check(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("%w (last check: %w)", context.Cause(ctx), err)
		}
	}
}
