package frontend

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// versionCache holds what a server says of itself. An upgrade shows within its life.
type versionCache struct {
	mu     sync.Mutex // guards the fields below
	text   string
	readAt time.Time
}

const serverVersionLife = 5 * time.Minute

// serverVersion returns the server's version, such as 1.31.0.
func (c *Client) serverVersion(ctx context.Context) (string, error) {
	v := &c.conn.version
	v.mu.Lock()
	text, readAt := v.text, v.readAt
	v.mu.Unlock()
	if time.Since(readAt) < serverVersionLife {
		return text, nil
	}
	info, err := c.api.GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	if err != nil && readAt.IsZero() {
		return "", fmt.Errorf("read the server's version: %w", err)
	} else if err == nil {
		text = info.GetServerVersion()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.text, v.readAt = text, time.Now()
	return text, nil
}

// Capabilities says what the server can do.
func (c *Client) Capabilities(ctx context.Context) (temporal.Capabilities, error) {
	version, err := c.serverVersion(ctx)
	return temporal.CapabilitiesOf(version), err
}
