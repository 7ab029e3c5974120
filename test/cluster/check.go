package cluster

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/neaptide-dev/neaptide/test/await"
)

const (
	pollInterval = 100 * time.Millisecond
	checkTimeout = 10 * time.Second
)

// HTTPCheck passes when url answers 200.
func HTTPCheck(url string) await.Check {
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
func TCPCheck(address string) await.Check {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// poll waits until check passes. A server that is starting may leave a call unanswered, so each has a timeout.
func poll(ctx context.Context, what string, check await.Check) error {
	return await.Every(pollInterval).Until(ctx, what, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		return check(ctx)
	})
}
